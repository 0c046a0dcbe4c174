// Spells a row's cells as an output wants them. Each function takes the address at which to write, and returns the next.
import { Form, KIND_BITS, Kind } from '../../layout';
import { areEqual, copy } from '../bytes';
import { byteAt, CAPITAL_T, CAPITAL_Z, QUOTE, SPACE, ZERO } from '../values/ascii';
import { isPlainInteger } from '../values/numbers';
import { beginsWithRealDate, DATE_BYTES } from '../values/time-texts';

const KIND_MASK = (1 << KIND_BITS) - 1;
/** These are the bytes of `true` and `false`. */
const TRUE_WORD: u64 = 0x65757274;
const FALSE_WORD: u64 = 0x65736c6166;
/** This is returned in place of an address if the host must write the value. */
export const LEFT_TO_HOST: usize = 0;

/** A cell that is absent, or that the host has read, has the size 0. */
export function sizeOf(entry: usize): usize {
  return usize(load<u32>(entry, 4) >> KIND_BITS);
}

export function areSameCells(row: usize, first: usize, second: usize): bool {
  const size = sizeOf(first);
  return size === sizeOf(second) && areEqual(row + load<u32>(first), row + load<u32>(second), size);
}

export function putCopy(out: usize, from: usize, size: usize): usize {
  copy(out, from, size);
  return out + size;
}

export function putCell(out: usize, from: usize, entry: usize, form: Form): usize {
  const size = sizeOf(entry);
  const kind = load<i32>(entry, 4) & KIND_MASK;
  if (form === Form.SAME || kind === Kind.NULL) return putCopy(out, from, size);
  if (form === Form.STRING) return putString(out, from, size, kind);
  if (form === Form.HOST || kind !== Kind.ASCII) return LEFT_TO_HOST;
  if (form === Form.NUMBER) return isPlainInteger(from + 1, size - 2) ? putCopy(out, from + 1, size - 2) : LEFT_TO_HOST;
  if (form === Form.BOOLEAN) return putBoolean(out, size !== 3 || byteAt(from + 1) !== ZERO);
  if (!beginsWithRealDate(from + 1, size - 2)) return LEFT_TO_HOST;
  return form === Form.DATE ? putCopy(out, from, size) : putDateTime(out, from, size, form === Form.LOCAL_DATE_TIME);
}

function putString(out: usize, from: usize, size: usize, kind: Kind): usize {
  if (kind >= Kind.ASCII) return putCopy(out, from, size);
  if (kind !== Kind.INTEGER) return LEFT_TO_HOST;
  store<u8>(out, QUOTE);
  store<u8>(putCopy(out + 1, from, size), QUOTE);
  return out + size + 2;
}

function putBoolean(out: usize, value: bool): usize {
  store<u64>(out, value ? TRUE_WORD : FALSE_WORD);
  return out + (value ? 4 : 5);
}

function putDateTime(out: usize, from: usize, size: usize, dropsZone: bool): usize {
  const separator = DATE_BYTES + 1;
  if (byteAt(from + separator) !== CAPITAL_T) return LEFT_TO_HOST;
  const end = putCopy(out, from, size);
  store<u8>(out + separator, SPACE);
  if (!dropsZone) return end;
  for (let at = out + separator; at < end - 2; at++) if (byteAt(at) === CAPITAL_Z) return LEFT_TO_HOST;
  if (byteAt(end - 2) !== CAPITAL_Z) return end;
  store<u8>(end - 2, QUOTE);
  return end - 1;
}
