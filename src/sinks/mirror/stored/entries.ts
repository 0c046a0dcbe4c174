import type { TableName } from '../../../core/change.js';
import type { KnownColumn, Shape, ShapedBy } from '../../../schema/shape.js';
import type { TargetName } from '../target/dialect.js';

/** A change of one column that this table has made, and that merged tables or other shards may not have made yet. */
export type PendingChange = {
  readonly column: string;
  /** `drop`, or a hash of the column's new declaration. */
  readonly id: string;
  /** The shards that have sent it. */
  readonly shards: readonly string[];
  readonly awaitsShards?: true;
  /** The column as it was before the first shard changed its type. */
  readonly was?: KnownColumn;
  /** The target has values that the new type would alter. They may belong to a table that has not changed yet. */
  readonly isUnchecked?: true;
  /** The column has been dropped from the target. */
  readonly isDone?: true;
};

/** What the mirror knows of its copy of one source table. It is a stored format. */
export type Entry = Shape & {
  readonly source: TableName;
  readonly target: TargetName;
  /** `expected`: the table has had no row yet. `creating`: we were about to create it. */
  readonly origin: 'created' | 'found' | 'expected' | 'creating';
  /** Until a row has been seen, `columns` holds only those that DDL has added. */
  readonly isComplete: boolean;
  readonly partitions: readonly number[];
  /** The source time of the last key change that was applied. */
  readonly rekeyedAt?: number;
  /** The columns of the key, as the last row had it; empty for none. */
  readonly key?: readonly string[];
  readonly hasKeyChanged?: boolean;
  /** The source time at which a rename gave it this name. */
  readonly renamedAt?: number;
  /** How we choose its columns' types. By default they are the widest of each kind. */
  readonly layout?: 'exact' | 'tight';
  /** Columns that the source no longer has, and that were kept when the table was accepted. */
  readonly leftovers?: readonly string[];
  readonly pending?: readonly PendingChange[];

  /** It was emptied while it was accepted, so its columns are known only from its next row. */
  readonly isUnsettled?: true;

  readonly shapedBy?: ShapedBy;
  /** The settings by which its rows may be other than the source's. */
  readonly madeWith?: Readonly<Partial<Record<'key' | 'zeroDates' | 'nulCharacters', string>>>;
  /** It may hold rows that the source has deleted, since `deletes` was this. */
  readonly keptDeleted?: 'soft' | 'ignore';
  /** Changes of the table have passed without reaching this target. */
  readonly wasLeftOut?: true;
  /** Where an earlier `into` put it. */
  readonly formerTargets?: readonly Pick<Entry, 'target' | 'origin'>[];

  /** Stands for it in the list of who owns each row of a merged table. */
  readonly owner?: string;
  /** The target was empty when it began, so every row that is not on that list is its own. */
  readonly isFounder?: true;
  /** It was mirrored before the guards existed, so they warn and do not stop it. */
  readonly isExcused?: true;
  readonly warnings?: readonly string[];
};

export function blankEntry({ database, name }: TableName, target: TargetName, origin: Entry['origin']): Entry {
  return { source: { database, name }, target, origin, columns: [], isComplete: false, partitions: [] };
}
