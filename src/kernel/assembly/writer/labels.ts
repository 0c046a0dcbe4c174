// Writes the numbers that name a change. Each export takes the offset at which to write, and returns the one after its text.
import { TEXT_AT } from '../../layout';
import { copy } from '../bytes';
import { characterOf, DASH, ZERO } from '../values/ascii';

const BASE36_DIGITS = '0123456789abcdefghijklmnopqrstuvwxyz';
const EPOCH_DIGITS: usize = 6;
const OFFSET_DIGITS: usize = 16;
const INDEX_DIGITS: usize = 9;

/** Writes at least `width` digits, which must not be more than 16. */
function putDecimal(at: usize, value: u64, width: usize): usize {
  let count: usize = 1;
  for (let limit: u64 = 10; value >= limit; limit *= 10) count++;
  const end = at + max(count, width);
  v128.store(at, i8x16.splat(i8(ZERO)));
  let digit = end;
  for (let rest = value; rest > 0; rest /= 10) store<u8>(--digit, ZERO + u32(rest % 10));
  return end;
}

function putBase36(at: usize, value: u64): usize {
  let end = at + 1;
  for (let limit: u64 = 36; value >= limit; limit *= 36) end++;
  let rest = value;
  for (let digit = end; digit > at; rest /= 36) store<u8>(--digit, characterOf(BASE36_DIGITS, u32(rest % 36)));
  return end;
}

function putDash(at: usize): usize {
  store<u8>(at, DASH);
  return at + 1;
}

export function writeNumber(offset: usize, value: f64): usize {
  return putDecimal(usize(TEXT_AT) + offset, u64(value), 1) - usize(TEXT_AT);
}

/** Spells an id as `changeId` does. */
export function writeId(offset: usize, partition: u32, logOffset: f64, index: u32, time: f64, checksum: f64): usize {
  let at = putDash(putDecimal(usize(TEXT_AT) + offset, partition, 1));
  at = putDash(putDecimal(at, u64(logOffset), 1));
  at = putDash(putDecimal(at, index, 1));
  at = putDash(putBase36(at, u64(time)));
  return putBase36(at, u64(checksum)) - usize(TEXT_AT);
}

/** Spells a sequence as `changeSequence` does. */
export function writeSequence(offset: usize, epoch: u32, logOffset: f64, index: u32): usize {
  let at = putDash(putDecimal(usize(TEXT_AT) + offset, epoch, EPOCH_DIGITS));
  at = putDash(putDecimal(at, u64(logOffset), OFFSET_DIGITS));
  return putDecimal(at, index, INDEX_DIGITS) - usize(TEXT_AT);
}

/** Writes earlier text again. That text must end at or before `offset`. */
export function repeatText(offset: usize, from: usize, size: usize): usize {
  copy(usize(TEXT_AT) + offset, usize(TEXT_AT) + from, size);
  return offset + size;
}
