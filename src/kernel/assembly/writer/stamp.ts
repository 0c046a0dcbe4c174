// Writes the numbers and texts that say where a change is from. Each function takes the address at which to write, and
// returns the next.
import { DOUBLES_AT, HOST_SLOT, NULL_SLOT, SLOT_BYTES, SLOTS_AT, Slot, Stamp } from '../../layout';
import { characterOf, DASH, QUOTE, ZERO } from '../values/ascii';
import { NULL_WORD } from '../values/typed';
import { LEFT_TO_HOST, putCopy } from './cells';

const BASE36_DIGITS = '0123456789abcdefghijklmnopqrstuvwxyz';
const EPOCH_DIGITS: usize = 6;
const OFFSET_DIGITS: usize = 16;
const INDEX_DIGITS: usize = 9;

function numberOf(stamp: Stamp): i64 {
  return i64(load<f64>(usize(DOUBLES_AT + 8 * stamp)));
}

/** Writes at least `width` digits, which must not be more than 16. */
export function putNumber(at: usize, stamp: Stamp, width: usize): usize {
  const value = u64(numberOf(stamp));
  let count: usize = 1;
  for (let limit: u64 = 10; value >= limit; limit *= 10) count++;
  const end = at + max(count, width);
  v128.store(at, i8x16.splat(i8(ZERO)));
  let digit = end;
  for (let rest = value; rest > 0; ) {
    const higher = tenthOf(rest);
    store<u8>(--digit, ZERO + u32(rest - 10 * higher));
    rest = higher;
  }
  return end;
}

/** Dividing 64 bits is slow. The compiler turns a division of 32 bits into a multiplication. */
function tenthOf(value: u64): u64 {
  return value >> 32 ? value / 10 : u64(u32(value) / 10);
}

function putBase36(at: usize, stamp: Stamp): usize {
  const value = u64(numberOf(stamp));
  let end = at + 1;
  for (let limit: u64 = 36; value >= limit; limit *= 36) end++;
  let rest = value;
  for (let digit = end; digit > at; ) {
    const higher = rest >> 32 ? rest / 36 : u64(u32(rest) / 36);
    store<u8>(--digit, characterOf(BASE36_DIGITS, u32(rest - 36 * higher)));
    rest = higher;
  }
  return end;
}

function putByte(at: usize, byte: u32): usize {
  store<u8>(at, byte);
  return at + 1;
}

/** Spells an id as `changeId` does. */
export function putId(start: usize): usize {
  let at = putByte(putNumber(start, Stamp.PARTITION, 1), DASH);
  at = putByte(putNumber(at, Stamp.OFFSET, 1), DASH);
  at = putByte(putNumber(at, Stamp.INDEX, 1), DASH);
  return putBase36(putByte(putBase36(at, Stamp.TIME), DASH), Stamp.CHECKSUM);
}

/** Spells a sequence as `changeSequence` does. */
export function putSequence(start: usize): usize {
  const at = putByte(putNumber(start, Stamp.EPOCH, EPOCH_DIGITS), DASH);
  return putNumber(putByte(putNumber(at, Stamp.OFFSET, OFFSET_DIGITS), DASH), Stamp.INDEX, INDEX_DIGITS);
}

function sizeOf(slot: Slot): i32 {
  return load<i32>(usize(SLOTS_AT + SLOT_BYTES * slot));
}

function putSlot(at: usize, slot: Slot): usize {
  return putCopy(at, usize(SLOTS_AT + SLOT_BYTES * slot + 4), usize(sizeOf(slot)));
}

function putNull(at: usize): usize {
  store<u32>(at, NULL_WORD);
  return at + 4;
}

export function putSlotString(at: usize, slot: Slot): usize {
  if (sizeOf(slot) === HOST_SLOT) return LEFT_TO_HOST;
  return sizeOf(slot) === NULL_SLOT ? putNull(at) : putByte(putSlot(putByte(at, QUOTE), slot), QUOTE);
}

export function putPosition(start: usize): usize {
  if (sizeOf(Slot.POSITION_PREFIX) < 0 || numberOf(Stamp.POSITION) < 0)
    return putSlotString(start, Slot.POSITION_PREFIX);
  if (sizeOf(Slot.POSITION_SUFFIX) < 0) return LEFT_TO_HOST;
  const at = putNumber(putSlot(putByte(start, QUOTE), Slot.POSITION_PREFIX), Stamp.POSITION, 1);
  return putByte(putSlot(at, Slot.POSITION_SUFFIX), QUOTE);
}
