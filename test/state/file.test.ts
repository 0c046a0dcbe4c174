import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { FileStore } from '../../src/state/file.js';
import { ROOT, tempFolder } from '../support/cli.js';

vi.mock('node:fs/promises', { spy: true });

const signal = new AbortController().signal;
const newPath = () => join(tempFolder(), 'state.json');
const STORED = join(ROOT, 'test/fixtures/stored');

it('reads and writes the file once for 64 partitions, and parses none that it wrote', async () => {
  const path = newPath();
  const store = new FileStore(path);
  const keys = Array.from({ length: 64 }, (_, partition) => `partition#${partition}`);
  await Promise.all(keys.map((key) => store.swap(key, undefined, 'first', signal)));

  vi.clearAllMocks();
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  const results = await Promise.all(
    keys.map(async (key) => store.swap(key, (await store.read(key)).version, key, signal)),
  );
  expect({
    reads: readFile.mock.calls.length,
    writes: rename.mock.calls.filter(([, to]) => to === path).length,
    parses: parse.mock.calls.filter(([text]) => text.includes('partition#')).length,
  }).toEqual({ reads: 2, writes: 1, parses: 0 });
  expect(results).toEqual(keys.map(() => true));
  const expected = Object.fromEntries(keys.map((key) => [key, { version: 2, value: key }]));
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual(expected);
});

it('judges swaps that are written together one after another', async () => {
  const store = new FileStore(newPath());
  const swaps = [undefined, undefined, 1, 1].map((version, value) => store.swap('k', version, value, signal));
  expect(await Promise.all(swaps)).toEqual([true, false, true, false]);
  expect(await store.read('k')).toEqual({ version: 2, value: 2 });
});

it("sees another process's write of the same size at once, and a removed file", async () => {
  const path = newPath();
  const store = new FileStore(path);
  await store.swap('k', undefined, 'one', signal);
  await new FileStore(path).swap('k', 1, 'two', signal);
  expect(await store.read('k')).toEqual({ version: 2, value: 'two' });
  rmSync(path);
  expect(await store.swap('k', 2, 'three', signal)).toBe(false);
});

it('gives up only the swap whose time has run out behind a lock', async () => {
  const path = newPath();
  mkdirSync(`${path}.lock`);
  writeFileSync(`${path}.lock/draft`, '');
  const store = new FileStore(path);
  const hurried = store.swap('a', undefined, 1, AbortSignal.timeout(20));
  const patient = store.swap('b', undefined, 1, signal);
  await expect(hurried).rejects.toMatchObject({ code: 'STATE_UNAVAILABLE' });
  rmSync(`${path}.lock/draft`);
  expect([await patient, await store.read('a')]).toEqual([true, undefined]);
});

it.each(readdirSync(STORED))('keeps every document of a file from %s', async (release) => {
  const path = newPath();
  copyFileSync(join(STORED, release, 'state.json'), path);
  const before = JSON.parse(readFileSync(path, 'utf8'));
  await new FileStore(path).swap('new', undefined, 1, signal);
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual({ ...before, new: { version: 1, value: 1 } });
});
