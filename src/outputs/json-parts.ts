import type { Cell, Table } from '../core/change.js';

export interface Label {
  readonly id: string;
  readonly sequence: string;
}

export type Value = NonNullable<Cell>;

export const quote: (value: unknown) => string = JSON.stringify;

export function remember<Key, T>(known: { set(key: Key, value: T): unknown }, key: Key, value: T): T {
  known.set(key, value);
  return value;
}

/** Caches the result of `compute` for each version of a table. */
export function perTable<T>(compute: (table: Table) => T): (table: Table) => T {
  const known = new WeakMap<Table, T>();
  let lastTable: Table | undefined;
  let value: T;
  return (table) => {
    // Neighbouring rows are mostly of one table.
    if (table === lastTable) return value;
    value = known.get(table) ?? remember(known, table, compute(table));
    lastTable = table;
    return value;
  };
}
