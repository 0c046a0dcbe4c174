// Works out the column clauses of one statement: their effects, and the table's columns afterwards.
import type { Cell } from '../core/change.js';
import type { Alteration, AlterTable, ColumnDefinition, CreateTable } from '../sql/ddl/tree.js';
import { fillOf } from './defaults.js';
import type { AddedColumn, ColumnEffect, Conversion } from './effects.js';
import { type ColumnFacts, INHERITED, type TableFacts } from './facts.js';
import { isSameName, named } from './names.js';
import { isWidening } from './ranges.js';

/** This is what is known of the session that ran a statement. */
export interface SourceSession {
  /** This is the source time. It is missing if the rows got their values over a while, as when a tool copies them. */
  readonly time?: number;
  readonly zoneSeconds?: number;
  readonly sqlMode?: readonly string[];
}

export interface ColumnsOutcome {
  readonly effects: readonly ColumnEffect[];
  readonly toCharset?: string;
  readonly facts: Pick<TableFacts, 'columns' | 'charset'>;
}

type Change = Extract<Alteration, { kind: 'change' }>;

export function createdColumns(create: CreateTable, session: SourceSession): ColumnsOutcome['facts'] {
  const empty: TableFacts = { columns: [], isWhole: true, charset: INHERITED };
  return alterColumns(empty, { ...create, kind: 'alter', droppedConstraints: [] }, session).facts;
}

export function alterColumns(before: TableFacts, alter: AlterTable, session: SourceSession): ColumnsOutcome {
  const charset = alter.charset ?? alter.convertsTo ?? before.charset;
  const clauses = alter.alterations.filter((clause) => !isIdle(before, clause, alter.alterations));
  const factsFor = (column: ColumnDefinition, old?: ColumnFacts): ColumnFacts => ({
    name: column.name,
    dataType: isUnsure(column, session) ? undefined : settled(column, session).dataType,
    charset: column.dataType.type === 'text' ? (alter.convertsTo ?? column.charset ?? charset) : undefined,
    formula: column.formula,
    isUnique: old?.isUnique,
  });

  const effects: ColumnEffect[] = [];
  const touched = new Set(clauses.map((clause) => nameOf(clause).toLowerCase()));
  const kept = before.columns.filter(({ name }) => !touched.has(name.toLowerCase()));
  const columns = alter.convertsTo ? kept.map((column) => recoded(column, alter.convertsTo)) : kept;
  for (const clause of clauses) {
    if (clause.kind === 'drop') {
      effects.push({ kind: 'dropped', name: clause.name });
    } else if (clause.kind === 'add') {
      effects.push(addition(clause.column, clause.ifMissing, session));
      // The column may have existed already, with another declaration.
      if (before.isWhole || !clause.ifMissing) columns.push(factsFor(clause.column));
    } else {
      const { name, to, column, ifExists } = clause;
      const old = named(before.columns, name);
      const now = column ? factsFor(column, old) : old && recoded({ ...old, name: to }, alter.convertsTo);
      const conversion = column && now && conversionOf(old, now, column, session);
      effects.push({ kind: 'changed', name, to, conversion, ifExists });
      if (now) columns.push(now);
    }
  }

  const changes = clauses.filter((clause) => clause.kind === 'change');
  const unique = new Set(alter.uniqueColumns.map((name) => name.toLowerCase()));
  return {
    effects: withRecomputed(effects, before, columns, changes),
    toCharset: isStrict(session) ? undefined : alter.convertsTo,
    facts: {
      charset,
      columns: columns.map((column) => ({
        ...column,
        // After a rename, the same words may stand for other columns.
        formula: changes.some((change) => isRenaming(change) && reads(column, change.name)) ? [] : column.formula,
        isUnique: unique.has(column.name.toLowerCase()) || column.isUnique || undefined,
      })),
    },
  };
}

function nameOf(clause: Alteration): string {
  return clause.kind === 'add' ? clause.column.name : clause.name;
}

function isRenaming({ name, to }: Change): boolean {
  return !isSameName(name, to);
}

/** Tells whether a clause with IF EXISTS or IF NOT EXISTS is known to do nothing. */
function isIdle(before: TableFacts, clause: Alteration, all: readonly Alteration[]): boolean {
  const isThere = named(before.columns, nameOf(clause)) !== undefined;
  if (clause.kind === 'change') return clause.ifExists === true && before.isWhole === true && !isThere;
  const isDropped = (): boolean => all.some((other) => other.kind === 'drop' && isSameName(other.name, nameOf(clause)));
  return clause.kind === 'add' && clause.ifMissing === true && isThere && !isDropped();
}

function isStrict({ sqlMode = [] }: SourceSession): boolean {
  return sqlMode.includes('STRICT_TRANS_TABLES') || sqlMode.includes('STRICT_ALL_TABLES');
}

function isUnsure({ isReal }: ColumnDefinition, { sqlMode }: SourceSession): boolean {
  return isReal === true && sqlMode === undefined;
}

/** Returns the definition as the session's SQL mode reads it. */
function settled(column: ColumnDefinition, { sqlMode = [] }: SourceSession): ColumnDefinition {
  const isFloat = column.isReal && sqlMode.includes('REAL_AS_FLOAT');
  return isFloat ? { ...column, dataType: { ...column.dataType, name: 'float', type: 'float' } } : column;
}

/** CONVERT TO also makes a TEXT column as much larger as its characters need. */
function recoded(column: ColumnFacts, charset: string | undefined): ColumnFacts {
  const { dataType } = column;
  if (charset === undefined || dataType?.type !== 'text') return column;
  return {
    ...column,
    charset,
    dataType: dataType.name.endsWith('text') ? { ...dataType, name: 'longtext' } : dataType,
  };
}

function addition(written: ColumnDefinition, ifMissing: boolean | undefined, session: SourceSession): AddedColumn {
  const column = settled(written, session);
  const { time, zoneSeconds, sqlMode } = session;
  let fill: Cell = fillOf(column, time, zoneSeconds);
  if (isUnsure(column, session) && typeof fill === 'number' && Math.fround(fill) !== fill) fill = undefined;
  if (fill === '' && sqlMode?.includes('EMPTY_STRING_IS_NULL')) fill = undefined;
  const needsZone = fill === undefined && zoneSeconds === undefined && /time/.test(column.dataType.type);
  return {
    kind: 'added',
    name: column.name,
    dataType: column.dataType,
    fill,
    needsZone: needsZone && fillOf(column, time, 0) !== undefined,
    ifMissing,
  };
}

function conversionOf(
  old: ColumnFacts | undefined,
  now: ColumnFacts,
  written: ColumnDefinition,
  session: SourceSession,
): Conversion {
  const column = settled(written, session);
  const { dataType: to, isNotNull, isNull, isCounter, formula } = column;
  const isRecoded = now.charset !== undefined && (now.charset !== old?.charset || now.charset === 'default');
  const isSameFormula = JSON.stringify(old?.formula) === JSON.stringify(formula) && isAlike(old, now);
  const mayPad = session.sqlMode?.includes('PAD_CHAR_TO_FULL_LENGTH') && (old?.dataType?.name ?? 'char') === 'char';
  return {
    from: old?.dataType,
    to,
    // Without explicit_defaults_for_timestamp, a TIMESTAMP is NOT NULL unless it says otherwise.
    allowsNull: isNotNull || isCounter ? false : to.type === 'timestamp' && !isNull ? undefined : true,
    isCounter,
    isRecomputed:
      (formula !== undefined && !(isSameFormula && old?.dataType && isWidening(old.dataType, to))) ||
      isUnsure(column, session) ||
      (mayPad && to.name !== 'char' && /text|binary/.test(to.type)),
    fromCharset: old?.charset,
    toCharset: isRecoded && !isStrict(session) ? now.charset : undefined,
    isStrict: isStrict(session),
    default: column.default?.kind === 'now' ? null : fillOf(column, undefined, session.zoneSeconds),
  };
}

/** Tells whether an expression sees the same in the column as before, given that its values are the same. */
function isAlike(old: ColumnFacts | undefined, now: ColumnFacts): boolean {
  const look = ({ dataType, charset }: ColumnFacts): string => {
    const { name, type = '', size, scale, isZerofill, labels } = dataType ?? {};
    const hasFixedWidth = isZerofill || name === 'binary' || /time|bit/.test(type);
    return JSON.stringify([type.replace('bigint', 'integer'), scale, hasFixedWidth && size, labels, charset]);
  };
  return old?.dataType !== undefined && look(old) === look(now);
}

function reads({ formula }: ColumnFacts, name: string): boolean {
  return formula !== undefined && (formula.length === 0 || formula.includes(name.toLowerCase()));
}

/** Adds the generated columns that read a column whose type or charset has changed. */
function withRecomputed(
  effects: readonly ColumnEffect[],
  before: TableFacts,
  after: readonly ColumnFacts[],
  changes: readonly Change[],
): readonly ColumnEffect[] {
  const generated = after.filter(({ formula }) => formula && before.columns.length > 0);
  if (generated.length === 0) return effects;
  const oldNameOf = (name: string): string => changes.find(({ to }) => isSameName(to, name))?.name ?? name;
  const retyped = after.flatMap((now) => {
    const old = named(before.columns, oldNameOf(now.name));
    const isChanged = old ? !isAlike(old, now) : changes.some(({ to }) => isSameName(to, now.name));
    return isChanged ? [oldNameOf(now.name)] : [];
  });

  let all = effects;
  for (const column of generated) {
    const { name: to, dataType } = column;
    const isNew = effects.some((effect) => effect.kind === 'added' && isSameName(effect.name, to));
    if (isNew || !dataType || !retyped.some((name) => reads(column, name))) continue;
    const conversion = { to: dataType, allowsNull: true, isRecomputed: true };
    all = [
      ...all.filter((effect) => effect.kind !== 'changed' || !isSameName(effect.to, to)),
      { kind: 'changed', name: oldNameOf(to), to, conversion },
    ];
  }
  return all;
}
