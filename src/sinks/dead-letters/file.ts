// Lines are only appended, or overwritten with spaces. Rewriting the file would lose what another process appends.
import { createReadStream } from 'node:fs';
import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { RelayError, reasonOf } from '../../core/errors.js';
import type { SinkContext } from '../context.js';
import type { DeadLetters } from './store.js';

const NEWLINE = 0x0a;

export function openFile(setting: string, { key, logger }: SinkContext): DeadLetters {
  const path = resolve(setting);
  let lastPut: Promise<unknown> = Promise.resolve();

  function fail(cause: unknown): never {
    throw new RelayError('SINK_DENIED', {
      message: `Cannot use the dead-letter file ${path}: ${reasonOf(cause)}.`,
      nextStep: `Check ${key}.path, its permissions and the free space.`,
      cause,
    });
  }

  return {
    put(_id, letter) {
      const put = lastPut.then(() => append(path, letter)).catch(fail);
      lastPut = put.catch(() => {});
      return put;
    },

    async *letters(signal) {
      try {
        for await (const { bytes, offset } of linesOf(path, signal)) {
          const letter = bytes.toString();
          if (isJson(letter)) yield { letter, remove: () => blank(path, offset, bytes).catch(fail) };
          else if (letter.trim()) logger.warn(`Passed over a torn line at byte ${offset} of ${path}.`);
        }
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') fail(error);
      }
    },

    async close() {
      await lastPut;
    },
  };
}

async function append(path: string, letter: string): Promise<void> {
  const firstMade = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await withFile(path, 'a+', async (file) => {
    const { size } = await file.stat();
    // A crash can leave half a line. It was never acknowledged, but it must not spoil this one.
    const isTorn = size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== NEWLINE;
    await writeWhole(file, Buffer.from(`${isTorn ? '\n' : ''}${letter}\n`), null);
  });
  // A new file survives a crash only once its folder is synced. Windows neither allows nor needs that.
  if (process.platform === 'win32') return;
  for (let name = path; name.length >= (firstMade ?? path).length; name = dirname(name)) {
    await withFile(dirname(name), 'r', (folder) => folder.sync());
  }
}

function blank(path: string, offset: number, line: Buffer): Promise<void> {
  return withFile(path, 'r+', async (file) => {
    const { buffer } = await file.read(Buffer.alloc(line.length), 0, line.length, offset);
    const spaces = Buffer.alloc(line.length, ' ');
    if (!buffer.equals(line) && !buffer.equals(spaces)) throw new Error('it was changed while it was being read');
    await writeWhole(file, spaces, offset);
  });
}

/** Writes with one system call, so that another writer's line cannot land inside this one. */
async function writeWhole(file: FileHandle, bytes: Buffer, position: number | null): Promise<void> {
  const { bytesWritten } = await file.write(bytes, 0, bytes.length, position);
  if (bytesWritten < bytes.length) throw new Error('only part of a line was written');
  await file.sync();
}

async function withFile(path: string, flags: string, work: (file: FileHandle) => Promise<void>): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    await work(file);
  } finally {
    await file.close();
  }
}

async function* linesOf(path: string, signal: AbortSignal): AsyncIterable<{ bytes: Buffer; offset: number }> {
  let pieces: Buffer[] = [];
  let offset = 0;
  for await (let chunk of createReadStream(path, { signal }) as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      const bytes = Buffer.concat([...pieces, chunk.subarray(0, end)]);
      yield { bytes, offset };
      offset += bytes.length + 1;
      pieces = [];
      chunk = chunk.subarray(end + 1);
    }
    pieces.push(chunk);
  }
  yield { bytes: Buffer.concat(pieces), offset };
}

function isJson(line: string): boolean {
  try {
    JSON.parse(line);
    return true;
  } catch {
    return false;
  }
}
