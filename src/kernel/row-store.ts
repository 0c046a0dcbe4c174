import { giveBack, type Recyclable, takeMemory } from '../core/memory-pool.js';
import type { Messages } from '../core/messages.js';
import { kernel } from './kernel.js';
import { Word } from './layout.js';

/** Holds rows that were copied out of the kernel. */
export class Slab implements Recyclable {
  bytes: Buffer;
  words: Int32Array;
  /** The rows end here. Bytes before this never change. */
  used = 0;

  constructor(size: number) {
    this.bytes = Buffer.from(takeMemory(size));
    this.words = new Int32Array(this.bytes.buffer);
  }

  recycle(): void {
    giveBack(this.bytes.buffer);
    this.bytes = this.words = undefined as never;
  }
}

const SLAB_BYTES = 128 * 1024;
const NO_SLAB = new Slab(0);

/** Returns a new slab that begins with the row which the kernel has just written. */
export function copyOfRow(size: number, room = size): Slab {
  const slab = new Slab(room);
  const from = kernel.calls.outputAt();
  slab.used = kernel.bytes.copy(slab.bytes, 0, from, from + size);
  return slab;
}

/**
 * Gives rows their places in slabs, and copies them out of the kernel, many at a time. Each decoder has its own store, so
 * that a row which is held keeps no other partition's rows in memory.
 */
export class RowStore {
  /** The last row is in this slab. */
  slab: Slab = NO_SLAB;
  /** The slab's last rows, of this size, are still in the kernel only. */
  private keptBytes = 0;

  /** Takes the row that the kernel has just written, and returns where it begins in `slab`. It is there after `flush`. */
  take(size: number, messages: Messages): number {
    if (this.slab.used + size > this.slab.bytes.length) return this.takeIntoNewSlab(size, messages);
    const { slab } = this;
    slab.used += size;
    this.keptBytes += size;
    kernel.words[Word.KEPT_BYTES] = this.keptBytes;
    kernel.keeper = this;
    return slab.used - size;
  }

  flush(): void {
    const { slab, keptBytes } = this;
    const from = kernel.calls.rowsAt();
    kernel.bytes.copy(slab.bytes, slab.used - keptBytes, from, from + keptBytes);
    this.keptBytes = kernel.words[Word.KEPT_BYTES] = 0;
    kernel.keeper = undefined;
  }

  /** Lets go of a slab that was made for one large row. */
  release(): void {
    if (this.slab.bytes.length > SLAB_BYTES) this.slab = NO_SLAB;
  }

  private takeIntoNewSlab(size: number, messages: Messages): number {
    this.flush();
    if (this.slab !== NO_SLAB) messages.noteSpent(this.slab);
    this.slab = copyOfRow(size, Math.max(size, SLAB_BYTES));
    return 0;
  }
}
