// Facts are what the stream has told of a table. Sinks store them, so they are a stored format.
import type { TableName } from '../core/change.js';
import type { ForeignKey } from '../core/table-source.js';
import type { AlterTable, DataType } from '../sql/ddl/tree.js';
import type { TableRecords } from './records.js';

export type ColumnFacts = {
  readonly name: string;
  readonly dataType?: DataType;
  readonly charset?: string;
  /** A generated column has the tokens of its expression here. */
  readonly formula?: readonly string[];
  /** It is, or has been, part of a unique key. */
  readonly isUnique?: true;
};

/** `number` is the N in the name `<table>_ibfk_N`, which the server gives a foreign key that has none. */
export type KnownForeignKey = ForeignKey & { readonly number?: number };

/** This is a work table that a schema tool may be filling with the rows of another table. */
export type Copy = {
  readonly of: TableName;
  /** The tool has left its mark in the stream, beyond the table's name. */
  readonly isByTool?: true;
  /** These are the names of the tool's triggers, which keep it up to date. */
  readonly triggers?: readonly string[];
  /** This is the one statement that has changed the copy's columns. */
  readonly alter?: AlterTable;
};

export type TableFacts = {
  readonly columns: readonly ColumnFacts[];
  /** The stream has shown its CREATE TABLE. Otherwise `columns` holds only those that later DDL has named. */
  readonly isWhole?: true;
  readonly charset?: string;
  readonly engine?: string;
  readonly foreignKeys?: readonly KnownForeignKey[];
  /** The sink has been given a row of it. */
  readonly hasRows?: true;
  /** It was created in the stream, or loaded whole, and no change of it is known to be missing. */
  readonly hasAllRows?: true;
  /**
   * This says why the table may have rows that the stream did not show. A sink that has none of its rows halts at the
   * first one.
   */
  readonly doubt?: string;
  /** This says why the operator's action made the sink miss changes of the table. The table is accepted at its next row. */
  readonly gap?: string;
  /** The sink had rows of it before its settings were edited, so it may have more of them than of a table that came later. */
  readonly predatesEdit?: true;
  /** The stream showed a CREATE TABLE IF NOT EXISTS, so it may have had no rows then. */
  readonly mayBeNew?: true;
  /** These are the tables that a write to this view, or a trigger of this table, can change. */
  readonly reaches?: readonly TableName[];
  /** Rows of it were last read from the source at this time, so they may show any change that is not dated later. */
  readonly loadedAt?: number;
  /** This is the id of the last load that ended. */
  readonly lastLoad?: string;
  /** It has gone stale this often with little time between, the last time `at`. Times are in milliseconds. */
  readonly reloads?: { readonly count: number; readonly at: number; readonly lastedMs?: number };
  readonly copy?: Copy;
  /** Its name comes from DDL alone, and its rows may spell it in lower case. */
  readonly isNameUnsure?: true;
  /** DDL spelt the name in this way, and the table's rows spell it in another. */
  readonly typedAs?: TableName;
  /** The table was dropped or renamed at this source time, so the name is free. */
  readonly gone?: { readonly at: number; readonly wasHeld: boolean; readonly coverage?: number };
};

/** The registry holds the facts of every table that the stream has told of. */
export type SchemaRegistry = TableRecords<TableFacts>;

/** Stands for the database's default charset at the time that a table was created. */
export const INHERITED = 'inherited';

export const NO_FACTS: TableFacts = { columns: [] };

/** Returns undefined if no table has the name. */
export function factsOf(registry: SchemaRegistry, table: TableName): TableFacts | undefined {
  const facts = registry.get(table);
  return facts?.gone ? undefined : facts;
}

export function updateFacts(registry: SchemaRegistry, table: TableName, changes: Partial<TableFacts>): void {
  registry.set(table, { ...(factsOf(registry, table) ?? NO_FACTS), ...changes });
}

/** Ranks how much of a table a sink is known to have. A free name has the rank of the table that had it last. */
export function coverageOf(facts: TableFacts | undefined): number {
  return facts?.gone?.coverage ?? (facts?.hasAllRows ? 2 : facts?.predatesEdit ? 1 : 0);
}

export const NOT_SELECTED = "changes of it have passed while the sink's tables left it out";

/** Notes that the sink has missed changes of the table. A table that was never known to be whole loses nothing. */
export function noteGap(registry: SchemaRegistry, table: TableName, reason: string): void {
  if (factsOf(registry, table)?.hasAllRows) updateFacts(registry, table, { hasAllRows: undefined, gap: reason });
}

export function forgetColumnTypes(
  registry: SchemaRegistry,
  table: TableName,
  isMeant: (column: string) => boolean,
): void {
  const columns = factsOf(registry, table)?.columns.map((column) =>
    isMeant(column.name) ? { ...column, dataType: undefined } : column,
  );
  if (columns) updateFacts(registry, table, { columns });
}

/** Forgets the columns of a table that may have changed in any way. Its foreign keys are kept, and marked as uncertain. */
export function forgetDefinition(registry: SchemaRegistry, table: TableName): void {
  const facts = factsOf(registry, table);
  if (!facts) return;
  const foreignKeys = facts.foreignKeys?.map((key): KnownForeignKey => ({ ...key, isUncertain: true }));
  registry.set(table, { ...facts, columns: [], isWhole: undefined, charset: undefined, copy: undefined, foreignKeys });
}
