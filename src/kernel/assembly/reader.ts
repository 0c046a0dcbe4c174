// Reads the input from front to back. No function here moves past `limit`: it refuses the input instead.
import { INPUT_AT, Refusal } from '../layout';
import { refuse } from './host';

/** These are addresses. `limit` is the input's end, unless a codec has narrowed it to one block. */
export let inputStart: usize = 0;
export let position: usize = 0;
export let limit: usize = 0;
export let inputEnd: usize = 0;

export const MORE_BYTES: u32 = 0x80;
const LONGEST_VARINT = 10;
const QUICK_VARINT_BYTES: usize = 7;

/** Makes a part of the bytes that the host has copied in the input. */
export function beginInput(from: usize, size: usize): void {
  inputStart = usize(INPUT_AT) + from;
  position = inputStart;
  inputEnd = position + size;
  limit = inputEnd;
}

export function addressOf(offset: i32): usize {
  return inputStart + usize(offset);
}

export function offsetOf(address: usize): i32 {
  return i32(address - inputStart);
}

export function moveTo(address: usize): void {
  position = address;
}

export function limitTo(address: usize): void {
  limit = address;
}

export function stop(refusal: Refusal): void {
  refuse(refusal, -1);
  // The compiler then knows that no value has to be saved around the call.
  unreachable();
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
  // Most numbers are short enough to be gathered as integers, with one check of the limit.
  if (limit - position < QUICK_VARINT_BYTES) return readLongVarint();
  let bits: i64 = 0;
  for (let size: usize = 0; size < QUICK_VARINT_BYTES; size++) {
    const byte = u32(load<u8>(position + size));
    bits |= i64(byte & ~MORE_BYTES) << i64(7 * size);
    if (byte >= MORE_BYTES) continue;
    position += size + 1;
    return f64(bits);
  }
  return readLongVarint();
}

function readLongVarint(): f64 {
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
