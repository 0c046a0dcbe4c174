import { kernel } from './kernel.js';
import { Word } from './layout.js';

/** Holds the rows that were copied out of the kernel. It is freed once no change refers to it. */
export interface Slab {
  readonly bytes: Buffer;
  readonly words: Int32Array;
  /** The rows end here. Bytes before this never change. */
  used: number;
}

const SLAB_BYTES = 128 * 1024;

function slabOf(size: number): Slab {
  const bytes = Buffer.allocUnsafeSlow(size);
  return { bytes, words: new Int32Array(bytes.buffer), used: 0 };
}

const NO_SLAB = slabOf(0);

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
  take(size: number): number {
    if (this.slab.used + size > this.slab.bytes.length) return this.takeIntoNewSlab(size);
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

  private takeIntoNewSlab(size: number): number {
    this.flush();
    this.slab = slabOf(Math.max(size, SLAB_BYTES));
    const from = kernel.calls.outputAt();
    this.slab.used = kernel.bytes.copy(this.slab.bytes, 0, from, from + size);
    return 0;
  }
}
