import { Malformed } from '../faults.js';
import { MessageReader } from '../message-reader.js';

/** Reads Avro's binary primitives from one datum, and never past its end. */
export class AvroReader extends MessageReader {
  /** Only DTS's record ids are too large to be exact, and their values are not used. */
  long(): number {
    return this.varint();
  }

  double(): number {
    return this.buffer.readDoubleLE(this.skip(8));
  }

  /** Skips a string or bytes, and returns where its content began. */
  skipBytes(): number {
    return this.skip(this.varint());
  }

  blob(): Buffer {
    return this.buffer.subarray(this.skipBytes(), this.position);
  }

  override string(): string {
    return this.utf8(this.skipBytes());
  }

  ascii(): string {
    return this.latin1(this.skipBytes());
  }

  /** Reads the index of a union's branch or an enum's symbol. */
  choice(count: number): number {
    const index = this.varint();
    if (index < 0 || index >= count) throw new Malformed('a union has an unknown branch');
    return index;
  }

  /**
   * Returns the item count of the next block of an array or map, or 0 at its end. A wrong count soon runs out of bytes.
   */
  block(): number {
    const count = this.varint();
    if (count < 0) this.varint();
    return Math.abs(count);
  }

  /** Calls `readItem` for each item of an array or map. */
  each(readItem: () => void): void {
    for (let left = this.block(); left > 0; left = left - 1 || this.block()) readItem();
  }
}
