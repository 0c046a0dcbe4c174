// Collects a codec's output. It grows with the bytes that are really written, never with a size that a header claims.
import { Refusal } from '../../layout';
import { copy, VECTOR_BYTES } from '../bytes';
import { beginOutput, endOutputAt, outputAt, outputEnd, reserve } from '../output';
import { planEnd } from '../plan';
import { limit, position, readByte, skip, stop } from '../reader';

let windowLimit: usize = 0;

export function beginWindow(mostBytes: usize): void {
  beginOutput(planEnd);
  windowLimit = planEnd + mostBytes;
}

export function windowSize(): usize {
  return outputEnd - outputAt();
}

/** Reads a number whose lowest byte comes first. */
export function readLittleEndian(size: u32): u64 {
  let value: u64 = 0;
  for (let at: u32 = 0; at < size; at++) value |= u64(readByte()) << u64(8 * at);
  return value;
}

export function requireRoom(size: u64): void {
  if (size > u64(windowLimit - outputEnd)) stop(Refusal.TOO_LARGE);
}

/** Makes room for more bytes, and returns the address where they go. */
function extend(size: u64): usize {
  requireRoom(size);
  reserve(usize(size));
  const at = outputEnd;
  endOutputAt(at + usize(size));
  return at;
}

/** Appends the next bytes of the input. */
export function appendLiteral(size: u64): void {
  if (size > u64(limit - position)) stop(Refusal.ENDS_EARLY);
  const from = skip(usize(size));
  copy(extend(size), from, usize(size));
}

/** Appends bytes from `distance` bytes back. They may overlap the copy, but may not begin before the address `floor`. */
export function appendMatch(distance: usize, size: u64, floor: usize): void {
  if (distance === 0 || distance > outputEnd - floor) stop(Refusal.BAD_DISTANCE);
  const target = extend(size);
  if (distance >= VECTOR_BYTES) copy(target, target - distance, usize(size));
  else for (let at = target; at < outputEnd; at++) store<u8>(at, load<u8>(at - distance));
}

export function requireSize(start: usize, claimed: u64): void {
  if (u64(outputEnd - start) !== claimed) stop(Refusal.FALSE_SIZE);
}
