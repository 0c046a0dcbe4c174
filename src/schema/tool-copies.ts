// Where the stream lacks the rows of a schema tool's copy, only the tool's own statements can prove what is in it.
import type { TableName } from '../core/change.js';
import { workTableOf } from '../core/work-tables.js';
import type { AlterTable, CreateTable } from '../sql/ddl/tree.js';
import { type Copy, factsOf, type SchemaRegistry, type TableFacts, updateFacts } from './facts.js';
import { idOf, isSameName, isSameTable, named } from './names.js';
import { type Index, indexWhere } from './records.js';

const GH_OST_COMMENT = /^\s*create\s*\/\* gh-ost \*\//i;
const PT_OSC_TRIGGER = /^pt_osc_/i;

const byCopiedTable: Index<TableFacts> = ({ copy }) => copy && idOf(copy.of);
const withTriggers = indexWhere<TableFacts>(({ copy }) => copy?.triggers);
const workTables = indexWhere<TableFacts>((_, table) => workTableOf(table));

/** Returns what a new table copies, if it begins as a tool's copy does. `like` is the table that it is created LIKE. */
export function copyOf(
  registry: SchemaRegistry,
  table: TableName,
  create: CreateTable,
  like: TableName | undefined,
  sql: string,
): Copy | undefined {
  const work = workTableOf(table);
  if (work?.role !== 'copy' || create.selects) return undefined;
  const isLike = like
    ? isSameTable(like, work.owner)
    : work.tool !== 'gh-ost' && hasSameColumns(create, factsOf(registry, work.owner));
  if (!isLike) return undefined;
  const hasLog = registry.find(workTables).some((other) => !other.record.gone && isLogOf(other.table, table));
  return { of: work.owner, isByTool: hasLog || (work.tool === 'gh-ost' && GH_OST_COMMENT.test(sql)) || undefined };
}

/** gh-ost and DMS keep a log table beside their copy. */
export function noteNewTable(registry: SchemaRegistry, created: TableName): void {
  if (workTableOf(created)?.role !== 'log') return;
  for (const { table } of registry.find(workTables)) if (isLogOf(created, table)) markByTool(registry, table);
}

/** pt-online-schema-change fills its copy with triggers. */
export function noteTrigger(registry: SchemaRegistry, name: string, writes: TableName): void {
  const copy = factsOf(registry, writes)?.copy;
  if (copy && PT_OSC_TRIGGER.test(name) && workTableOf(writes)?.tool === 'pt-online-schema-change')
    updateFacts(registry, writes, { copy: { ...copy, isByTool: true, triggers: [...(copy.triggers ?? []), name] } });
}

/** Without one of its triggers, a copy falls behind. */
export function noteDroppedTrigger(registry: SchemaRegistry, { database, name }: TableName): void {
  for (const { table, record } of registry.find(withTriggers)) {
    const isIts = isSameName(table.database, database) && record.copy?.triggers?.some((own) => isSameName(own, name));
    if (isIts) updateFacts(registry, table, { copy: undefined });
  }
}

/** The copies of a table prove nothing once it has been changed under them. */
export function forgetCopiesOf(registry: SchemaRegistry, owner: TableName): void {
  for (const { table } of registry.find(byCopiedTable, idOf(owner))) updateFacts(registry, table, { copy: undefined });
}

/** The tools copy with INSERT IGNORE, which drops a row that breaks a rule where ALTER TABLE would fail. */
export function copyAfter(before: TableFacts, alter: AlterTable): Copy | undefined {
  const { copy } = before;
  const { alterations, addsRule, uniqueColumns, convertsTo, charset } = alter;
  if (!copy || addsRule || uniqueColumns.length > 0) return undefined;
  if (alterations.length === 0 && !convertsTo && !charset) return copy;
  if (copy.alter) return undefined;

  // Values that a unique key told apart may be equal under another collation, or without one of its columns.
  const mayBeUnique = (name: string): boolean => !before.isWhole || named(before.columns, name)?.isUnique === true;
  const hasUniqueText = before.columns.some(({ isUnique, dataType }) => isUnique && dataType?.type === 'text');
  if (convertsTo && (!before.isWhole || hasUniqueText)) return undefined;
  const mayLoseRows = alterations.some((clause) => {
    if (clause.kind === 'drop') return mayBeUnique(clause.name);
    // The tools match columns by name, so one that is dropped and added again keeps its values.
    if (clause.kind === 'add')
      return alterations.some((other) => other.kind !== 'add' && isSameName(other.name, clause.column.name));
    // They know a rename only by the word CHANGE.
    if (!clause.column) return true;
    const mayBeCollated = before.isWhole || (clause.column.charset ?? charset) !== undefined;
    return mayBeUnique(clause.name) && (clause.column.dataType.type === 'text' ? mayBeCollated : false);
  });
  return mayLoseRows ? undefined : { ...copy, alter };
}

function hasSameColumns({ alterations }: CreateTable, owner: TableFacts | undefined): boolean {
  const columns = alterations.flatMap((clause) => (clause.kind === 'add' ? [clause.column] : []));
  if (owner?.isWhole && owner.columns.length !== columns.length) return false;
  return (owner?.columns ?? []).every(({ name, dataType }) => {
    const { type, scale } = named(columns, name)?.dataType ?? {};
    // SHOW CREATE TABLE gives MariaDB's JSON as text.
    return type !== undefined && (!dataType || (dataType.type === type && dataType.scale === scale) || type === 'text');
  });
}

function isLogOf(log: TableName, copy: TableName): boolean {
  const [a, b] = [workTableOf(log), workTableOf(copy)];
  return a?.role === 'log' && b?.role === 'copy' && a.tool === b.tool && isSameTable(a.owner, b.owner);
}

function markByTool(registry: SchemaRegistry, table: TableName): void {
  const copy = factsOf(registry, table)?.copy;
  if (copy) updateFacts(registry, table, { copy: { ...copy, isByTool: true } });
}
