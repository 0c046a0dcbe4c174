// Reads bytes as 32-bit words, which makes comparisons several times faster.

let last = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
let lastMemory = last.buffer;

/** Returns a view of the whole buffer behind the bytes, so add their `byteOffset`. A fetch's records share one view. */
export function viewOf({ buffer }: Uint8Array): DataView {
  if (buffer !== lastMemory) {
    lastMemory = buffer;
    last = new DataView(buffer);
  }
  return last;
}

/** Holds bytes that are compared often. The last word is padded with zeros. */
export class Words {
  readonly length: number;
  readonly words: Int32Array;

  constructor(bytes: Uint8Array) {
    this.length = bytes.length;
    const padded = Buffer.concat([bytes], (bytes.length + 3) & ~3);
    this.words = Int32Array.from({ length: padded.length / 4 }, (_, i) => padded.readInt32LE(4 * i));
  }

  /** The view must have `length` bytes from `at`. */
  areAt(view: DataView, at: number): boolean {
    const { words, length } = this;
    const whole = length >> 2;
    for (let i = 0; i < whole; i++) if (view.getInt32(at + 4 * i, true) !== words[i]) return false;
    let rest = 0;
    for (let i = length - 1; i >= 4 * whole; i--) rest = (rest << 8) | view.getUint8(at + i);
    return length === 4 * whole || rest === words[whole];
  }
}
