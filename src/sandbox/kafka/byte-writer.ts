/** Writes the primitives of Kafka's protocol into a buffer that grows. */
export class ByteWriter {
  length = 0;
  private buffer = Buffer.allocUnsafe(256);

  int8(value: number): this {
    this.length = this.withRoom(1).writeInt8(value, this.length);
    return this;
  }

  int16(value: number): this {
    this.length = this.withRoom(2).writeInt16BE(value, this.length);
    return this;
  }

  int32(value: number): this {
    this.length = this.withRoom(4).writeInt32BE(value, this.length);
    return this;
  }

  int64(value: number): this {
    return this.int32(Math.floor(value / 2 ** 32)).int32(value | 0);
  }

  /** Writes a zigzag-coded number. */
  varint(value: number): this {
    const buffer = this.withRoom(10);
    let rest = value < 0 ? -2 * value - 1 : 2 * value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) buffer[this.length++] = (rest % 128) + 128;
    buffer[this.length++] = rest;
    return this;
  }

  raw(bytes: Uint8Array): this {
    this.withRoom(bytes.length).set(bytes, this.length);
    this.length += bytes.length;
    return this;
  }

  string(text: string | null): this {
    return text === null ? this.int16(-1) : this.int16(Buffer.byteLength(text)).raw(Buffer.from(text));
  }

  bytes(bytes: Uint8Array): this {
    return this.int32(bytes.length).raw(bytes);
  }

  varintBytes(bytes: Uint8Array | null): this {
    return bytes === null ? this.varint(-1) : this.varint(bytes.length).raw(bytes);
  }

  array<T>(items: readonly T[], writeItem: (item: T) => void): this {
    this.int32(items.length);
    for (const item of items) writeItem(item);
    return this;
  }

  /** Returns a view of the bytes, not a copy. */
  written(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  private withRoom(bytes: number): Buffer {
    if (this.length + bytes > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(2 * this.buffer.length, this.length + bytes + 256));
      this.buffer.copy(larger, 0, 0, this.length);
      this.buffer = larger;
    }
    return this.buffer;
  }
}
