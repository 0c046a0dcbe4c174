// The stored formats. Users' stores hold them, so a change needs a new FORMAT and a migration.
import { type Clock, withTimeout } from '../../core/clock.js';
import { type ErrorCode, type Problem, RelayError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Start } from '../../core/start.js';
import type { Store } from '../../core/store.js';
import type { Cursor } from '../position/cursor.js';
import type { Position } from '../position/locate.js';
import type { PinnedStart } from '../position/start.js';
import type { Alert } from '../relay.js';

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

/** What an operator has asked for. A skip names the place that they saw, and lapses if the cursor has left it. */
export type Move =
  | { readonly seek: Start }
  | {
      /** `nothing` only accepts the tables that the sink has halted on. */
      readonly skip: 'change' | 'message' | 'nothing';
      readonly offset: number;
      readonly index: number;
      /** In another epoch, the offset is another place. */
      readonly epoch?: number;
      /** What the sink had halted with, when a call took the request up. */
      readonly cause?: ErrorCode;
    };

export type SinkState = {
  /** Missing until a sink's own `start` has been looked up. */
  readonly position?: Position;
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
  /** The destination asked to be left alone until then, in Unix milliseconds. */
  readonly retryAt?: number;
  /** When its `rate` allows the next write. */
  readonly readyAt?: number;
  /** The latest messages that a skip has saved. */
  readonly skipped?: readonly SkippedMessage[];
  /** It has left the configuration. Its position is kept in case it returns. */
  readonly retired?: true;
};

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

export type PartitionDocument = {
  readonly format: number;
  readonly lease?: { readonly owner: string; readonly until: number };
  readonly lastCall?: { readonly owner: string; readonly endedAt: number };
  readonly sinks: Readonly<Record<string, SinkState>>;
  /** The log as the last call saw it. */
  readonly log?: LogFacts;
  // The rest is written without the lease, and cleared by the next call to take it.
  /** A call has found the lease taken, so whoever has it must look at the log once more. */
  readonly isWoken?: true;
  /** The call that is waiting for the lease. */
  readonly waiter?: string;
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
export class Slot<Document extends { readonly format: number }> {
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

export function relaySlot(home: StateHome): Slot<RelayDocument> {
  return new Slot(home, `relay#${home.name}`, ({ topics }) => isObject(topics));
}

export function healthSlot(home: StateHome): Slot<HealthDocument> {
  return new Slot(home, `health#${home.name}`, ({ alerts }) => Array.isArray(alerts));
}

export function partitionSlot(home: StateHome, partition: number): Slot<PartitionDocument> {
  return new Slot(
    home,
    `partition#${home.name}#${home.topic}#${partition}`,
    ({ sinks }) => isObject(sinks) && Object.values(sinks).every(isWholeSinkState),
  );
}

export function skippedSlot(
  home: StateHome,
  partition: number,
  message: SkippedMessage,
  part: number,
): Slot<SkippedDocument> {
  const key = `skipped#${home.name}#${home.topic}#${partition}#${message.offset}#${message.checksum}#${part}`;
  return new Slot(home, key, ({ text }) => typeof text === 'string');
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
