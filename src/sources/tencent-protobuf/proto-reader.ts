import { Malformed } from '../faults.js';
import { MessageReader } from '../message-reader.js';

export const Wire = { VARINT: 0, FIXED64: 1, BYTES: 2, FIXED32: 5 } as const;

export function tag(field: number, wire: number): number {
  return (field << 3) | wire;
}

/** Reads Protobuf's fields in place, by the same rules as the kernel. */
export class ProtoReader extends MessageReader {
  /** Returns the next field's tag, or 0 at the end of the message that ends at `end`. */
  next(end: number): number {
    if (this.position > end) throw new Malformed('a field is longer than its message');
    if (this.position === end) return 0;
    const next = this.uvarint();
    if (next < 8 || next > 0xffffffff) throw new Malformed('a field has no valid number');
    return next;
  }

  /** Reads an `int32` or an enum, which keeps the low bits of a longer number. */
  int32Value(): number {
    const start = this.position;
    const value = this.uvarint();
    return value <= Number.MAX_SAFE_INTEGER ? value | 0 : Number(BigInt.asIntN(32, this.exact(start)));
  }

  /** Reads a `uint64` exactly. */
  uint64(): bigint {
    const start = this.position;
    this.uvarint();
    return BigInt.asUintN(64, this.exact(start));
  }

  /** Skips a string, bytes or a message, and returns where its content began. */
  skipBytes(): number {
    return this.skip(this.uvarint());
  }

  /** Moves to the start of a nested message, and returns where it ends. */
  enter(): number {
    const from = this.skipBytes();
    const end = this.position;
    this.position = from;
    return end;
  }

  skipField(fieldTag: number): void {
    const wire = fieldTag & 7;
    if (wire === Wire.VARINT) this.uvarint();
    else if (wire === Wire.BYTES) this.skipBytes();
    else if (wire === Wire.FIXED64) this.skip(8);
    else if (wire === Wire.FIXED32) this.skip(4);
    else throw new Malformed(`a field has the unknown wire type ${wire}`);
  }

  private exact(from: number): bigint {
    return this.buffer.subarray(from, this.position).reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
  }
}
