import { readFile } from 'node:fs/promises';
import { RelayError, reasonOf } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';
import { bytesOf, type Contents, type Member, memberOf, NO_FILE, parseContents } from './file/contents.js';
import { unless } from './file/errors.js';
import { FileLock } from './file/lock.js';

interface Swap {
  readonly key: string;
  readonly version: number | undefined;
  readonly member: Member;
  readonly signal: AbortSignal;
  resolve(isWritten: boolean): void;
  reject(error: unknown): void;
}

/**
 * Stores all documents in one JSON file, which processes on one machine can share. Each partition has a document, so
 * work on the whole file for each would grow with the square of their number. Reads that wait together therefore share
 * one look at the file, and so do swaps. The file is parsed only if another process has changed it.
 */
export class FileStore implements Store {
  private known = NO_FILE;
  private looking: Promise<unknown> = Promise.resolve();
  private nextLook: Promise<Contents> | undefined;
  private swaps: Swap[] = [];
  private isWriting = false;

  constructor(private readonly path: string) {}

  async read(key: string): Promise<Versioned | undefined> {
    // A look that has begun may miss a write that has finished since, so a read waits for the next one.
    this.nextLook ??= this.looking.then(() => {
      this.nextLook = undefined;
      return this.load();
    });
    this.looking = this.nextLook.catch(() => {});
    const { members } = await this.nextLook.catch((error) => Promise.reject(this.faultOf(error)));
    const member = members.get(key);
    return member && JSON.parse(member.text);
  }

  swap(key: string, version: number | undefined, value: Json, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const member = memberOf({ version: (version ?? 0) + 1, value });
      this.swaps.push({ key, version, member, signal, resolve, reject });
      if (!this.isWriting) void this.writeAll();
    });
  }

  close(): void {}

  private async writeAll(): Promise<void> {
    this.isWriting = true;
    while (this.swaps.length > 0) {
      let taken: readonly Swap[] | undefined;
      try {
        const lock = await FileLock.take(this.path, () => this.dropAborted());
        if (!lock) continue;
        taken = this.swaps.splice(0);
        const written = await this.write(lock, taken).finally(() => lock.release());
        for (const swap of taken) swap.resolve(written.has(swap));
      } catch (error) {
        for (const swap of taken ?? this.swaps.splice(0)) swap.reject(this.faultOf(error));
      }
    }
    this.isWriting = false;
  }

  /** Tells whether any swap still waits. */
  private dropAborted(): boolean {
    for (const { signal, reject } of this.swaps) if (signal.aborted) reject(this.faultOf({ code: 'ABORT_ERR' }));
    this.swaps = this.swaps.filter(({ signal }) => !signal.aborted);
    return this.swaps.length > 0;
  }

  private async write(lock: FileLock, swaps: readonly Swap[]): Promise<Set<Swap>> {
    const members = new Map((await this.load()).members);
    const written = new Set<Swap>();
    for (const swap of swaps) {
      if (members.get(swap.key)?.version !== swap.version) continue;
      members.set(swap.key, swap.member);
      written.add(swap);
    }
    if (written.size === 0) return written;
    const bytes = bytesOf(members);
    await lock.replaceFile(bytes);
    this.known = { bytes, members };
    return written;
  }

  private async load(): Promise<Contents> {
    const before = this.known;
    const bytes = await readFile(this.path).catch(unless('ENOENT'));
    if (!bytes) return NO_FILE;
    // One of our own writes may have ended while the file was read.
    const same = [this.known, before].find((contents) => contents.bytes?.equals(bytes));
    if (same) return same;
    const contents = parseContents(bytes);
    if (!contents) {
      throw new RelayError('STATE_UNREADABLE', {
        message: `The state file ${this.path} is damaged, from a newer dts-relay, or not a state file.`,
        nextStep: 'Upgrade dts-relay, restore it from a backup, or remove it to begin again from source.start.',
      });
    }
    this.known = contents;
    return contents;
  }

  private faultOf(cause: unknown): RelayError {
    if (cause instanceof RelayError) return cause;
    const { code } = cause as NodeJS.ErrnoException;
    // The draft is missing when our lock was broken.
    const isContention = code === 'ABORT_ERR' || code === 'ENOENT';
    return new RelayError(isContention ? 'STATE_UNAVAILABLE' : 'STATE_REFUSED', {
      message: `Cannot use the state file ${this.path}: ${isContention ? 'another process holds it' : reasonOf(cause)}.`,
      nextStep: 'Check state.path, and that its folder can be written to.',
      cause,
    });
  }
}
