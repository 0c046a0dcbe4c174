// Keeps each table's foreign keys in step with DDL. MySQL does not log the rows that they delete or update.
import type { TableName } from '../core/change.js';
import type { ForeignKey } from '../core/table-source.js';
import type { AlterTable } from '../sql/ddl/tree.js';
import type { Move } from './effects.js';
import { factsOf, type KnownForeignKey, type SchemaRegistry, type TableFacts, updateFacts } from './facts.js';
import { idOf, isSameName, isSameTable } from './names.js';
import { indexWhere } from './records.js';

const SERVER_NAME = /_ibfk_(\d+)$/i;
/** These engines accept a foreign key and then ignore it. */
const IGNORING_ENGINES = ['myisam', 'aria', 'memory', 'heap', 'archive'];

const withForeignKeys = indexWhere<TableFacts>(({ foreignKeys }) => foreignKeys);

export function isCascading({ onDelete, onUpdate }: ForeignKey): boolean {
  return onDelete !== 'none' || onUpdate !== 'none';
}

export function isSameLink(a: ForeignKey, b: ForeignKey): boolean {
  const columns = (key: ForeignKey): string => JSON.stringify([key.columns, key.parentColumns]).toLowerCase();
  return isSameTable(a.parent, b.parent) && columns(a) === columns(b);
}

/** Returns the table's own foreign keys after the statement. */
export function alterForeignKeys(
  before: TableFacts,
  alter: Pick<AlterTable, 'alterations' | 'foreignKeys' | 'droppedConstraints' | 'engine'>,
): readonly KnownForeignKey[] | undefined {
  if (IGNORING_ENGINES.includes(alter.engine ?? before.engine ?? '')) return undefined;
  const old = before.foreignKeys ?? [];
  const kept = alter.droppedConstraints
    .reduce(without, old)
    .map((key) => ({ ...key, columns: renamed(key.columns, alter) }));

  let number = old.reduce((most, key) => Math.max(most, numberOf(key) ?? 0), 0);
  const isCounted = before.isWhole && [...old, ...alter.foreignKeys].every(({ isUncertain }) => !isUncertain);
  const added = alter.foreignKeys.map((key) => (key.name || !isCounted ? key : { ...key, number: ++number }));
  // A statement that is repeated adds nothing new.
  const isRepeated = (key: ForeignKey): boolean => added.some((other) => isSameName(key.name, other.name ?? ''));
  const all = [...kept.filter((key) => !isRepeated(key)), ...added];
  return all.length > 0 ? all : undefined;
}

/** The foreign keys of other tables follow their parent's columns through a rename. */
export function renameParentColumns(registry: SchemaRegistry, parent: TableName, alter: AlterTable): void {
  if (!alter.alterations.some((clause) => clause.kind === 'change' && clause.name !== clause.to)) return;
  changeKeys(registry, (key) =>
    isSameTable(key.parent, parent) ? { ...key, parentColumns: renamed(key.parentColumns, alter) } : key,
  );
}

/** Foreign keys follow their parent table through a rename, and do not stay with its old name. */
export function renameParents(registry: SchemaRegistry, moves: readonly Move[]): void {
  const newNames = new Map(moves.map(({ from, to }) => [idOf(from), to]));
  changeKeys(registry, (key) => ({ ...key, parent: newNames.get(idOf(key.parent)) ?? key.parent }));
}

/** A session has turned the checks off, and the stream does not say which changes are that session's. */
export function doubtForeignKeys(registry: SchemaRegistry): void {
  changeKeys(registry, (key) => ({ ...key, isUncertain: true }));
}

/** Takes in what the source says today. It may be ahead of the stream, so a whole definition from the stream wins. */
export function learnForeignKeys(registry: SchemaRegistry, table: TableName, present: readonly ForeignKey[]): void {
  const { foreignKeys = [], isWhole } = factsOf(registry, table) ?? {};
  const isPresent = (key: ForeignKey): boolean => present.some((other) => isSameLink(key, other));
  const known = foreignKeys.filter((key) => !key.isUncertain || !isPresent(key));
  const isAhead = (key: ForeignKey): boolean =>
    isWhole === true && !foreignKeys.some((other) => isSameLink(key, other) && !isSameName(other.name, key.name ?? ''));
  const news = present
    .filter((key) => isCascading(key) && !known.some((other) => isSameLink(key, other)))
    .map((key): ForeignKey => (isAhead(key) ? { ...key, isUncertain: true } : key));
  if (news.length > 0) updateFacts(registry, table, { foreignKeys: [...known, ...news] });
}

function numberOf({ name = '', number }: KnownForeignKey): number | undefined {
  const digits = SERVER_NAME.exec(name)?.[1];
  return digits === undefined ? number : Number(digits);
}

function without(keys: readonly KnownForeignKey[], name: string): readonly KnownForeignKey[] {
  const number = numberOf({ name } as KnownForeignKey);
  const dropped =
    keys.find((key) => isSameName(key.name, name)) ??
    keys.find((key) => number !== undefined && numberOf(key) === number);
  if (dropped) return keys.filter((key) => key !== dropped);
  // It may be any of those whose name is not known.
  return keys.map((key) => (key.name ? key : { ...key, isUncertain: true }));
}

function renamed(names: readonly string[], { alterations }: Pick<AlterTable, 'alterations'>): string[] {
  const changes = alterations.filter((clause) => clause.kind === 'change');
  return names.map((name) => changes.find((change) => isSameName(change.name, name))?.to ?? name);
}

function changeKeys(registry: SchemaRegistry, change: (key: KnownForeignKey) => KnownForeignKey): void {
  for (const { table, record } of registry.find(withForeignKeys))
    registry.set(table, { ...record, foreignKeys: record.foreignKeys?.map(change) });
}

export interface ForeignKeyLink {
  readonly child: TableName;
  readonly key: KnownForeignKey;
}

/** Returns the cascading foreign keys, by the id of their parent. */
export function linksByParent(registry: SchemaRegistry): Map<string, ForeignKeyLink[]> {
  const links = new Map<string, ForeignKeyLink[]>();
  for (const { table: child, record } of registry.find(withForeignKeys)) {
    for (const key of record.foreignKeys?.filter(isCascading) ?? [])
      links.set(idOf(key.parent), [...(links.get(idOf(key.parent)) ?? []), { child, key }]);
  }
  return links;
}

/** Returns every other table that a cascade can reach from these. */
export function descendantsOf(
  links: ReadonlyMap<string, readonly ForeignKeyLink[]>,
  parents: readonly TableName[],
): TableName[] {
  const found = new Map(parents.map((table) => [idOf(table), table]));
  const given = found.size;
  for (const id of found.keys()) for (const { child } of links.get(id) ?? []) found.set(idOf(child), child);
  return [...found.values()].slice(given);
}
