// A stored format, like those of documents.ts. It lets `ordering/` go on from a cursor as if it had never stopped.
import type { BinlogPosition } from '../../core/binlog.js';
import type { CommitMark } from '../../core/change.js';

/** What one sink keeps beside its cursor in one partition. */
export type OrderingState = {
  /** With merged partitions every partition has this, and the one with the highest `serial` counts. */
  readonly transactions?: readonly StoredTransactions[];
  /** Rises whenever the sink's cursors move. */
  readonly serial?: number;
  readonly merge?: readonly StoredMerge[];
  /** These say when records were first seen, so that the merge's wait does not begin again in each call. */
  readonly sightings?: readonly Sighting[];
};

/** The partition reached offset `end` no later than `at`, in Unix milliseconds. */
export type Sighting = { readonly end: number; readonly at: number };

export type StoredCounts = Omit<CommitMark, 'op'>;

export type StoredTransactions = {
  readonly shard: string;
  /** The cursor stands after the BEGIN of this transaction. It is interrupted if a new log is read from another point. */
  readonly open?: { readonly id: string | null; readonly isInterrupted?: true };
  readonly highWater?: BinlogPosition;
  readonly counts?: StoredCounts;
};

/** A position and a rank: at one position, a BEGIN comes before rows, and a COMMIT and a heartbeat after them. */
export type MergeKey = BinlogPosition & { readonly rank: number };

/** The binlog began again at some moment between these two events. */
export type BinlogRestart = { readonly before: BinlogPosition; readonly after: BinlogPosition };

/** What the merge knows of a shard over all partitions. */
export type MergedShard = {
  /** Rises each time that the merge steps back, as at a vendor's replay. */
  readonly run: number;
  /** The furthest event that was released since then, and the furthest change that the sink got. */
  readonly released?: MergeKey;
  readonly lastChange?: MergeKey;
  /** The furthest change of which the sink has only got an early copy. */
  readonly earlyChange?: MergeKey;
  /** The latest DDL statements. The vendor may send each to every partition. */
  readonly statements?: readonly string[];
  readonly restarts?: readonly BinlogRestart[];
};

/** At this Kafka offset, a partition steps back to this key. */
export type StepBack = { readonly key: MergeKey; readonly offset: number };

/** How far one partition has come in a shard. */
export type PartitionProgress = {
  /** Its last event other than a heartbeat, and the Kafka offset of that event, unless that was in another log. */
  readonly last?: MergeKey;
  readonly lastOffset?: number;
  /** The highest source time of any such event. A replay brings none that is higher. */
  readonly highestTime?: number;
  /** The fingerprint of that event's first row, which shows when the vendor repeats just that event. */
  readonly lastRow?: string;
  /** Its latest change that was released, unless it has since stepped back to that change or beyond. */
  readonly ownChange?: MergeKey;
  readonly heartbeat?: MergeKey;
  /** The source time of its latest heartbeat, even one without a position or from before a step back. */
  readonly heartbeatTime?: number;
  /** This step back lies ahead, and repeats that event. The next call may need a while to read as far again. */
  readonly stepBack?: StepBack;
};

export type StoredMerge = MergedShard & PartitionProgress & { readonly shard: string };

/**
 * Keeps what holds in any log. What the merge knows holds only if reading goes on just after the last change that was
 * read, and then without its Kafka offsets.
 */
export function orderingForNewLog(ordering: OrderingState | undefined, isExact = false): OrderingState | undefined {
  if (!ordering) return undefined;
  const merge = ordering.merge?.map(({ lastOffset, heartbeat, stepBack, earlyChange, ...shard }) => ({
    ...shard,
    // The new log may lack the replay that was to follow an early copy. The changes which that copy overtook are then late.
    lastChange: earlyChange ?? shard.lastChange,
  }));
  const { serial, transactions } = ordering;
  if (isExact) return { serial, transactions, merge };
  // The new log may have other positions, which would not show that the open transaction comes again.
  return {
    serial,
    transactions: transactions?.map((state) => ({
      ...state,
      open: state.open && { ...state.open, isInterrupted: true },
    })),
  };
}
