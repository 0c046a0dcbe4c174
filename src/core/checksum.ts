import { viewOf } from './words.js';

/**
 * Builds the table for a CRC that reads sixteen bytes per step. Node has no CRC-32C, and early Node 20 has no CRC-32.
 */
function tableFor(polynomial: number): Int32Array {
  const table = new Int32Array(16 * 256);
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? polynomial ^ (crc >>> 1) : crc >>> 1;
    table[byte] = crc;
  }
  for (let index = 256; index < table.length; index++) {
    const shorter = table[index - 256] as number;
    table[index] = (shorter >>> 8) ^ (table[shorter & 0xff] as number);
  }
  return table;
}

const CASTAGNOLI = tableFor(0x82f63b78);
const IEEE = tableFor(0xedb88320);

/** Returns a word's contribution to the CRC. `later` is the number of bytes that follow it in the step. */
function fold(table: Int32Array, word: number, later: number): number {
  return (
    (table[256 * (later + 3) + (word & 0xff)] as number) ^
    (table[256 * (later + 2) + ((word >>> 8) & 0xff)] as number) ^
    (table[256 * (later + 1) + ((word >>> 16) & 0xff)] as number) ^
    (table[256 * later + (word >>> 24)] as number)
  );
}

function crcOf(table: Int32Array, bytes: Uint8Array): number {
  const view = viewOf(bytes);
  let at = bytes.byteOffset | 0;
  const end = (at + bytes.length) | 0;
  let crc = -1;
  // The leftover bytes go first. V8 optimises a long loop while it runs, and would undo that at new code after it.
  for (let odd = bytes.length & 15; odd > 0; odd--)
    crc = (table[(crc ^ view.getUint8(at++)) & 0xff] as number) ^ (crc >>> 8);
  for (; at < end; at += 16) {
    crc =
      fold(table, view.getInt32(at + 4, true), 8) ^
      fold(table, view.getInt32(at + 8, true), 4) ^
      fold(table, view.getInt32(at + 12, true), 0) ^
      fold(table, view.getInt32(at, true) ^ crc, 12);
  }
  return ~crc >>> 0;
}

export function crc32c(bytes: Uint8Array): number {
  return crcOf(CASTAGNOLI, bytes);
}

export function crc32(bytes: Uint8Array): number {
  return crcOf(IEEE, bytes);
}
