// Writes a change by the steps of a template. The host has made room for all of it.
import { Action, ENTRY_BYTES, ROW_HEADER_BYTES, STEP_BYTES, TEXT_AT, Word } from '../../layout';
import { setWord } from '../report';
import { areSameCells, LEFT_TO_HOST, putCell, putCopy, sizeOf } from './cells';
import { putId, putNumber, putPosition, putSequence, putSlotString } from './stamp';

const OPEN_BRACE: u32 = 0x7b;
const CLOSE_BRACE: u32 = 0x7d;

/** The members of the open object begin at this address. */
let objectStart: usize = 0;

/**
 * Takes the steps from `first` to just before `end`, and returns the offset after their text. It stops before a step that
 * the host must take, and reports it. `row` is the address of a row with this many columns, or 0 if there is none.
 */
export function writeSteps(offset: usize, template: usize, first: i32, end: i32, row: usize, columns: i32): usize {
  // An update may lack its before image, whose entries then hold nothing.
  const firstCell = row === 0 ? i32.MAX_VALUE : load<i32>(row) === 0 ? columns : 0;
  let out = usize(TEXT_AT) + offset;
  let index = first;
  for (; index < end; index++) {
    const step = template + usize(STEP_BYTES * index);
    const action = i32(load<u16>(step));
    const argument = load<i32>(step, 4);
    const at = putCopy(out, template + usize(load<u32>(step, 8)), usize(load<u32>(step, 12)));
    let next = LEFT_TO_HOST;
    if (action > Action.CHANGED_MEMBER) next = putOther(at, action, argument);
    else if (argument >= firstCell) {
      const entry = row + usize(ROW_HEADER_BYTES + ENTRY_BYTES * argument);
      if (sizeOf(entry) === 0) break;
      if (action === Action.CHANGED_MEMBER) {
        const after = entry + usize(ENTRY_BYTES * columns);
        if (sizeOf(after) === 0) break;
        if (areSameCells(row, entry, after)) continue;
      }
      next = putCell(at, row + usize(load<u32>(entry)), entry, i32(load<u16>(step, 2)));
    }
    if (next === LEFT_TO_HOST) break;
    out = next;
  }
  setWord(Word.STEP, index);
  return out - usize(TEXT_AT);
}

function putOther(at: usize, action: Action, argument: i32): usize {
  switch (action) {
    case Action.OPEN:
      objectStart = at;
      return at;
    case Action.CLOSE:
      return closeObject(at);
    case Action.TEXT:
      return at;
    case Action.NUMBER:
      return putNumber(at, argument, 1);
    case Action.STRING:
      return putSlotString(at, argument);
    case Action.POSITION:
      return putPosition(at);
    case Action.ID:
      return putId(at);
    case Action.SEQUENCE:
      return putSequence(at);
    default:
      return LEFT_TO_HOST;
  }
}

/** The first member's comma becomes the opening brace. */
function closeObject(at: usize): usize {
  const end = max(at, objectStart + 1);
  store<u8>(objectStart, OPEN_BRACE);
  store<u8>(end, CLOSE_BRACE);
  return end + 1;
}
