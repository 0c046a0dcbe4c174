import type { KafkaRecord } from '../../core/broker.js';
import type { BatchItem } from '../../core/sink.js';
import type { Progress } from '../checkpoint/documents.js';
import type { TransactionRules } from '../ordering/transactions.js';
import type { ChangeOffset, ShardOffset } from '../position/cursor.js';
import type { BufferHalt, SinkBuffer } from './buffer.js';
import type { Selector } from './selector.js';

export interface QueueSettings extends TransactionRules {
  readonly epoch: number;
}

/** Why changes that have been read cannot be written yet. */
export interface Holdup {
  /** The partitions that may still bring an earlier change. With none, a transaction has not ended. */
  readonly partitions: readonly number[];
  /** From this time on, another fetch may end the wait, even if nothing new has come. */
  readonly dueAt: number | undefined;
}

/** The first items of a queue. */
export interface Front {
  readonly items: readonly BatchItem[];
  /** The counts of items after which the sink has only whole transactions. */
  readonly boundaries: readonly number[];
  /** Says where the first item is in the log. A commit mark is nowhere. */
  readonly first?: { readonly partition: number; readonly at: ChangeOffset; readonly isDdl: boolean };
  /** Each has a place in the source's order, so a merge can have ordered them. */
  readonly isInOrder: boolean;
}

export const EMPTY_FRONT: Front = { items: [], boundaries: [], isInOrder: true };

/** Tells whether the change at this place may be written yet. */
export type Permission = (partition: number, at: ShardOffset) => boolean;

/** Is told of the records that a cursor passes. */
export type OnRecords = (partition: number, records: readonly KafkaRecord[]) => void;

/** Takes a sink's changes from its buffers to where batches are cut, and knows the cursors that follow from a write. */
export interface Queue {
  readonly settings: QueueSettings;
  readonly buffers: readonly SinkBuffer[];
  /** How far the sink has come in each partition, with all that it has accepted. */
  readonly progress: ReadonlyMap<number, Progress>;
  readonly isReading: boolean;
  readonly isAtEnd: boolean;
  readonly hasItems: boolean;
  /** All that the sink has accepted ends with a whole transaction. */
  readonly isAtBoundary: boolean;
  readonly halt: { readonly partition: number; readonly halt: BufferHalt } | undefined;
  readonly holdup: Holdup | undefined;
  /** DDL for the sink is held back, so the source's tables may have other columns than the sink knows. */
  readonly holdsStatement: boolean;
  /** Every logged event so far is held back, even if the sink wants none of them. */
  readonly isBlocked: boolean;
  /** Takes in the `nextChunk` of one of its buffers. */
  take(buffer: SinkBuffer, selector: Selector): void;
  /** Makes ready whatever the buffers' present state allows. */
  order(): void;
  /** Is called when nothing is ready. Answers true if a full buffer was the cause, and it has done something about it. */
  makeRoom(): boolean;
  /** Returns up to `most` items, and stops before one that is not permitted. */
  peek(most: number, permits?: Permission): Front;
  /** How far the sink would have come with the first `count` items. */
  progressAfter(count: number): ReadonlyMap<number, Progress>;
  /** The sink has the first `count` items. The cursors move up to the next, over all that the sink does not want. */
  accept(count: number, onRecords?: OnRecords): void;
  close(): void;
}

/** Other sinks only cut their batches where transactions end, and for that they need remember nothing. */
export function needsOrdering({ isMerged, holdsUntilWhole, commitMarks }: TransactionRules): boolean {
  return isMerged || holdsUntilWhole || commitMarks;
}
