import type { SinkContext } from '../context.js';
import type { DeadLetterOptions } from './options.js';
import type { DeadLetters } from './store.js';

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
