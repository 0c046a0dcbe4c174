// Finds which row a change concerns, and what the row held before and after it.

import { type Cell, type CommitMark, cellOf, changeId, changesKey, type RowChange, type Side } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';

/**
 * Returns one image, with its gaps filled from the other. An update leaves out of `after` only what it did not change,
 * and a key column that is not in `before` has not changed. A cell that is still unknown stays `undefined`.
 */
export function imageOf({ op, table, before, after }: RowChange, side: Side): readonly Cell[] {
  if (op !== 'update') return (op === 'insert' ? after : before) ?? [];
  const [own, other] = side === 'after' ? [after, before] : [before, after];
  if (own && !own.includes(undefined)) return own;
  return table.columns.map((_, column) =>
    own?.[column] === undefined && (side === 'after' || table.key?.includes(column)) ? other?.[column] : own?.[column],
  );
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
  const cells = key.map((column) => cellOf(change, side, column));
  const image = cells.includes(undefined) ? imageOf(change, side) : undefined;
  return JSON.stringify([...names, image ? key.map((column) => image[column]) : cells]);
}

/** Lists the row keys that a change touches. An update that changes its key has two, and the old one is first. */
export function rowKeysOf(change: BatchItem): readonly string[] {
  const key = rowKeyOf(change, 'after');
  return change.op === 'update' && changesKey(change) ? [rowKeyOf(change, 'before'), key] : [key];
}
