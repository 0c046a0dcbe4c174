import { Refusal, Side } from '../../layout';
import { columnCount, declaredTypeOf } from '../plan';
import { addressOf, moveTo, stop } from '../reader';
import { beginCell, beginRow, endCell, endRow, takeIfUnchanged } from '../row';
import { readAvroCell } from './cells';
import { nextItem, readBlock, readChoice } from './reader';

enum Image {
  NULL,
  TEXT,
  VALUES,
  COUNT,
}

/** Reads the two images that begin at this offset into a row of the plan's table, and returns the row's size. */
export function readAvroRow(from: i32, hasMysqlValues: bool): usize {
  moveTo(addressOf(from));
  beginRow();
  const beforeCount = readImage(Side.BEFORE, false, hasMysqlValues);
  return endRow(beforeCount, readImage(Side.AFTER, beforeCount > 0, hasMysqlValues));
}

/** Returns the number of cells, which is 0 if the record has no such image. */
function readImage(side: Side, followsBefore: bool, hasMysqlValues: bool): i32 {
  const image = readChoice(Image.COUNT);
  if (image === Image.NULL) return 0;
  if (image === Image.TEXT) stop(Refusal.IMAGE_IS_TEXT);
  let column = 0;
  for (let left = readBlock(); left > 0; left = nextItem(left)) {
    if (column === columnCount) stop(Refusal.MORE_VALUES);
    if (!followsBefore || !takeIfUnchanged(column)) {
      beginCell(column);
      endCell(side, column, readAvroCell(declaredTypeOf(column), hasMysqlValues));
    }
    column++;
  }
  if (column > 0 && column < columnCount) stop(Refusal.FEWER_VALUES);
  return column;
}
