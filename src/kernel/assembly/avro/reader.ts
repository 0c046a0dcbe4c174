// Reads Avro's binary primitives.
import { Refusal } from '../../layout';
import { position, readLowBits, readShortVarint, readVarint, skip, stop } from '../reader';
import { requireUtf8 } from '../utf8';

/** The result is exact up to 2^52. */
export function readLong(): f64 {
  const zigzag = readVarint();
  const half = floor(zigzag / 2);
  return zigzag === 2 * half ? half : -half - 1;
}

/** A number beyond 32 bits is read as the nearest one within them. */
export function readInt(): i32 {
  const zigzag = readShortVarint();
  return zigzag < 0 ? readLongInt() : (zigzag >> 1) ^ -(zigzag & 1);
}

function readLongInt(): i32 {
  return i32(readLong());
}

export function skipLong(): void {
  if (readShortVarint() < 0) readLowBits();
}

/** Skips a string or bytes, and returns where its content began. */
export function skipBytes(): usize {
  const size = readInt();
  if (size < 0) stop(Refusal.NEGATIVE_LENGTH);
  return skip(usize(size));
}

/** Does the same as `skipBytes`, and refuses text that is not UTF-8. */
export function skipString(): usize {
  const from = skipBytes();
  requireUtf8(from, position);
  return from;
}

/** Reads the index of a union's branch or an enum's symbol. */
export function readChoice(count: i32): i32 {
  const index = readInt();
  if (u32(index) >= u32(count)) stop(Refusal.UNKNOWN_BRANCH);
  return index;
}

/** Returns the item count of the next block of an array or map, or 0 at its end. A wrong count soon runs out of bytes. */
export function readBlock(): u32 {
  const count = readInt();
  // A negative count is followed by the block's size.
  if (count < 0) skipLong();
  return u32(abs(count));
}

/** Is called after an item. Returns how many items are left in its block, or else the count of the next block. */
export function nextItem(left: u32): u32 {
  return left > 1 ? left - 1 : readBlock();
}
