import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { unless } from './errors.js';

/** A write takes milliseconds, so a lock of this age was left by a process that died or is frozen. */
const STALE_LOCK_MS = 2000;

/**
 * The right to replace a file. The lock is a folder that holds one draft, and a write ends by renaming that draft over
 * the file. Breaking a lock deletes the draft, so a process that was only frozen cannot write when it resumes.
 */
export class FileLock {
  private constructor(
    private readonly path: string,
    private readonly draft: string,
  ) {}

  /** Waits for as long as `isWanted` says so. Renaming a folder fails if the target has files, so only one succeeds. */
  static async take(path: string, isWanted: () => boolean): Promise<FileLock | undefined> {
    const name = randomUUID();
    const lock = `${path}.lock`;
    const candidate = `${lock}-${name}`;
    await mkdir(dirname(path), { recursive: true });
    await mkdir(candidate);
    try {
      do {
        await writeFile(join(candidate, name), '');
        const isTaken = await rename(candidate, lock).then(() => true, unless('ENOTEMPTY', 'EEXIST'));
        if (isTaken) return new FileLock(path, join(lock, name));
        await breakIfStale(lock).catch(unless('ENOENT'));
        await delay(5);
      } while (isWanted());
      return undefined;
    } finally {
      await rm(candidate, { recursive: true, force: true });
    }
  }

  async replaceFile(bytes: Buffer): Promise<void> {
    const file = await open(this.draft, 'r+');
    try {
      await file.writeFile(bytes);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(this.draft, this.path);
  }

  async release(): Promise<void> {
    await rm(this.draft, { force: true });
    await rmdir(dirname(this.draft)).catch(unless('ENOENT', 'ENOTEMPTY', 'EEXIST'));
  }
}

async function breakIfStale(lock: string): Promise<void> {
  for (const name of await readdir(lock)) {
    const draft = join(lock, name);
    if (Math.abs(Date.now() - (await stat(draft)).mtimeMs) > STALE_LOCK_MS) await rm(draft);
  }
}
