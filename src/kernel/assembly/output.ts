// The output is the last region of the memory, so it can grow without moving.
import { Refusal } from '../layout';
import { memoryHasGrown } from './host';
import { stop } from './reader';

const PAGE_BITS: u64 = 16;
/** A vector that is stored at the very end needs this much more. */
const SLACK_BYTES: u64 = 32;

let outputStart: usize = 0;
export let outputEnd: usize = 0;
let memoryEnd: u64 = 0;

/** Returns the address of the row or the decompressed bytes that were written last. */
export function outputAt(): usize {
  return outputStart;
}

export function beginOutput(address: usize): void {
  outputStart = address;
  outputEnd = address;
}

export function endOutputAt(address: usize): void {
  outputEnd = address;
}

/** Makes sure that this many bytes fit after `outputEnd`. */
export function reserve(size: usize): void {
  reserveUpTo(u64(outputEnd) + u64(size));
}

export function reserveUpTo(address: u64): void {
  if (address + SLACK_BYTES > memoryEnd) grow(address + SLACK_BYTES);
}

/** The caller must have reserved room for the byte. */
export function put(byte: u32): void {
  store<u8>(outputEnd++, byte);
}

/** Each growth has a fixed cost in the host, so it adds at least a quarter. Pages cost nothing until they are touched. */
function grow(address: u64): void {
  const missing = i32(address >> PAGE_BITS) + 1 - memory.size();
  if (missing > 0) {
    if (memory.grow(max(missing, memory.size() / 4)) < 0) stop(Refusal.OUT_OF_MEMORY);
    memoryHasGrown();
  }
  memoryEnd = u64(memory.size()) << PAGE_BITS;
}
