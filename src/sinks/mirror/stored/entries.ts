import type { TableName } from '../../../core/change.js';
import type { KnownColumn, Shape, ShapedBy } from '../../../schema/shape.js';
import type { TargetName } from '../target/dialect.js';

/** This is a change of one column that this table has made, and that merged tables or other shards may not have made yet. */
export type PendingChange = {
  readonly column: string;
  /** This is `drop`, or a hash of the column's new declaration. */
  readonly id: string;
  /** These are the shards that have sent it. */
  readonly shards: readonly string[];
  readonly awaitsShards?: true;
  /** This is the column as it was before the first shard changed its type. */
  readonly was?: KnownColumn;
  /** The target has values that the new type would alter. They may belong to a table that has not changed yet. */
  readonly isUnchecked?: true;
  /** The column has been dropped from the target. */
  readonly isDone?: true;
};

/** This is what the mirror knows of its copy of one source table. It is a stored format. */
export type Entry = Shape & {
  readonly source: TableName;
  readonly target: TargetName;
  /** `expected` means that the table has had no row yet. `creating` means that the mirror was about to create it. */
  readonly origin: 'created' | 'found' | 'expected' | 'creating';
  /** Until a row has been seen, `columns` holds only those that DDL has added. */
  readonly isComplete: boolean;
  readonly partitions: readonly number[];
  /** This is the source time of the last key change that was applied. */
  readonly rekeyedAt?: number;
  /** These are the columns of the key, as the last row had it. The list is empty if there is no key. */
  readonly key?: readonly string[];
  readonly hasKeyChanged?: boolean;
  /** A load is giving it a new key, which is only a unique index until the load ends. */
  readonly awaitsKey?: true;
  /** It has no primary key, and was loaded by these source columns of a unique index. They serve as its key. */
  readonly readKey?: readonly string[];
  /** The source had unique indexes on these columns when it was last loaded. */
  readonly sourceUniqueKeys?: readonly (readonly string[])[];
  /** A load is under way that will leave some values from before a mask. */
  readonly keepsUnmasked?: true;
  /** A check that only reports has found this. The table is treated as `following` all the same. */
  readonly finding?: string;
  /** The source dropped it at this time, and `drops: keep` has kept the target. */
  readonly droppedAt?: number;
  /** This is the source time at which a rename gave it this name. */
  readonly renamedAt?: number;
  /** This says how the mirror chooses the columns' types. By default they are the widest of each kind. */
  readonly layout?: 'exact' | 'tight';
  /** These are columns that the source no longer has, and that the target has kept. */
  readonly leftovers?: readonly string[];
  readonly pending?: readonly PendingChange[];

  /** It was emptied while it was accepted, so its columns are known only from its next row. */
  readonly isUnsettled?: true;

  readonly shapedBy?: ShapedBy;
  /** These are the settings by which its rows may be other than the source's. */
  readonly madeWith?: Readonly<Partial<Record<'key' | 'zeroDates' | 'nulCharacters', string>>>;
  /** It may hold rows that the source has deleted, since `deletes` was this. */
  readonly keptDeleted?: 'soft' | 'ignore';
  /** Changes of the table have passed without reaching this target. */
  readonly wasLeftOut?: true;
  /** An earlier `into` put the table in these targets. */
  readonly formerTargets?: readonly Pick<Entry, 'target' | 'origin'>[];

  /** This identifies the table in the list of who owns each row of a merged table. */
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
