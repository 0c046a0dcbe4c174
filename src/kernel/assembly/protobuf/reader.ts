// Reads Protobuf's fields in place. A tag is a field's number, followed by three bits of its wire type.
import { Refusal } from '../../layout';
import { refuse } from '../host';
import { MORE_BYTES, moveTo, position, readLowBits, readShortVarint, readVarint, skip, stop } from '../reader';

export const WIRE_BITS = 3;
export const VARINT = 0;
const FIXED64 = 1;
export const BYTES = 2;
const FIXED32 = 5;
const SMALLEST_TAG: u32 = 1 << WIRE_BITS;
const MAX_TAG: f64 = 4294967295;

/** Returns the next field's tag, or 0 at the end of the message that ends at this address. */
export function nextTag(end: usize): i32 {
  if (position === end) return 0;
  // A message lies within the input, so its end is the only limit to check.
  const byte = u32(load<u8>(position));
  if (position > end || byte - SMALLEST_TAG >= MORE_BYTES - SMALLEST_TAG) return readLongTag(end);
  moveTo(position + 1);
  return i32(byte);
}

function readLongTag(end: usize): i32 {
  if (position > end) stop(Refusal.LONG_FIELD);
  const tag = readVarint();
  if (tag < f64(SMALLEST_TAG) || tag > MAX_TAG) stop(Refusal.BAD_FIELD_NUMBER);
  return i32(u32(tag));
}

/** Reads an `int32` or an enum, which keeps the low bits of a longer number. */
export function readInt32(): i32 {
  const short = readShortVarint();
  return short < 0 ? i32(readLowBits()) : short;
}

/** Skips a string, bytes or a message, and returns where its content began. */
export function skipBytes(): usize {
  const short = readShortVarint();
  return skip(short < 0 ? usize(readVarint()) : usize(short));
}

/** Moves to the start of a nested message, and returns where it ends. */
export function enter(): usize {
  const from = skipBytes();
  const end = position;
  moveTo(from);
  return end;
}

export function skipField(tag: i32): void {
  const wire = tag & ((1 << WIRE_BITS) - 1);
  if (wire === BYTES) skipBytes();
  else if (wire === VARINT) readInt32();
  else if (wire === FIXED64) skip(8);
  else if (wire === FIXED32) skip(4);
  else refuse(Refusal.UNKNOWN_WIRE_TYPE, wire);
}
