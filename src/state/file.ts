import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { RelayError, reasonOf } from '../core/errors.js';
import { type Json, own } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';

type Documents = Record<string, Versioned>;

/** A write takes milliseconds, so a lock of this age was left by a process that died or is frozen. */
const STALE_LOCK_MS = 2000;

/**
 * Stores all documents in one JSON file, which processes on one machine can share. The lock is a folder that holds one
 * draft, and a write ends by renaming that draft over the file. Breaking a lock deletes the draft, so a process that
 * was only frozen cannot write when it resumes.
 */
export class FileStore implements Store {
  private readonly lock: string;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly path: string) {
    this.lock = `${path}.lock`;
  }

  async read(key: string): Promise<Versioned | undefined> {
    return own(await this.load().catch((error) => this.fail(error)), key);
  }

  swap(key: string, version: number | undefined, value: Json, signal: AbortSignal): Promise<boolean> {
    const result = this.queue.then(() => this.write(key, version, value, signal)).catch((error) => this.fail(error));
    this.queue = result.catch(() => {});
    return result;
  }

  close(): void {}

  private async write(key: string, version: number | undefined, value: Json, signal: AbortSignal): Promise<boolean> {
    const draft = await this.acquire(signal);
    try {
      const documents = await this.load();
      if (own(documents, key)?.version !== version) return false;
      const file = await open(draft, 'r+');
      try {
        await file.writeFile(JSON.stringify({ ...documents, [key]: { version: (version ?? 0) + 1, value } }, null, 1));
        await file.sync();
      } finally {
        await file.close();
      }
      await rename(draft, this.path);
      return true;
    } finally {
      await rm(draft, { force: true });
      await rmdir(this.lock).catch(unless('ENOENT', 'ENOTEMPTY', 'EEXIST'));
    }
  }

  /**
   * Takes the lock and returns the draft's path. Renaming a folder fails if the target has files, so only one succeeds.
   */
  private async acquire(signal: AbortSignal): Promise<string> {
    const name = randomUUID();
    const candidate = `${this.lock}-${name}`;
    await mkdir(dirname(this.path), { recursive: true });
    await mkdir(candidate);
    try {
      for (;;) {
        await writeFile(join(candidate, name), '');
        const isTaken = await rename(candidate, this.lock).then(() => true, unless('ENOTEMPTY', 'EEXIST'));
        if (isTaken) return join(this.lock, name);
        await this.breakStaleLock().catch(unless('ENOENT'));
        await delay(5, undefined, { signal });
      }
    } finally {
      await rm(candidate, { recursive: true, force: true });
    }
  }

  private async breakStaleLock(): Promise<void> {
    for (const name of await readdir(this.lock)) {
      const draft = join(this.lock, name);
      if (Math.abs(Date.now() - (await stat(draft)).mtimeMs) > STALE_LOCK_MS) await rm(draft);
    }
  }

  private async load(): Promise<Documents> {
    const bytes = await readFile(this.path).catch(unless('ENOENT'));
    if (!bytes) return {};
    try {
      const documents: Documents = JSON.parse(new TextDecoder().decode(bytes));
      if (
        typeof documents === 'object' &&
        !Array.isArray(documents) &&
        Object.values(documents).every(({ version }) => version > 0)
      )
        return documents;
    } catch {
      // The error is thrown below, because the parser's own message quotes the file.
    }
    throw new RelayError('STATE_UNREADABLE', {
      message: `The state file ${this.path} is damaged, from a newer dts-relay, or not a state file.`,
      nextStep: 'Upgrade dts-relay, restore it from a backup, or remove it to begin again from source.start.',
    });
  }

  private fail(cause: unknown): never {
    if (cause instanceof RelayError) throw cause;
    const { code } = cause as NodeJS.ErrnoException;
    // The draft is missing when our lock was broken.
    const isContention = code === 'ABORT_ERR' || code === 'ENOENT';
    throw new RelayError(isContention ? 'STATE_UNAVAILABLE' : 'STATE_REFUSED', {
      message: `Cannot use the state file ${this.path}: ${isContention ? 'another process holds it' : reasonOf(cause)}.`,
      nextStep: 'Check state.path, and that its folder can be written to.',
      cause,
    });
  }
}

function unless(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error;
    return undefined;
  };
}
