import type { Column, Table } from '../../../core/change.js';
import { isSameName } from '../../../schema/names.js';
import { knownOf } from '../../../schema/shape.js';
import { Unproven } from '../../../schema/states.js';
import type { Catalog } from '../stored/catalog.js';
import type { Entry } from '../stored/entries.js';
import { findColumn, noAlterations, type Target, type TargetColumn } from '../target/dialect.js';
import { isSized, keyTypes, longestIn } from '../target/layout.js';
import type { RowContext } from './drift.js';

function isSameSet(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((name) => b.some((other) => isSameName(other, name)));
}

/** Rows show the source's key. When it changes, a table that we made gets the new one. Returns its column names. */
export async function followKey(
  catalog: Catalog,
  table: Table,
  key: readonly number[],
  entry: Entry,
  { isReplay, isRebuilt, allowsOlderShapes }: RowContext,
): Promise<readonly string[]> {
  const { dialect, settings } = catalog;
  const sources = key.map((index) => table.columns[index] as Column);
  const names = sources.map(({ name }) => name);
  const target = (await catalog.target(entry.target)) as Target;
  const { primaryKey } = target;
  // DDL that drops a key column takes our key along, even if it adds a column of the same name.
  const hasLostKey = entry.origin === 'created' && !primaryKey && names.length > 0;
  if (!entry.key || (isSameSet(entry.key, names) && !hasLostKey)) return names;
  const columns = sources.map(({ name }) => findColumn(dialect, target, name) as TargetColumn);
  const addKey = columns.map(({ name }) => name);
  if (isSameSet(primaryKey?.columns ?? [], addKey)) return names;

  // Rows that the newer key tells apart may share the older one.
  if (isReplay && !isRebuilt && entry.hasKeyChanged && (await catalog.hasRow(target))) {
    throw new Unproven([entry.source], 'its changes are being repeated from before its key was changed', {
      remedy: 'Seek to where the repeat ends.',
    });
  }
  const isOurs = entry.origin === 'created' && (await catalog.mergedWith(entry.source)).length === 0;
  if (!isOurs || allowsOlderShapes || settings.deletes !== 'hard') return names;

  const parts = [];
  for (const [i, sent] of sources.entries())
    parts.push({ column: knownOf(sent), length: await longestIn(catalog, target, columns[i] as TargetColumn) });
  const types = keyTypes(dialect, undefined, parts);
  const alterations = { ...noAlterations(), dropKey: primaryKey?.name, addKey };
  for (const { name, type: kind } of table.columns) {
    const old = findColumn(dialect, target, name) as TargetColumn;
    const inKey = types[addKey.indexOf(old.name)];
    if (inKey ? !isSized(kind) : !primaryKey?.columns.includes(old.name)) continue;
    alterations.retype.push({ old, name: old.name, type: inKey ?? old.type, allowsNull: !inKey, isDefaultKept: true });
  }
  // In an accepted table, the new key may be NULL or repeated. Rows are then matched without an index.
  if (catalog.states.isAccepted(table) && (await catalog.hasRow(target))) alterations.addKey = [];
  await catalog.alter(target, alterations);
  return names;
}
