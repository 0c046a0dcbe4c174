import type { DdlChange, TableName } from '../core/change.js';
import { isSameTable } from './names.js';
import { readStatement } from './readings.js';

/** This is a way in which a statement lets values appear under another name. */
export type Renaming =
  /** `table` is the name that it had before the statement. */
  | { readonly kind: 'column'; readonly table: TableName; readonly from: string; readonly to: string }
  | { readonly kind: 'table'; readonly from: TableName; readonly to: TableName }
  /** `to` is created LIKE `from`, or from a SELECT that names it, or exchanges a partition with it. */
  | { readonly kind: 'copy'; readonly from: TableName; readonly to: TableName };

/**
 * Returns the columns first, which are renamed all at once, and then the tables, one after another. Returns undefined
 * if the statement cannot be read.
 */
export function renamingsOf(change: DdlChange): readonly Renaming[] | undefined {
  const ddl = readStatement(change);
  const copies = (sources: readonly TableName[], to: TableName): Renaming[] =>
    sources.flatMap((from) => (isSameTable(from, to) ? [] : [{ kind: 'copy', from, to }]));
  if (ddl.kind === 'opaque') {
    const { rows, tables } = ddl;
    if (rows === 'unknown' || !tables) return undefined;
    return tables.length === 2 ? tables.flatMap((to) => copies(tables, to)) : [];
  }
  if (ddl.kind === 'create') return copies(ddl.like ? [ddl.like] : (ddl.selects ?? []), ddl.table);
  if (ddl.kind === 'rename') return ddl.pairs.map(([from, to]) => ({ kind: 'table', from, to }));
  if (ddl.kind !== 'alter') return [];
  const { table, to } = ddl;
  const columns = ddl.alterations.flatMap((item): Renaming[] =>
    item.kind === 'change' && item.name !== item.to ? [{ kind: 'column', table, from: item.name, to: item.to }] : [],
  );
  return to ? [...columns, { kind: 'table', from: table, to }] : columns;
}
