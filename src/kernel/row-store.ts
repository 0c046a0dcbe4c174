import { kernel } from './kernel.js';

/** Holds the rows that were copied out of the kernel. It is freed once no change refers to it. */
export interface Slab {
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly words: Int32Array;
}

const SLAB_BYTES = 128 * 1024;
const WORD_BYTES = 4;

function slabOf(size: number): Slab {
  const bytes = Buffer.allocUnsafeSlow(size);
  return { bytes, view: new DataView(bytes.buffer), words: new Int32Array(bytes.buffer) };
}

const NO_SLAB = slabOf(0);

/**
 * Copies each row out of the kernel, before the next one overwrites it. Many rows share one allocation. Each decoder has
 * its own store, so that a row which is held keeps no other partition's rows in memory.
 */
export class RowStore {
  /** The last row is in this slab. */
  slab: Slab = NO_SLAB;
  private used = 0;

  /** Takes the row that the kernel has just written, and returns where it begins in `slab`. */
  take(size: number): number {
    // Rows begin at a word, and their JSON is copied in whole words.
    const room = (size + 2 * WORD_BYTES) & -WORD_BYTES;
    if (this.used + room > this.slab.bytes.length) {
      this.slab = slabOf(Math.max(room, SLAB_BYTES));
      this.used = 0;
    }
    const at = this.used;
    const from = kernel.calls.outputAt();
    kernel.bytes.copy(this.slab.bytes, at, from, from + size);
    this.used += room;
    return at;
  }

  /** Lets go of a slab that was made for one large row. */
  release(): void {
    if (this.slab.bytes.length > SLAB_BYTES) this.slab = NO_SLAB;
  }
}
