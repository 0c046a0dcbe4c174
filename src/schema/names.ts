import type { TableName } from '../core/change.js';

export function idOf({ database, name }: TableName): string {
  return JSON.stringify([database, name]);
}

export function isSameTable(a: TableName, b: TableName): boolean {
  return a.database === b.database && a.name === b.name;
}

export function distinct(tables: readonly TableName[]): TableName[] {
  return [...new Map(tables.map((table) => [idOf(table), table])).values()];
}

export function inLowerCase({ database, name }: TableName): TableName {
  return { database: database.toLowerCase(), name: name.toLowerCase() };
}

/** MySQL ignores letter case in the names of columns and constraints. */
export function isSameName(a: string | undefined, b: string): boolean {
  return a === b || a?.toLowerCase() === b.toLowerCase();
}

export function named<T extends { readonly name: string }>(items: readonly T[], name: string): T | undefined {
  return items.find((item) => isSameName(item.name, name));
}

export function label({ database, schema, name }: { database?: string; schema?: string; name: string }): string {
  return `${database ?? schema}.${name}`;
}
