// Applies a filter and a projection to one change.
import type { Cell, RowChange } from '../core/change.js';
import type { MaskedTable } from '../core/shaping.js';
import type { BoundColumn, BoundRoute } from './bound-route.js';
import { MissingColumn, within } from './fault.js';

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
  const project = (image: Image | null, side: 'before' | 'after'): Image | null =>
    image && outputs ? outputs.map((output) => outputCell(output, delivered, side, now)) : image;
  const [before, after] = [project(delivered.before, 'before'), project(delivered.after, 'after')];
  if (delivered.op === 'insert' && change.op === 'update') {
    const absent = table.columns.find((_, index) => after?.[index] === undefined);
    if (absent) throw within('in an update that brings a row into the filter', new MissingColumn(absent.name));
  }
  return { ...delivered, table, before, after };
}

/** A column that an update leaves out of `after` has not changed. */
function wholeAfter({ before, after }: RowChange): Image {
  if (!before || !after?.includes(undefined)) return after ?? [];
  return after.map((cell, index) => (cell === undefined ? before[index] : cell));
}

function filter({ where }: BoundRoute, change: RowChange, now: number): RowChange | undefined {
  const passes = (cells: Image | null): boolean => {
    try {
      return where?.({ cells: cells ?? [], change, now }) === true;
    } catch (error) {
      throw within('in the filter', error);
    }
  };
  if (change.op !== 'update') return passes(change.after ?? change.before) ? change : undefined;
  const after = wholeAfter(change);
  const [was, is] = [passes(change.before), passes(after)];
  if (was) return is ? change : { ...change, op: 'delete', after: null };
  return is ? { ...change, op: 'insert', before: null, after } : undefined;
}

/** A column whose old value is not known counts as changed. */
function touches({ before, after }: RowChange, index: number): boolean {
  return after?.[index] !== undefined && !Object.is(after[index], before?.[index]);
}

function touchesWatched({ watched, watchedComputed }: BoundRoute, change: RowChange, now: number): boolean {
  if (!watched || watched.some((index) => touches(change, index))) return true;
  return watchedComputed.some(
    (column) =>
      column.reads.some((index) => touches(change, index)) &&
      outputCell(column, change, 'before', now) !== outputCell(column, change, 'after', now),
  );
}

function outputCell(column: BoundColumn, change: RowChange, side: 'before' | 'after', now: number): Cell {
  const isUpdate = change.op === 'update';
  try {
    const cells = side === 'after' && column.isComputed ? wholeAfter(change) : (change[side] ?? []);
    return column.cell({ cells, change, now });
  } catch (error) {
    // The output may then be absent too, unless that would hide a new value from the sink.
    const isNew = (index: number): boolean => (isUpdate ? touches(change, index) : change.after?.[index] !== undefined);
    if (error instanceof MissingColumn && (side === 'before' || !column.reads.some(isNew))) return undefined;
    throw column.isComputed ? within(`for the output ${column.name}`, error) : error;
  }
}
