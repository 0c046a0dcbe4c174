// Finds which row a change concerns, and what the row held before and after it.

import { type Cell, type CommitMark, cellOf, changeId, changesKey, type RowChange, type Side } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';
import { CellRow } from '../kernel/cell-row.js';

/**
 * Returns one cell of an image whose gaps are filled from the other. An update leaves out of `after` only what it did not
 * change, and a key column that is not in `before` has not changed. A cell that is still unknown stays `undefined`, and so
 * do all of a before image that the source has not sent at all.
 */
export function filledCell(change: RowChange, side: Side, column: number): Cell {
  if (change.op !== 'update') return cellOf(change, change.op === 'insert' ? 'after' : 'before', column);
  const own = cellOf(change, side, column);
  if (own !== undefined) return own;
  if (side === 'after') return cellOf(change, 'before', column);
  return change.table.key?.includes(column) && change.before?.length !== 0 ? cellOf(change, 'after', column) : own;
}

/** Returns all the cells of `filledCell`. */
export function imageOf(change: RowChange, side: Side): readonly Cell[] {
  const { op, table, before, after } = change;
  if (op !== 'update') return (op === 'insert' ? after : before) ?? [];
  const own = side === 'after' ? after : before;
  return own && !own.includes(undefined) ? own : table.columns.map((_, column) => filledCell(change, side, column));
}

/** Returns the first column whose value after an insert or an update is not known, or -1. */
export function firstUnknownColumn(change: RowChange): number {
  const { length } = change.table.columns;
  for (let column = 0; column < length; column++) {
    const hasJson = change instanceof CellRow && change.sizeOf(change.entryOf('after', column)) > 0;
    if (!hasJson && filledCell(change, 'after', column) === undefined) return column;
  }
  return -1;
}

/** Where the source names no transaction, the id of its last row stands for it. */
export function transactionIdOf(mark: CommitMark): string {
  return mark.origin.transaction ?? changeId(mark);
}

export function rowKeyOf(change: BatchItem, side: Side): string {
  if (change.op === 'commit') return JSON.stringify([transactionIdOf(change)]);
  if (change.op === 'ddl') return JSON.stringify([change.database]);
  const { database, schema, name, key } = change.table;
  const names = schema === undefined ? [database, name] : [database, schema, name];
  if (!key) return JSON.stringify(names);
  return JSON.stringify([...names, key.map((column) => filledCell(change, side, column))]);
}

/** Lists the row keys that a change touches. An update that changes its key has two, and the old one is first. */
export function rowKeysOf(change: BatchItem): readonly string[] {
  const key = rowKeyOf(change, 'after');
  return change.op === 'update' && changesKey(change) ? [rowKeyOf(change, 'before'), key] : [key];
}
