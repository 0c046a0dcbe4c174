import type { Change, Table, TableName } from '../../core/change.js';

/** Holds what a sink's masks have learnt about renamed and copied tables and columns. */
export interface MaskMemory {
  /** Adds what is stored in the state to this memory. */
  load(): Promise<void>;
  /** Tells whether a statement in another partition could change the masks of this change. */
  isUnfamiliar(change: Change): boolean;
  /**
   * `changes` holds one partition's changes, in order. `others` holds those of the other partitions, up to the same time.
   */
  learn(changes: readonly Change[], others?: readonly Change[]): void;
  /** Resolves once all that has been learnt is in the state. */
  save(): Promise<void>;
}

/** Checks a sink's routes and masks against the source's tables. Matches are recorded in the sink's `tables`. */
export interface Inspector {
  noteName(table: TableName): void;
  needsColumns(table: TableName): boolean;
  /** Throws if a mask does not fit the table's key. */
  inspect(table: Table): void;
}
