// Reads the input from front to back. No function here moves past `limit`: it refuses the input instead.
import { INPUT_AT, Refusal } from '../layout';
import { refuse } from './host';

/** These three are addresses. `limit` is the input's end, unless a codec has narrowed it to one block. */
export let position: usize = 0;
export let limit: usize = 0;
export let inputEnd: usize = 0;

const MORE_BYTES: u32 = 0x80;
const LONGEST_VARINT = 10;

export function beginInput(size: usize): void {
  position = usize(INPUT_AT);
  inputEnd = position + size;
  limit = inputEnd;
}

export function addressOf(offset: i32): usize {
  return usize(INPUT_AT + offset);
}

export function offsetOf(address: usize): i32 {
  return i32(address) - INPUT_AT;
}

export function moveTo(address: usize): void {
  position = address;
}

export function limitTo(address: usize): void {
  limit = address;
}

export function stop(refusal: Refusal): void {
  refuse(refusal, -1);
}

/** Returns the position from before the skip. */
export function skip(size: usize): usize {
  const from = position;
  if (size > limit - from) stop(Refusal.ENDS_EARLY);
  position = from + size;
  return from;
}

export function readByte(): u32 {
  return load<u8>(skip(1));
}

/** Most varints have one byte. Returns -1, and stays in place, if the next has more. */
export function readShortVarint(): i32 {
  const byte = u32(load<u8>(position));
  if (position >= limit || byte >= MORE_BYTES) return -1;
  position++;
  return i32(byte);
}

/** Each byte holds seven bits, lowest first. The result is exact up to 2^53. */
export function readVarint(): f64 {
  let value: f64 = 0;
  let scale: f64 = 1;
  for (let count = 0; count < LONGEST_VARINT; count++) {
    const byte = readByte();
    value += f64(byte & ~MORE_BYTES) * scale;
    if (byte < MORE_BYTES) return value;
    scale *= 128;
  }
  stop(Refusal.LONG_NUMBER);
  return 0;
}

/** Returns the lowest 32 bits of a varint. */
export function readLowBits(): u32 {
  let bits: u64 = 0;
  for (let count = 0; count < LONGEST_VARINT; count++) {
    const byte = readByte();
    bits |= u64(byte & ~MORE_BYTES) << u64(7 * count);
    if (byte < MORE_BYTES) return u32(bits);
  }
  stop(Refusal.LONG_NUMBER);
  return 0;
}
