import { basename, resolve } from 'node:path';
import { configError } from '../core/errors.js';
import type { SettingsSource } from './settings-source.js';
import { readText, type YamlFile } from './yaml-file.js';

/** Reads a Flink job as the equivalent settings. */
export async function readJob(path: string): Promise<SettingsSource> {
  const { compileJob } = await import('./job/compile.js');
  const { locate, ...value } = compileJob(await readText(path), path);
  return {
    value,
    error(at, message, nextStep) {
      const place = locate(at);
      return configError(`${path}${place ? `, line ${place.line}, column ${place.column}` : ''}: ${message}`, nextStep);
    },
  };
}

/** If the file has `job`, that job gives `source` and `sinks`. It also gives the name, unless the file has one. */
export async function withJob(file: YamlFile, folder: string): Promise<SettingsSource> {
  const { job: path, ...own } = (file.value ?? {}) as Record<string, unknown>;
  if (path === undefined) return file;
  if (typeof path !== 'string' || path === '')
    throw file.error(['job'], 'job is not a path.', 'Name a Flink SQL file.');
  const clash = ['source', 'sinks'].find((key) => key in own);
  if (clash) throw file.error([clash], `job takes the place of ${clash}.`, 'Remove one of them.');

  const job = await readJob(resolve(folder, path));
  return {
    job: 'name' in own ? undefined : basename(path),
    value: { ...(job.value as object), ...own },
    error: (at, message, nextStep) => (String(at[0]) in own ? file : job).error(at, message, nextStep),
  };
}
