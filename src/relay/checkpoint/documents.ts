// The stored formats. Users' stores hold them, so a change needs a new FORMAT and a migration.

import { type Clock, withTimeout } from '../../core/clock.js';
import { type ErrorCode, type Problem, RelayError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Store } from '../../core/store.js';
import type { ChangeOffset, Cursor } from '../position/cursor.js';
import type { Move } from '../position/moves.js';
import type { PinnedStart, Position } from '../position/position.js';
import type { Alert } from '../relay.js';
import type { OrderingState } from './ordering-state.js';

export const FORMAT = 1;

/** For each topic and partition, where reading began; null for one that appeared after the relay's first call. */
export type RelayDocument = {
  readonly format: number;
  readonly topics: Readonly<Record<string, Readonly<Record<string, PinnedStart | null>>>>;
  /** Of a subscription with several topics: all of them, in the order that numbers them as partitions. */
  readonly members?: readonly string[];
  /** The topics that have replaced one another, in the order of their first use, and the one that has the cursors. */
  readonly succession?: { readonly topics: readonly string[]; readonly current: string };
  /** The sinks that an operator has paused. */
  readonly paused?: readonly string[];
};

/** How far a sink has come in one partition. */
export type Progress = { readonly position: Position; readonly ordering?: OrderingState };

export type SinkState = {
  /** Missing until a sink's own `start` has been looked up. */
  readonly position?: Position;
  readonly ordering?: OrderingState;
  /**
   * A merged sink without cursor rows also keeps here how far it had come in the other partitions. Partitions are saved
   * one by one, and after a crash the sink must go on from one moment in all of them.
   */
  readonly others?: Readonly<Record<string, Progress>>;
  /** Not yet carried out. Until it is, the position stays as it was. */
  readonly move?: Move;
  /** For a sink with a ledger: the token that its row held when last seen, null if it had none, and when that was. */
  readonly token?: string | null;
  readonly tokenSeenAt?: number;
  /** For a sink with a ledger: its `settings`, as the destination last saw them. */
  readonly settings?: string;
  /** The destination that last took changes, and those that did before it. */
  readonly destination?: string;
  readonly formerDestinations?: readonly string[];
  /** The last call came with a former destination. It is kept apart from `problem`, which may be another relay's. */
  readonly refusal?: Problem;
  /** For a sink with masks: where the DDL begins that a seek has passed over, until the masks have read it. */
  readonly unstudied?: Pick<Cursor, 'cluster' | 'offset'>;
  /** Its table patterns that have matched a change. */
  readonly matched?: readonly string[];
  /** Its last call read to the log's end. */
  readonly isCaughtUp?: boolean;
  readonly waiting?: string;
  /** What needs a person but does not stop the sink, as the sink last found it. */
  readonly warnings?: readonly string[];
  /** What ended its last call. */
  readonly problem?: Problem;
  /** The change that the problem is about, if it lies beyond the cursor. */
  readonly haltedAt?: ChangeOffset;
  /** A merged sink stops in every partition at once. The others have this, and `waiting` says where the problem is. */
  readonly stoppedBy?: ErrorCode;
  /** Writes have timed out, so batches have at most this `size`. The last one was cut off after `timeoutMs`. */
  readonly batch?: BatchLimit;
  /** A call could not finish the transaction at the cursor. The next call has tried, or applies it in parts. */
  readonly longTransaction?: 'retried' | 'split';
  /** The destination asked to be left alone until then, in Unix milliseconds. */
  readonly retryAt?: number;
  /** When its `rate` allows the next write. */
  readonly readyAt?: number;
  /** The latest messages that a skip has saved. */
  readonly skipped?: readonly SkippedMessage[];
  /** It has left the configuration. Its position is kept in case it returns. */
  readonly retired?: true;
};

export type BatchLimit = { readonly size: number; readonly timeoutMs: number };

export type LogFacts = {
  readonly cluster: string | null;
  readonly earliest: number;
  readonly end: number;
  /** The source time of the oldest message. */
  readonly oldestTime?: number;
  /** Retention has been seen to remove messages, so the log is as long as it will get. */
  readonly isExpiring?: boolean;
};

/** What belongs to no one partition. */
export type HealthDocument = {
  readonly format: number;
  /** Why the last call reached no partition. */
  readonly problem?: Problem;
  /** The alerts that have been sent and not yet taken back. */
  readonly alerts: readonly Alert[];
};

export type SkippedMessage = { readonly offset: number; readonly checksum: number; readonly parts: number };

/** One part of a skipped message's capture. */
type SkippedDocument = { readonly format: number; readonly text: string };

export type StoredLease = {
  readonly owner: string;
  readonly until: number;
  /** How long it was to last. It shows whether `until` was set by a clock that is far ahead. */
  readonly lengthMs?: number;
  /** Without this, it covers every sink. */
  readonly sinks?: readonly string[];
};

export type LeaseFields = {
  readonly lease?: StoredLease;
  /** A call has found the lease taken, so its holder must look at the log once more. */
  readonly isWoken?: true;
  /** The call that is waiting for the lease. */
  readonly waiter?: string;
};

export type PartitionDocument = LeaseFields & {
  readonly format: number;
  /** The lease of the sinks that need every partition in one call. */
  readonly topic?: LeaseFields;
  readonly lastCall?: { readonly owner: string; readonly endedAt: number };
  readonly sinks: Readonly<Record<string, SinkState>>;
  /** The log as the last call saw it. */
  readonly log?: LogFacts;
  // The rest is written without the lease, and cleared by the next call to take it.
  readonly requests?: readonly { readonly sink: string; readonly move: Move }[];
  /** By sink, the former destination that an operator has let go on. */
  readonly claims?: Readonly<Record<string, string>>;
};

export interface Stored<Document> {
  readonly version: number;
  readonly document: Document;
}

const STORE_TIMEOUT_MS = 4000;

/** One key of the store, with a time limit on each operation. */
export class DocumentKey<Document extends { readonly format: number }> {
  constructor(
    private readonly home: { readonly store: Store; readonly clock: Clock },
    private readonly key: string,
    private readonly isWhole: (document: Document) => boolean,
  ) {}

  async read(mostMs = STORE_TIMEOUT_MS): Promise<Stored<Document> | undefined> {
    const { store, clock } = this.home;
    const stored = await withTimeout(clock, Math.min(mostMs, STORE_TIMEOUT_MS), (signal) =>
      store.read(this.key, signal),
    );
    if (!stored) return undefined;
    const document = stored.value as unknown as Document | null;
    if (document?.format === FORMAT && this.isWhole(document)) return { version: stored.version, document };
    const isNewer = Number(document?.format) > FORMAT;
    throw new RelayError('STATE_UNREADABLE', {
      message: isNewer
        ? `The state "${this.key}" has format ${document?.format}, which is newer than this dts-relay.`
        : `The state "${this.key}" is damaged, or was not written by dts-relay.`,
      nextStep: isNewer
        ? 'Upgrade dts-relay. The state has not been changed.'
        : 'Restore it from a backup, or give the relay a new name and a start.',
    });
  }

  swap(version: number | undefined, document: Document, mostMs = STORE_TIMEOUT_MS): Promise<boolean> {
    const { store, clock } = this.home;
    return withTimeout(clock, Math.min(mostMs, STORE_TIMEOUT_MS), (signal) =>
      store.swap(this.key, version, document as Json, signal),
    );
  }
}

export interface StateHome {
  readonly name: string;
  readonly topic: string;
  readonly store: Store;
  readonly clock: Clock;
}

export function relayDocument(home: StateHome): DocumentKey<RelayDocument> {
  return new DocumentKey(home, `relay#${home.name}`, ({ topics }) => isObject(topics));
}

export function healthDocument(home: StateHome): DocumentKey<HealthDocument> {
  return new DocumentKey(home, `health#${home.name}`, ({ alerts }) => Array.isArray(alerts));
}

export function partitionDocument(home: StateHome, partition: number): DocumentKey<PartitionDocument> {
  return new DocumentKey(
    home,
    `partition#${home.name}#${home.topic}#${partition}`,
    ({ sinks }) => isObject(sinks) && Object.values(sinks).every(isWholeSinkState),
  );
}

export function skippedDocument(
  home: StateHome,
  partition: number,
  message: SkippedMessage,
  part: number,
): DocumentKey<SkippedDocument> {
  const key = `skipped#${home.name}#${home.topic}#${partition}#${message.offset}#${message.checksum}#${part}`;
  return new DocumentKey(home, key, ({ text }) => typeof text === 'string');
}

function isWholeSinkState(state: SinkState): boolean {
  if (!isObject(state)) return false;
  if (state.position === undefined) return true;
  const { epoch, cursor, start, since } = state.position ?? {};
  if (!cursor) return Number.isSafeInteger(epoch) && (start !== undefined || since !== undefined);
  return [epoch, cursor.offset, cursor.index].every(Number.isSafeInteger) && Array.isArray(cursor.marks);
}

function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null;
}
