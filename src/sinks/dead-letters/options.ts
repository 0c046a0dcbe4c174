import { resolve } from 'node:path';
import * as z from 'zod';
import { text } from '../../core/fields.js';
import { hasVariable, literally } from '../../core/plan.js';
import type { IamStatement } from '../aws/options.js';
import { bucketFields, secrets as bucketSecrets, iamToPut } from '../s3/options.js';
import { queueArn, queueFields } from '../sqs/options.js';

export const variants = [
  z.strictObject({ type: z.literal('file'), path: text }),
  z.strictObject({ type: z.literal('s3'), ...bucketFields }),
  z.strictObject({ type: z.literal('sqs'), ...queueFields }),
] as const;

export type DeadLetterOptions = z.output<(typeof variants)[number]>;

export function secrets(options: DeadLetterOptions): Record<string, string | undefined> {
  return options.type === 's3' ? bucketSecrets(options) : {};
}

/** Returns the permissions for storing letters. Reading them back needs more. */
export function iam(options: DeadLetterOptions): IamStatement[] {
  if (options.type === 'file') return [];
  return options.type === 's3' ? iamToPut(options) : [{ actions: ['sqs:SendMessage'], resource: queueArn(options) }];
}

/** A path that begins with a variable is left alone, since it may turn out to be absolute. */
export function resolvePaths(options: DeadLetterOptions, folder: string): DeadLetterOptions {
  if (options.type !== 'file' || (options.path.startsWith('${') && hasVariable(options.path))) return options;
  return { ...options, path: resolve(literally(folder), options.path) };
}
