// Writes the cells of one image as the members of a JSON object. The host has made room for all of them.
import { ENTRY_BYTES, Form, KIND_BITS, Kind, MEMBER_BYTES, MEMBERS_AT, TEXT_AT, Word } from '../../layout';
import { areEqual, copy } from '../bytes';
import { setWord } from '../report';
import { byteAt, CAPITAL_T, CAPITAL_Z, QUOTE, SPACE, ZERO } from '../values/ascii';
import { isPlainInteger } from '../values/numbers';
import { beginsWithRealDate, DATE_BYTES } from '../values/time-texts';

const KIND_MASK = (1 << KIND_BITS) - 1;
/** These are the bytes of `true` and `false`. */
const TRUE_WORD: u64 = 0x65757274;
const FALSE_WORD: u64 = 0x65736c6166;
/** A function that writes a value returns this in place of the address after it, if the host must write the value. */
const LEFT_TO_HOST: usize = 0;

/**
 * Writes the members from `first` to just before `end`, and returns the offset after them. It stops at a cell that the
 * host must write, and reports that member. `row` and `image` are the addresses of the row and of the image's entries. If
 * `unless` is not 0, it is another image, and a cell that is the same there is left out.
 */
export function writeMembers(offset: usize, row: usize, image: usize, unless: usize, first: i32, end: i32): usize {
  let out = usize(TEXT_AT) + offset;
  let index = first;
  for (; index < end; index++) {
    const member = usize(MEMBERS_AT + MEMBER_BYTES * index);
    const cell = usize(ENTRY_BYTES * load<i32>(member));
    const entry = image + cell;
    if (sizeOf(entry) === 0) break;
    if (unless !== 0) {
      if (sizeOf(unless + cell) === 0) break;
      if (areSameCells(row, entry, unless + cell)) continue;
    }
    const labelSize = usize(load<u32>(member, 12));
    copy(out, usize(MEMBERS_AT) + usize(load<u32>(member, 8)), labelSize);
    const valueEnd = putValue(out + labelSize, row + usize(load<u32>(entry)), entry, load<i32>(member, 4));
    if (valueEnd === LEFT_TO_HOST) break;
    out = valueEnd;
  }
  setWord(Word.MEMBER, index);
  return out - usize(TEXT_AT);
}

/** A cell that is absent, or that the host has read, has the size 0. */
function sizeOf(entry: usize): usize {
  return usize(load<u32>(entry, 4) >> KIND_BITS);
}

function areSameCells(row: usize, first: usize, second: usize): bool {
  const size = sizeOf(first);
  return size === sizeOf(second) && areEqual(row + load<u32>(first), row + load<u32>(second), size);
}

function putCopy(out: usize, from: usize, size: usize): usize {
  copy(out, from, size);
  return out + size;
}

function putValue(out: usize, from: usize, entry: usize, form: Form): usize {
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
