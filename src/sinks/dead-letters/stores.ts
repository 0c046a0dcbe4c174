import type { DeadLetterStore } from '../../core/sink.js';
import type { SinkContext } from '../catalog.js';
import type { DeadLetterOptions } from './options.js';

interface StoredLetter {
  readonly letter: string;
  remove(): Promise<void>;
}

export interface DeadLetters extends DeadLetterStore {
  /** A letter stays stored until it is removed. One that was put twice may come twice. */
  letters(signal: AbortSignal): AsyncIterable<StoredLetter>;
}

/** Connects to nothing yet. Errors name `context.key` as the place of the store's settings. */
export async function openDeadLetters(options: DeadLetterOptions, context: SinkContext): Promise<DeadLetters> {
  switch (options.type) {
    case 'file':
      return (await import('./file.js')).openFile(options.path, context);
    case 's3':
      return (await import('./s3.js')).openBucket(options, context);
    case 'sqs':
      return (await import('./sqs.js')).openLetterQueue(options, context);
  }
}
