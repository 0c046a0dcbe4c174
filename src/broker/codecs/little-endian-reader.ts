import { ByteReader } from '../../core/byte-reader.js';

export class LittleEndianReader extends ByteReader {
  byte(): number {
    return this.buffer[this.skip(1)] as number;
  }

  /** The result is exact up to 2^53. */
  unsigned(bytes: number): number {
    const start = this.skip(bytes);
    let value = 0;
    for (let at = start + bytes - 1; at >= start; at--) value = value * 256 + (this.buffer[at] as number);
    return value;
  }

  take(length: number): Buffer {
    return this.buffer.subarray(this.skip(length), this.position);
  }

  /**
   * Reads the next frame's magic number. Returns false for a skippable frame, which holds no data, and moves past it.
   */
  opensFrame(magic: number, codec: string): boolean {
    const found = this.unsigned(4);
    if (found === magic) return true;
    if (found >>> 4 !== 0x184d2a5) throw new Error(`it is not ${codec} frame`);
    this.skip(this.unsigned(4));
    return false;
  }
}
