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
}
