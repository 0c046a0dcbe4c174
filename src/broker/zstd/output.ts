import { MAX_MESSAGE_BYTES } from '../../core/limits.js';
import { Refusal } from '../../kernel/layout.js';
import { Refused } from '../../kernel/refusals.js';

/** For fewer bytes than this, a loop is faster than a native copy. */
const SHORT_COPY = 48;
/** The buffer grows in large steps, because untouched memory costs nothing and fewer steps leave less garbage. */
const GROWTH = 4;
const SMALLEST_BUFFER = 1024;

export function tooLarge(): Error {
  return new Refused(Refusal.TOO_LARGE);
}

/** Each size is the limit divided by a power of `GROWTH`, so the last growth copies at most a quarter of the limit. */
function allocate(needed: number): Buffer {
  let size = MAX_MESSAGE_BYTES;
  while (size > SMALLEST_BUFFER && size / GROWTH >= needed) size /= GROWTH;
  return Buffer.allocUnsafe(size);
}

/**
 * Collects a codec's output. It grows with the bytes that are really written, never with a size that a header claims.
 */
export class Output {
  length = 0;
  private bytes: Buffer;

  constructor(inputBytes: number) {
    this.bytes = allocate(inputBytes);
  }

  append(source: Buffer, start: number, count: number): void {
    if (start + count > source.length) throw new Refused(Refusal.ENDS_EARLY);
    const at = this.extend(count);
    const { bytes } = this;
    if (count > SHORT_COPY) source.copy(bytes, at, start, start + count);
    else for (let i = 0; i < count; i++) bytes[at + i] = source[start + i] as number;
  }

  fill(byte: number, count: number): void {
    const at = this.extend(count);
    this.bytes.fill(byte, at, at + count);
  }

  /**
   * Copies `count` bytes from `distance` bytes back. The source may overlap the copy, but may not begin before `floor`.
   */
  repeat(distance: number, count: number, floor: number): void {
    const from = this.length - distance;
    if (distance < 1 || from < floor) throw new Refused(Refusal.BAD_DISTANCE);
    const at = this.extend(count);
    const { bytes } = this;
    if (count <= SHORT_COPY) {
      for (let i = 0; i < count; i++) bytes[at + i] = bytes[from + i] as number;
      return;
    }
    for (let done = 0; done < count; ) {
      const step = Math.min(distance + done, count - done);
      bytes.copyWithin(at + done, from, from + step);
      done += step;
    }
  }

  expectLength(start: number, claimed: number): void {
    if (this.length - start !== claimed) throw new Refused(Refusal.FALSE_SIZE);
  }

  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  /** Makes room for `count` more bytes, and returns the position where they go. */
  private extend(count: number): number {
    const at = this.length;
    if (at + count > this.bytes.length) {
      if (at + count > MAX_MESSAGE_BYTES) throw tooLarge();
      const larger = allocate(at + count);
      this.bytes.copy(larger, 0, 0, at);
      this.bytes = larger;
    }
    this.length = at + count;
    return at;
  }
}
