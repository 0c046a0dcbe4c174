import { kernel } from './kernel.js';

/** Holds the rows that were copied out of the kernel. It is freed once no change refers to it. */
export interface Slab {
  readonly bytes: Buffer;
  readonly words: Int32Array;
  /** The rows end here. Bytes before this never change. */
  used: number;
}

const SLAB_BYTES = 128 * 1024;
const WORD_BYTES = 4;

function slabOf(size: number): Slab {
  const bytes = Buffer.allocUnsafeSlow(size);
  return { bytes, words: new Int32Array(bytes.buffer), used: 0 };
}

const NO_SLAB = slabOf(0);

/**
 * Copies each row out of the kernel, before the next one overwrites it. Many rows share one allocation. Each decoder has
 * its own store, so that a row which is held keeps no other partition's rows in memory.
 */
export class RowStore {
  /** The last row is in this slab. */
  slab: Slab = NO_SLAB;

  /** Takes the row that the kernel has just written, and returns where it begins in `slab`. */
  take(size: number): number {
    // Every row begins at a word.
    const room = (size + WORD_BYTES - 1) & -WORD_BYTES;
    if (this.slab.used + room > this.slab.bytes.length) this.slab = slabOf(Math.max(room, SLAB_BYTES));
    const { slab } = this;
    const at = slab.used;
    const from = kernel.calls.outputAt();
    kernel.bytes.copy(slab.bytes, at, from, from + size);
    slab.used += room;
    return at;
  }

  /** Lets go of a slab that was made for one large row. */
  release(): void {
    if (this.slab.bytes.length > SLAB_BYTES) this.slab = NO_SLAB;
  }
}
