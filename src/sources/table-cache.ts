import type { Table } from '../core/change.js';
import { grouped, MAX_COLUMNS, MAX_NAME_LENGTH } from '../core/limits.js';
import { Malformed } from './faults.js';

/** No real subscription reaches these limits. They only keep endless new names from filling the memory. */
const MAX_TABLES = 20_000;
const MAX_CACHED_COLUMNS = 1_000_000;

export class TableCache<Key, Shape> extends Map<Key, Shape> {
  private columns = 0;

  remember(key: Key, shape: Shape, table: Table): Shape {
    checkNames(table);
    if (this.size >= MAX_TABLES || this.columns >= MAX_CACHED_COLUMNS) {
      this.clear();
      this.columns = 0;
    }
    this.columns += table.columns.length;
    this.set(key, shape);
    return shape;
  }
}

export function checkColumnCount(count: number): void {
  if (count > MAX_COLUMNS) throw new Malformed(`a table has more than ${grouped(MAX_COLUMNS)} columns`);
}

/** Names are limited because they go into errors, and from there into the state. */
export function checkedName(name: string): string {
  if (name.length > MAX_NAME_LENGTH)
    throw new Malformed(`a name is longer than ${grouped(MAX_NAME_LENGTH)} characters`);
  return name;
}

function checkNames({ database, name, columns }: Table): void {
  checkedName(database);
  checkedName(name);
  // Every output identifies a column by its name, so one of the two values would be lost.
  if (new Set(columns.map((column) => checkedName(column.name))).size < columns.length) {
    throw new Malformed(`two columns of ${database}.${name} have the same name`);
  }
}
