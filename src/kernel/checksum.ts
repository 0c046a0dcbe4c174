// Node has no CRC-32C, and early Node 20 has no CRC-32.
import { kernel } from './kernel.js';

/** Longer input goes to the kernel in pieces, so that its memory stays small. */
const PIECE_BYTES = 64 * 1024;
const FIRST_STATE = -1;

function checksum(name: 'crc32' | 'crc32c', bytes: Buffer): number {
  let state = FIRST_STATE;
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    kernel.load(bytes.length > PIECE_BYTES ? bytes.subarray(at, at + PIECE_BYTES) : bytes);
    state = kernel.calls[name](state);
  }
  kernel.release();
  return ~state >>> 0;
}

export function crc32c(bytes: Buffer): number {
  return checksum('crc32c', bytes);
}

export function crc32(bytes: Buffer): number {
  return checksum('crc32', bytes);
}

/** Returns the CRC-32C of the input that the kernel has loaded, and leaves that input as it is. */
export function crc32cOfInput(): number {
  return ~kernel.calls.crc32c(FIRST_STATE) >>> 0;
}
