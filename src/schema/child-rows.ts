import type { Cell, ColumnType } from '../core/change.js';

/** This holds some values of one row, each under its column's name in lower case. */
export type Values = ReadonlyMap<string, { readonly cell: Cell; readonly type: ColumnType }>;

/**
 * This is a sink's copy of the child table of one foreign key. Where a method takes `parents`, it means the rows that
 * refer to them.
 */
export interface ChildRows {
  /** It holds rows of other tables too. */
  readonly isMerged: boolean;
  /** It has the foreign key's columns. */
  readonly hasColumns: boolean;
  /** The destination has the same foreign key, for this action or for both. */
  cascadesItself(on?: 'onDelete' | 'onUpdate'): boolean;
  /** Tells whether any row refers to a parent that the sink lacks. */
  hasOrphans(): Promise<boolean>;
  refer(parents: readonly Values[]): Promise<boolean>;
  /** Tells whether a row may refer to them by text that only the source's collation finds equal. */
  referLoosely(parents: readonly Values[], hasAllParents: boolean): Promise<boolean>;
  read(parents: readonly Values[], columns: readonly string[]): Promise<Values[]>;
  /** `time` is the source's, in Unix seconds. */
  remove(parents: readonly Values[], time: number): Promise<void>;
  /** Answers false, and changes nothing, if there are such rows and they cannot hold the values. */
  update(parents: readonly Values[], values: Values): Promise<boolean>;
}
