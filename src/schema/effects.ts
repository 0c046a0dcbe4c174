// An effect is what a statement means for a sink that keeps rows. A statement that changes no row has no effects.
import type { Cell, TableName } from '../core/change.js';
import type { DataType } from '../sql/ddl/tree.js';

/** This is a column's new declaration. `judge` says which stored values it leaves as they are. */
export interface Conversion {
  /** This is the old declaration, where the stream has told it. */
  readonly from?: DataType;
  readonly to: DataType;
  /** This is undefined if it depends on a setting of the source. */
  readonly allowsNull: boolean | undefined;
  /** AUTO_INCREMENT numbers the rows that hold 0 or NULL. */
  readonly isCounter?: boolean;
  /** The server works the values out anew, in a way that the statement does not tell. */
  readonly isRecomputed?: boolean;
  /** This is the charset that the text was in. */
  readonly fromCharset?: string;
  /** This is the charset that the text moves to, if it moves and the source may have let that lose something. */
  readonly toCharset?: string;
  /** The source was in strict mode, in which it refuses to cut a value. It still rounds. */
  readonly isStrict?: boolean;
  readonly default?: Cell;
}

export interface AddedColumn {
  readonly kind: 'added';
  readonly name: string;
  readonly dataType: DataType;
  /** The rows that existed got this value. It is undefined if the statement does not tell. */
  readonly fill: Cell;
  /** The value would be known if the source's time zone were. */
  readonly needsZone?: boolean;
  readonly ifMissing?: boolean;
}

export interface ChangedColumn {
  readonly kind: 'changed';
  readonly name: string;
  readonly to: string;
  readonly conversion?: Conversion;
  readonly ifExists?: boolean;
  /** A sink's filter, mask or computed column reads it, so the sink does not hold the values that matter. */
  readonly isRead?: boolean;
}

/** Drops and changes name the columns as they were before the statement. */
export type ColumnEffect = AddedColumn | ChangedColumn | { readonly kind: 'dropped'; readonly name: string };

export interface Altered {
  readonly kind: 'altered';
  readonly table: TableName;
  readonly columns: readonly ColumnEffect[];
  /** These are the columns of a new primary key, in which the source has replaced any NULL. */
  readonly key: readonly string[];
  /** All text moves to this charset, and the source may have let that lose something. */
  readonly toCharset?: string;
  /** The statement is for one of the physical tables behind this logical one. */
  readonly isShard?: boolean;
}

export interface Move {
  readonly from: TableName;
  readonly to: TableName;
}

export type TableEffect =
  | Altered
  | { readonly kind: 'created' | 'truncated' | 'dropped'; readonly table: TableName; readonly isShard?: boolean }
  /** The tables move all at once, so they may swap names. */
  | { readonly kind: 'renamed'; readonly moves: readonly Move[]; readonly isShard?: boolean }
  /** The table now has the columns and rows of `by`, which the sink has staged. */
  | { readonly kind: 'replaced'; readonly table: TableName; readonly by: TableName }
  | {
      readonly kind: 'unproven';
      readonly table: TableName;
      readonly reason: string;
      /** A sink that has none of the table's rows is still right. */
      readonly onlyRemoves?: boolean;
      /** The table is gone, perhaps by mistake, and the sink's copy may be the last one. */
      readonly isLastCopy?: true;
    };

export function tablesOf(effect: TableEffect): TableName[] {
  return effect.kind === 'renamed' ? effect.moves.flatMap(({ from, to }) => [from, to]) : [effect.table];
}

/** This is what the code in this folder must know of the sink that it works for. */
export interface SinkTables {
  selects(table: TableName): boolean;
  /** The sink gets this table's rows and keeps them aside, since it may be about to replace a selected one. */
  stages(table: TableName): boolean;
  /** The sink has a copy of the table, though perhaps an empty one. */
  holds(table: TableName): Promise<boolean>;
  /** Returns the tables that the sink has, as from a dump, though it was never given a row of them. Not all are selected. */
  unseen(database?: string): Promise<TableName[]>;
}

/** Tells whether the sink is given the table's rows. */
export function selectsOrStages(sink: Pick<SinkTables, 'selects' | 'stages'>, table: TableName): boolean {
  return sink.selects(table) || sink.stages(table);
}

/** This is what the user has said of the source, for statements that come without their settings. */
export interface SourceHints {
  readonly zoneSeconds?: number;
  readonly foldsTableNames?: boolean;
}
