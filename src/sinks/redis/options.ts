import * as z from 'zod';
import { configError } from '../../core/errors.js';
import { checkedText, choice, list, number, passing, text } from '../../core/fields.js';
import { COUNT } from '../../core/values.js';
import { OUTPUT_NAMES } from '../../outputs/output.js';
import { parseKeyPattern, parseKeyTemplate, parseRedisUrl } from './settings.js';

export const fields = {
  url: checkedText(parseRedisUrl),
  password: text.optional(),
  keys: z
    .record(z.string(), list(checkedText(parseKeyTemplate)))
    .superRefine(passing((keys, key) => Object.keys(keys).map((pattern) => parseKeyPattern(pattern, key))))
    .optional(),
  truncate: choice(['halt', 'ignore']).optional(),
  stream: text.optional(),
  maxlen: number(COUNT).optional(),
  output: choice(OUTPUT_NAMES).optional(),
};

export type RedisOptions = z.output<z.ZodObject<typeof fields>>;

export function checkCommitMarks({ commitMarks, keys }: RedisOptions & { commitMarks?: boolean }, key: string): void {
  if (!commitMarks || !keys) return;
  throw configError(
    `${key}.commitMarks is on, but a sink that deletes keys has no place for a commit mark.`,
    'Remove it, or append to a stream in place of keys.',
  );
}

export function secrets({ url, password }: RedisOptions): Record<string, string | undefined> {
  return { url: /\/\/[^:]*:(.+)@/.exec(url)?.[1], password };
}
