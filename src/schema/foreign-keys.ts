// Keeps each table's foreign keys in step with DDL. MySQL does not log the rows that they delete or update.
import type { TableName } from '../core/change.js';
import type { ForeignKey } from '../core/table-source.js';
import type { AlterTable } from '../sql/ddl/tree.js';
import type { Move } from './effects.js';
import { factsOf, type KnownForeignKey, type Memory, type TableFacts, updateFacts } from './facts.js';
import { idOf, isSameName, isSameTable } from './names.js';
import { indexWhere } from './records.js';

const SERVER_NAME = /_ibfk_(\d+)$/i;
/** These read a foreign key and then forget it. */
const IGNORING_ENGINES = ['myisam', 'aria', 'memory', 'heap', 'archive'];

const withForeignKeys = indexWhere<TableFacts>(({ foreignKeys }) => foreignKeys);

export function isCascading({ onDelete, onUpdate }: ForeignKey): boolean {
  return onDelete !== 'none' || onUpdate !== 'none';
}

export function isSameLink(a: ForeignKey, b: ForeignKey): boolean {
  const columns = (key: ForeignKey): string => JSON.stringify([key.columns, key.parentColumns]).toLowerCase();
  return isSameTable(a.parent, b.parent) && columns(a) === columns(b);
}

/** The table's own foreign keys after the statement. */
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
export function renameParentColumns(memory: Memory, parent: TableName, alter: AlterTable): void {
  if (!alter.alterations.some((clause) => clause.kind === 'change' && clause.name !== clause.to)) return;
  changeKeys(memory, (key) =>
    isSameTable(key.parent, parent) ? { ...key, parentColumns: renamed(key.parentColumns, alter) } : key,
  );
}

/** They follow the parent itself too, and not its name. */
export function renameParents(memory: Memory, moves: readonly Move[]): void {
  const newNames = new Map(moves.map(({ from, to }) => [idOf(from), to]));
  changeKeys(memory, (key) => ({ ...key, parent: newNames.get(idOf(key.parent)) ?? key.parent }));
}

/** A session has turned the checks off, and the stream does not say which changes are that session's. */
export function doubtForeignKeys(memory: Memory): void {
  changeKeys(memory, (key) => ({ ...key, isUncertain: true }));
}

/** Takes in what the source says today. It may be ahead of the stream, so a whole definition from the stream wins. */
export function learnForeignKeys(memory: Memory, table: TableName, present: readonly ForeignKey[]): void {
  const { foreignKeys = [], isWhole } = factsOf(memory, table) ?? {};
  const isPresent = (key: ForeignKey): boolean => present.some((other) => isSameLink(key, other));
  const known = foreignKeys.filter((key) => !key.isUncertain || !isPresent(key));
  const isAhead = (key: ForeignKey): boolean =>
    isWhole === true && !foreignKeys.some((other) => isSameLink(key, other) && !isSameName(other.name, key.name ?? ''));
  const news = present
    .filter((key) => isCascading(key) && !known.some((other) => isSameLink(key, other)))
    .map((key): ForeignKey => (isAhead(key) ? { ...key, isUncertain: true } : key));
  if (news.length > 0) updateFacts(memory, table, { foreignKeys: [...known, ...news] });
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

function changeKeys(memory: Memory, change: (key: KnownForeignKey) => KnownForeignKey): void {
  for (const { table, record } of memory.find(withForeignKeys))
    memory.set(table, { ...record, foreignKeys: record.foreignKeys?.map(change) });
}

export interface Link {
  readonly child: TableName;
  readonly key: KnownForeignKey;
}

/** The cascading foreign keys, by the id of their parent. */
export function linksByParent(memory: Memory): Map<string, Link[]> {
  const links = new Map<string, Link[]>();
  for (const { table: child, record } of memory.find(withForeignKeys)) {
    for (const key of record.foreignKeys?.filter(isCascading) ?? [])
      links.set(idOf(key.parent), [...(links.get(idOf(key.parent)) ?? []), { child, key }]);
  }
  return links;
}

/** Every table that a cascade can reach from these, without themselves. */
export function descendantsOf(links: ReadonlyMap<string, readonly Link[]>, parents: readonly TableName[]): TableName[] {
  const found = new Map(parents.map((table) => [idOf(table), table]));
  const given = found.size;
  for (const id of found.keys()) for (const { child } of links.get(id) ?? []) found.set(idOf(child), child);
  return [...found.values()].slice(given);
}
