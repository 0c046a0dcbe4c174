import { clear, VECTOR_BYTES } from './bytes';
import { reserveUpTo } from './output';
import { freeAt } from './plan';
import { inputEnd, inputStart } from './reader';

/** A table has eight slices of 256 words, so that one step reads eight bytes. */
const SLICE_BYTES: usize = 1024;
const TABLE_BYTES = 8192;
const CASTAGNOLI = fillTable(memory.data(TABLE_BYTES), 0x82f63b78);
const IEEE = fillTable(memory.data(TABLE_BYTES), 0xedb88320);

/**
 * x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of CRC-32C's polynomial. So a unit of the input can be taken out if
 * it is XORed into the units that lie 65, 155, 170, 195 and 209 further on. That folds all but the last 209 units away,
 * a vector at a time, and a table finishes. A unit may be one byte or a whole vector.
 */
const FOLD_UNITS: usize = 209;
const FOLDS_BYTES_FROM: usize = 400;
const FOLDS_VECTORS_FROM: usize = 8192;
const PIECE_BYTES: usize = 64 * 1024;

function fillTable(table: usize, polynomial: u32): usize {
  for (let byte: u32 = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? polynomial ^ (crc >> 1) : crc >> 1;
    store<u32>(table + 4 * usize(byte), crc);
  }
  for (let at = table + SLICE_BYTES; at < table + usize(TABLE_BYTES); at += 4) {
    const shorter = load<u32>(at - SLICE_BYTES);
    store<u32>(at, (shorter >> 8) ^ lookUp(table, shorter));
  }
  return table;
}

function lookUp(slice: usize, byte: u32): u32 {
  return load<u32>(slice + 4 * usize(byte & 0xff));
}

function byTable(table: usize, state: u32, from: usize, to: usize): u32 {
  let crc = state;
  let at = from;
  for (; at + 8 <= to; at += 8) {
    const first = load<u32>(at) ^ crc;
    const second = load<u32>(at, 4);
    crc =
      lookUp(table + 3 * SLICE_BYTES, second) ^
      lookUp(table + 2 * SLICE_BYTES, second >> 8) ^
      lookUp(table + SLICE_BYTES, second >> 16) ^
      lookUp(table, second >> 24) ^
      lookUp(table + 7 * SLICE_BYTES, first) ^
      lookUp(table + 6 * SLICE_BYTES, first >> 8) ^
      lookUp(table + 5 * SLICE_BYTES, first >> 16) ^
      lookUp(table + 4 * SLICE_BYTES, first >> 24);
  }
  for (; at < to; at++) crc = lookUp(table, crc ^ u32(load<u8>(at))) ^ (crc >> 8);
  return crc;
}

/** Writes each vector of the input to `target`, XORed with the five that lie before its own place in `folded`. */
function gather(target: usize, input: usize, folded: usize, size: usize, unit: usize): void {
  for (let at: usize = 0; at < size; at += VECTOR_BYTES) {
    const own = folded + at;
    const far = v128.xor(v128.load(own - 209 * unit), v128.load(own - 195 * unit));
    const middle = v128.xor(v128.load(own - 170 * unit), v128.load(own - 155 * unit));
    const rest = v128.xor(v128.xor(far, middle), v128.load(input + at));
    v128.store(target + at, v128.xor(rest, v128.load(own - 65 * unit)));
  }
}

/** It works in the free memory at `free`, where the folded units have zeros on both sides. */
function byFolding(state: u32, from: usize, size: usize, free: usize): u32 {
  if (size < FOLDS_BYTES_FROM) return byTable(CASTAGNOLI, state, from, from + size);
  const unit: usize = size < FOLDS_VECTORS_FROM ? 1 : VECTOR_BYTES;
  const reach = FOLD_UNITS * unit;
  const foldedSize = (size - reach) & ~(VECTOR_BYTES - 1);
  const tailSize = size - foldedSize;
  const folded = free + reach;
  const tail = folded + foldedSize + tailSize + VECTOR_BYTES;
  reserveUpTo(u64(tail + tailSize));
  clear(free, reach);
  // From this place, the state is XORed into the input's first four bytes and no others.
  store<u32>(free, state);
  gather(folded, from, folded, foldedSize, unit);
  clear(folded + foldedSize, tailSize);
  gather(tail, from + foldedSize, folded + foldedSize, tailSize, unit);
  return byFolding(0, tail, tailSize, tail + tailSize + VECTOR_BYTES);
}

/** Returns the state of a CRC-32C after the input. */
export function crc32c(state: u32): u32 {
  let crc = state;
  for (let at = inputStart; at < inputEnd; at += PIECE_BYTES)
    crc = byFolding(crc, at, min(inputEnd - at, PIECE_BYTES), freeAt());
  return crc;
}

/** Returns the state of a CRC-32 after the input. */
export function crc32(state: u32): u32 {
  return byTable(IEEE, state, inputStart, inputEnd);
}
