import type { BinlogPosition } from '../../core/binlog.js';
import { type Change, type EventSource, withImages } from '../../core/change.js';
import type { MergedShard, MergeKey, StepBack } from '../checkpoint/ordering-state.js';
import type { DecodedRecord } from '../reading/decoded-records.js';

/**
 * One change or control event of the stream, on its way to one sink. Events that the sink does not want are passed on too,
 * since they tell where transactions end and how far a partition has come.
 */
export interface StreamEvent {
  /** A statement inside a transaction, such as SAVEPOINT, counts as a `row`. */
  readonly kind: 'begin' | 'row' | 'ddl' | 'end' | 'heartbeat';
  readonly partition: number;
  readonly shard: string;
  readonly record: DecodedRecord;
  /** How many changes of its message come before it. */
  readonly index: number;
  readonly source: EventSource;
  /** It is missing if the source gives none. */
  readonly binlog: BinlogPosition | undefined;
  /** The highest Kafka timestamp of its partition up to here, in Unix milliseconds. */
  readonly appendedAt: number;
  /** When the relay first knew that the partition reaches this far, in Unix milliseconds. */
  readonly seenAt: number;
  /** What the sink gets, if anything. */
  change: Change | undefined;
  /** The merge sets the next six. This is what it knew of the shard once it had released the event. */
  merged: MergedShard | undefined;
  /** It is a copy from another partition, or came too late to begin or end a transaction. */
  isIgnored: boolean;
  /** The vendor repeats it later. This copy may be out of order, and its transaction may lack a part. */
  isBeforeRepeat: boolean;
  /** Where that repeat begins, if it has been read. */
  stepBack: StepBack | undefined;
  /** Its partition's `ownChange` once it had been released. */
  ownChange: MergeKey | undefined;
  /** It is a repeat, and these later changes of other partitions were released before it. They must come again too. */
  overtakenBy: readonly { readonly partition: number; readonly key: MergeKey }[] | undefined;
}

export function flaggedOutOfOrder(change: Change): Change {
  return { ...(change.op === 'ddl' ? change : withImages(change)), origin: { ...change.origin, outOfOrder: true } };
}

/** The change as the source made it. `event.change` may be filtered out or reshaped. */
export function sourceChangeOf({ kind, record, index }: StreamEvent): Change | undefined {
  return kind === 'row' || kind === 'ddl' ? record.message?.changes[index] : undefined;
}
