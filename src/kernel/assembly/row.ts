// Builds one row in the output: its entries, and the JSON of its cells. Both formats fill it a cell at a time.
import { ENTRY_BYTES, KIND_BITS, Kind, ROW_HEADER_BYTES, Side, Type, Word } from '../layout';
import { areEqual } from './bytes';
import { readCell } from './host';
import { beginOutput, endOutputAt, outputAt, outputEnd, reserve } from './output';
import { columnCount, freeAt, noteShownType, planEnd, SOURCE_BYTES } from './plan';
import { addressOf, limit, moveTo, offsetOf, position } from './reader';
import { getWord, setWord } from './report';

/** Every number, date and time fits in this much JSON. A string reserves its own room. */
const SHORT_JSON_BYTES: usize = 64;

let cellStart: usize = 0;
/** The cell that is being read has shown this type. A NULL or an absent cell leaves it `UNKNOWN`. */
let shownType = Type.UNKNOWN;

export function beginRow(): void {
  beginOutput(freeAt());
  const size = usize(ROW_HEADER_BYTES + 2 * ENTRY_BYTES * columnCount);
  reserve(size);
  endOutputAt(outputEnd + size);
  setWord(Word.IS_RETYPED, 0);
  setWord(Word.CELL_COLUMN, -1);
}

/** Returns the row's size, which is a number of whole words. */
export function endRow(beforeCount: i32, afterCount: i32): usize {
  endOutputAt((outputEnd + 3) & ~3);
  store<i32>(outputAt(), beforeCount);
  store<u32>(outputAt(), outputEnd - outputAt(), 4);
  setWord(Word.BEFORE_COUNT, beforeCount);
  setWord(Word.AFTER_COUNT, afterCount);
  return outputEnd - outputAt();
}

/** Notes the type that a value shows, which is the declared one unless that is unknown, and returns it. */
export function show(declared: Type, ifUnknown: Type): Type {
  shownType = declared === Type.UNKNOWN ? ifUnknown : declared;
  return shownType;
}

export function beginCell(column: i32): void {
  reserve(SHORT_JSON_BYTES);
  cellStart = outputEnd;
  shownType = Type.UNKNOWN;
  setWord(Word.CELL_COLUMN, column);
  setWord(Word.CELL_FROM, offsetOf(position));
}

/** With `Kind.HOST`, whatever was written for the cell is dropped, and the host reads it from its start. */
export function endCell(side: Side, column: i32, kind: Kind): void {
  const from = getWord(Word.CELL_FROM);
  const entry = entryOf(side, column);
  if (kind === Kind.HOST) {
    endOutputAt(cellStart);
    store<i32>(entry, readCell(column, from));
    moveTo(addressOf(getWord(Word.HOST_END)));
    shownType = getWord(Word.HOST_TYPE);
  } else store<u32>(entry, cellStart - outputAt());
  store<i32>(entry, (i32(outputEnd - cellStart) << KIND_BITS) | kind, 4);
  if (shownType !== Type.UNKNOWN) noteShownType(column, shownType);
  setWord(Word.CELL_COLUMN, -1);
  if (side === Side.AFTER) return;
  store<u32>(sourceOf(column), addressOf(from));
  store<u32>(sourceOf(column), position - addressOf(from), 4);
}

/** An update leaves most values as they were. If the next cell has the bytes of the old one, it shares that one's JSON. */
export function takeIfUnchanged(column: i32): bool {
  const size = usize(load<u32>(sourceOf(column), 4));
  if (size > limit - position || !areEqual(load<u32>(sourceOf(column)), position, size)) return false;
  store<u64>(entryOf(Side.AFTER, column), load<u64>(entryOf(Side.BEFORE, column)));
  moveTo(position + size);
  return true;
}

function entryOf(side: Side, column: i32): usize {
  return outputAt() + usize(ROW_HEADER_BYTES + ENTRY_BYTES * (side * columnCount + column));
}

function sourceOf(column: i32): usize {
  return planEnd + usize(SOURCE_BYTES * column);
}
