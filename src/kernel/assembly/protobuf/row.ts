// Reads the `DmlEvent` of the entry that was reported last.
import { Refusal, Side, Span, Word } from '../../layout';
import { columnCount, declaredTypeOf } from '../plan';
import { addressOf, moveTo, offsetOf, position, stop } from '../reader';
import { setSpan, setWord, sizeOf, startOf } from '../report';
import { beginCell, beginRow, endCell, endRow, takeIfUnchanged } from '../row';
import { requireUtf8 } from '../utf8';
import { readProtoCell } from './cells';
import { BYTES, enter, nextTag, readInt32, skipBytes, skipField, VARINT, WIRE_BITS } from './reader';

const OPERATION = (1 << WIRE_BITS) | VARINT;
const COLUMN = (2 << WIRE_BITS) | BYTES;
const ROW = (3 << WIRE_BITS) | BYTES;

const OLD_CELL = (1 << WIRE_BITS) | BYTES;
const NEW_CELL = (2 << WIRE_BITS) | BYTES;

/** Reports the event's operation, its number of rows, and the span from its first column to its last. */
export function scanProtoRows(): void {
  for (let span = Span.TABLE; span <= Span.DATABASE; span++) requireUtf8(startOf(span), startOf(span) + sizeOf(span));
  const end = startOf(Span.DML) + sizeOf(Span.DML);
  let columnsFrom: usize = 0;
  let rowCount = 0;
  setWord(Word.OPERATION, 0);
  setWord(Word.END, offsetOf(end));
  moveTo(startOf(Span.DML));
  for (;;) {
    const from = position;
    const tag = nextTag(end);
    if (tag === 0) break;
    if (tag === OPERATION) setWord(Word.OPERATION, readInt32());
    else skipField(tag);
    if (tag === ROW && rowCount++ === 0) setWord(Word.END, offsetOf(from));
    if (tag !== COLUMN) continue;
    if (columnsFrom === 0) columnsFrom = from;
    setSpan(Span.COLUMNS, columnsFrom);
  }
  setWord(Word.ROW_COUNT, rowCount);
}

/**
 * Returns the offset of the first row from this offset on, and sets the word `END` to the offset after that row. After
 * the scan, that word leads to the first row. The caller must know from the scan that a row is left.
 */
export function findProtoRow(from: i32): i32 {
  const end = startOf(Span.DML) + sizeOf(Span.DML);
  moveTo(addressOf(from));
  for (let tag = nextTag(end); tag !== ROW && tag !== 0; tag = nextTag(end)) skipField(tag);
  const row = offsetOf(position);
  skipBytes();
  setWord(Word.END, offsetOf(position));
  return row;
}

/** Reads the `Row` at this offset into a row of the plan's table, and returns the row's size. */
export function readProtoRow(from: i32, hasBefore: bool, hasAfter: bool): usize {
  moveTo(addressOf(from));
  beginRow();
  let beforeCount = 0;
  let afterCount = 0;
  const end = enter();
  for (let tag = nextTag(end); tag !== 0; tag = nextTag(end)) {
    if (tag === OLD_CELL && hasBefore) readCell(Side.BEFORE, beforeCount++);
    else if (tag !== NEW_CELL || !hasAfter) skipField(tag);
    else {
      if (afterCount >= beforeCount || !takeIfUnchanged(afterCount)) readCell(Side.AFTER, afterCount);
      afterCount++;
    }
  }
  return endRow(beforeCount, afterCount);
}

function readCell(side: Side, column: i32): void {
  if (column === columnCount) stop(Refusal.MORE_VALUES);
  beginCell(column);
  endCell(side, column, readProtoCell(declaredTypeOf(column)));
}
