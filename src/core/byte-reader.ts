/** V8 keeps a computed double in an object of its own, but a 32-bit integer in place. The value stays the same. */
export function compact(integer: number): number {
  return (integer | 0) === integer ? integer | 0 : integer;
}

/**
 * Reads the primitive types of Kafka's protocol. Avro has the same varints. Reading past the end throws a RangeError.
 */
export class ByteReader {
  position = 0;

  constructor(readonly buffer: Buffer) {}

  get remaining(): number {
    return this.buffer.length - this.position;
  }

  int8(): number {
    return this.buffer.readInt8(this.skip(1));
  }

  int16(): number {
    return this.buffer.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.skip(4));
  }

  /** The result is exact up to 2^53. */
  int64(): number {
    return compact(this.int32() * 2 ** 32 + (this.int32() >>> 0));
  }

  /** Each byte holds seven bits, lowest first. The result is exact up to 2^53. */
  uvarint(): number {
    const byte = this.buffer[this.position] as number;
    if (!(byte < 0x80)) return this.longUvarint();
    this.position++;
    return byte;
  }

  /** Reads a zigzag-coded number. The result is exact up to 2^52. */
  varint(): number {
    const byte = this.buffer[this.position] as number;
    if (byte < 0x80) {
      this.position++;
      return (byte >> 1) ^ -(byte & 1);
    }
    const second = this.buffer[this.position + 1] as number;
    if (!(second < 0x80)) return this.longVarint();
    this.position += 2;
    return (((byte & 0x7f) >> 1) | (second << 6)) ^ -(byte & 1);
  }

  /** A length of -1 stands for null. */
  bytes(length: number): Buffer | null {
    return length === -1 ? null : this.buffer.subarray(this.skip(length), this.position);
  }

  /** A null is read as an empty string. */
  text(length: number): string {
    return length === -1 ? '' : this.buffer.toString('utf8', this.skip(length), this.position);
  }

  string(): string {
    return this.text(this.int16());
  }

  /** A null is read as an empty array. */
  array<T>(readItem: () => T): T[] {
    const items: T[] = [];
    for (let count = this.int32(); count > 0; count--) items.push(readItem());
    return items;
  }

  /** Returns the position from before the skip. */
  skip(length: number): number {
    const { position } = this;
    if (length < 0 || length > this.buffer.length - position) throw outOfRange(length);
    this.position = (position + length) | 0;
    return position;
  }

  private longVarint(): number {
    const zigzag = this.longUvarint();
    if (zigzag <= 0x7fffffff) return (zigzag >> 1) ^ -(zigzag & 1);
    const half = Math.floor(zigzag / 2);
    return zigzag === 2 * half ? half : -half - 1;
  }

  private longUvarint(): number {
    const { buffer } = this;
    let low = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = buffer[this.skip(1)] as number;
      low |= (byte & 0x7f) << shift;
      if (byte < 0x80) return low;
    }
    let value = low;
    for (let scale = 2 ** 28; scale <= 2 ** 63; scale *= 128) {
      const byte = buffer[this.skip(1)] as number;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new RangeError('a number is longer than 64 bits');
  }
}

function outOfRange(length: number): RangeError {
  return new RangeError(length < 0 ? 'a length is negative' : 'it ends too early');
}
