import type { SinkContext } from '../catalog.js';
import type { DeadLetterOptions } from './options.js';

interface StoredLetter {
  readonly letter: string;
  remove(): Promise<void>;
}

/** Keeps the changes that a sink has permanently refused. Writing the same `id` again is harmless. */
export interface DeadLetters {
  /** `id` is ASCII and safe as a file name; `letter` is one line of JSON. Throws as a sink's `write` does. */
  put(id: string, letter: string, signal: AbortSignal): Promise<void>;
  /** A letter stays stored until it is removed. A letter that was put twice may be listed twice. */
  letters(signal: AbortSignal): AsyncIterable<StoredLetter>;
  close(): Promise<void>;
}

/** This does not connect yet. Errors name `context.key` as the path of the store's settings. */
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
