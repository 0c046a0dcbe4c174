// Applies a filter and a projection to one change.
import { type Cell, cellOf, hasImage, type RowChange, type Side, withImages, withNewImages } from '../core/change.js';
import type { MaskedTable } from '../core/shaping.js';
import type { BoundColumn, BoundRoute } from './bound-route.js';
import { MissingColumn, within } from './fault.js';
import type { Row } from './values.js';

type Image = readonly Cell[];

/** The filter sees the source's values, so a mask does not change which rows pass. The outputs see only masked ones. */
export function reshape(
  route: BoundRoute,
  change: RowChange,
  now: number,
  masked?: MaskedTable,
): RowChange | undefined {
  const passed = route.where ? filter(route, change, now) : change;
  if (!passed || (passed.op === 'update' && !touchesWatched(route, passed, now))) return undefined;
  const delivered = masked ? masked.apply(passed) : passed;

  const { table, outputs } = route;
  const project = (columns: readonly BoundColumn[], side: Side): Image | null =>
    hasImage(delivered, side) ? columns.map((column) => outputCell(column, delivered, side, now)) : null;
  const result = outputs
    ? withNewImages(delivered, table, project(outputs, 'before'), project(outputs, 'after'))
    : (delivered.withTable?.(table) ?? { ...withImages(delivered), table });
  if (delivered.op === 'insert' && change.op === 'update') {
    const absent = table.columns.find((_, index) => cellOf(result, 'after', index) === undefined);
    if (absent) throw within('in an update that brings a row into the filter', new MissingColumn(absent.name));
  }
  return result;
}

/** A column that an update leaves out of `after` has not changed. */
function newCell(change: RowChange, column: number): Cell {
  const cell = cellOf(change, 'after', column);
  return cell === undefined ? cellOf(change, 'before', column) : cell;
}

function filter({ where }: BoundRoute, change: RowChange, now: number): RowChange | undefined {
  const passes = (cell: Row['cell']): boolean => {
    try {
      return where?.({ cell, change, now }) === true;
    } catch (error) {
      throw within('in the filter', error);
    }
  };
  const newCells = (column: number): Cell => newCell(change, column);
  if (change.op !== 'update') return passes(newCells) ? change : undefined;
  const [was, is] = [passes((column) => cellOf(change, 'before', column)), passes(newCells)];
  if (was) return is ? change : { ...withImages(change), op: 'delete', after: null };
  if (!is) return undefined;
  const after = change.table.columns.map((_, column) => newCells(column));
  return { ...withNewImages(change, change.table, null, after), op: 'insert' };
}

/** A column whose old value is not known counts as changed. */
function touches(change: RowChange, index: number): boolean {
  const cell = cellOf(change, 'after', index);
  return cell !== undefined && !Object.is(cell, cellOf(change, 'before', index));
}

function touchesWatched({ watched, watchedComputed }: BoundRoute, change: RowChange, now: number): boolean {
  if (!watched || watched.some((index) => touches(change, index))) return true;
  return watchedComputed.some(
    (column) =>
      column.reads.some((index) => touches(change, index)) &&
      outputCell(column, change, 'before', now) !== outputCell(column, change, 'after', now),
  );
}

function outputCell(column: BoundColumn, change: RowChange, side: Side, now: number): Cell {
  const isUpdate = change.op === 'update';
  try {
    const fillsGaps = side === 'after' && column.isComputed;
    const cell = (index: number): Cell => (fillsGaps ? newCell(change, index) : cellOf(change, side, index));
    return column.cell({ cell, change, now });
  } catch (error) {
    // The output may then be absent too, unless that would hide a new value from the sink.
    const isNew = (index: number): boolean =>
      isUpdate ? touches(change, index) : cellOf(change, 'after', index) !== undefined;
    if (error instanceof MissingColumn && (side === 'before' || !column.reads.some(isNew))) return undefined;
    throw column.isComputed ? within(`for the output ${column.name}`, error) : error;
  }
}
