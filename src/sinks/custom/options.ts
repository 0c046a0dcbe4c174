import { resolve } from 'node:path';
import * as z from 'zod';
import { configError } from '../../core/errors.js';
import { passing, text } from '../../core/fields.js';
import { hasVariable, literally } from '../../core/plan.js';
import { secretsInHook, secretsInUrl, writtenOut } from '../../core/url-secrets.js';
import { outputFields } from '../output-fields.js';

function checkModule(path: string, key: string): void {
  if (hasVariable(path)) {
    throw configError(`${key} holds a variable.`, 'Write the path itself: a build has to find the file.');
  }
  if (!/\.[cm]?[jt]s$/.test(path)) {
    throw configError(`${key} is not a .js, .mjs or .ts file.`, 'Give its path from the folder of this file.');
  }
}

export const fields = {
  module: text.superRefine(passing(checkModule)),
  options: z.record(z.string(), z.unknown()).optional(),
  truncate: outputFields.truncate,
};

export type CustomOptions = z.output<z.ZodObject<typeof fields>>;

export function resolvePaths({ module }: CustomOptions, folder: string): Partial<CustomOptions> {
  return { module: resolve(literally(folder), module) };
}

const SECRET_NAME = /secret|passw|passphrase|token|credential|authorization|(?:api|access|private|signing).?key/i;

/** These options are unknown to us, so secrets are recognised by their names and inside URLs. */
export function secrets({ options }: CustomOptions): Record<string, string | undefined> {
  const find = (value: unknown, path: string): [string, string | undefined][] => {
    if (typeof value === 'string') {
      const secretsIn = /^https?:/i.test(value) ? secretsInHook : secretsInUrl;
      const inUrl = value.includes('//') ? writtenOut(secretsIn(value)) : undefined;
      return [[path, (SECRET_NAME.test(path) ? value : inUrl) || undefined]];
    }
    return Object.entries(value ?? {}).flatMap(([name, inner]) => find(inner, `${path}.${name}`));
  };
  return Object.fromEntries(find(options, 'options'));
}
