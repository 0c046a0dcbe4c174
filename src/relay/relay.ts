import type { Broker, KafkaRecord } from '../core/broker.js';
import type { Change, Table, TableName } from '../core/change.js';
import type { Clock } from '../core/clock.js';
import type { Problem } from '../core/errors.js';
import { reasonOf } from '../core/errors.js';
import type { Format } from '../core/format.js';
import type { Logger } from '../core/log.js';
import type { Order } from '../core/plan.js';
import type { Shaping } from '../core/shaping.js';
import type { Sink } from '../core/sink.js';
import type { Start } from '../core/start.js';
import type { Store } from '../core/store.js';
import type { TableSource } from '../core/table-source.js';
import type { TableSelection } from '../transform/table-selection.js';

export interface DeadLetter {
  readonly change: Change;
  readonly epoch: number;
  /** Its key is hashed, so the source cannot be asked for its row. */
  readonly hasMaskedKey?: boolean;
  remove(): Promise<void>;
}

export interface DeadLetters {
  list(signal: AbortSignal): AsyncIterable<DeadLetter>;
  keep(change: Change, epoch: number, reason: Problem, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

export interface Backfill {
  readonly source: TableSource;
  /** The user knows that cascading deletes and updates do not reach a mirror. */
  readonly acceptsCascades: boolean;
}

export interface Alerts {
  readonly lagSeconds: number;
  readonly headroomSeconds: number;
  readonly channel?: AlertChannel;
}

export interface News {
  readonly firing: readonly Alert[];
  readonly resolved: readonly Alert[];
}

export interface AlertChannel {
  /** Divides the news into parts that each fit in one message. */
  split(news: News): News[];
  /** Throws if the message did not arrive, or was refused. */
  send(news: News, signal: AbortSignal): Promise<void>;
}

export type Alert = {
  readonly kind: 'halted' | 'failing' | 'lag' | 'headroom' | 'silent' | 'warning' | 'test';
  readonly partition?: number;
  readonly sink?: string;
  readonly message: string;
  /** Of a halt at a former destination: that destination, and when a call last came with it. */
  readonly refused?: { readonly destination: string | undefined; readonly at: number };
};

/** What a sink's masks have learnt of renames and copies. */
export interface MaskMemory {
  /** Adds what the state holds. */
  load(): Promise<void>;
  /** Whether a statement in another partition could change the masks of this change. */
  isUnfamiliar(change: Change): boolean;
  /** `own` are changes of one partition, in order. `others` are given once the rest have been read up to them. */
  learn(own: readonly Change[], others?: readonly Change[]): void;
  /** Resolves once all that has been learnt is in the state. */
  save(): Promise<void>;
}

/** Holds a sink's routes and masks against tables of the source. What matches is noted in the sink's `tables`. */
export interface Inspector {
  noteName(table: TableName): void;
  needsColumns(table: TableName): boolean;
  /** Throws if a mask does not fit the table's key. */
  inspect(table: Table): void;
}

/** A sink, and what goes to it. */
export interface Route {
  /** Names its cursors. */
  readonly name: string;
  readonly sink: Sink;
  /** Tells the place that the sink writes to from any other. It holds no secret. */
  readonly destination?: string;
  readonly tables: TableSelection;
  /** Filters and reshapes a selected change. What it throws halts the sink there. */
  readonly transform?: (change: Change) => Change | undefined;
  readonly masks?: MaskMemory;
  readonly shaping?: Shaping;
  readonly inspector?: Inspector;
  readonly start?: Start;
  /** The most changes a second. */
  readonly rate?: number;
  /** The sink that must have passed each change first. */
  readonly after?: string;
  /** By default a sink that stores its own cursors gets the source's order, and any other each partition's. */
  readonly order?: Order;
  readonly commitMarks?: boolean;
  readonly deadLetters?: DeadLetters;
  /** Sees each record that the cursor passes, and the one that halts it. */
  readonly onRecords?: (partition: number, records: readonly KafkaRecord[]) => void;
}

/** Everything that a call uses. Nothing in it needs to survive between calls but the store's contents. */
export interface Relay {
  readonly name: string;
  /** The configuration's path, for the commands that errors suggest. */
  readonly file: string;
  readonly topic: string;
  /** Where a subscription has several, the others. Their places in the list are their partition numbers, from 1. */
  readonly moreTopics?: readonly string[];
  /** Is told, before any sink is used, the topic under which mirrors keep their rows. It outlasts a new subscription. */
  readonly useFirstTopic?: (topic: string) => void;
  readonly group: string | undefined;
  readonly start: Start;
  readonly commits: boolean;
  readonly limits: { readonly seconds?: number; readonly changes?: number };
  /** Every call lingers. */
  readonly lingers?: boolean;
  readonly alerts?: Alerts;
  readonly backfill?: Backfill;
  readonly format: Format;
  readonly broker: Broker;
  readonly store: Store;
  readonly routes: readonly Route[];
  readonly clock: Clock;
  readonly random: () => number;
  readonly logger: Logger;
}

export interface CallOptions {
  /** When the platform will kill the process, in Unix milliseconds. */
  readonly deadline?: number;
  /** Ends the call as its time bound would: deliveries under way finish, and the cursors are saved. */
  readonly stop?: AbortSignal;
  /** Go on polling until the time bound, even when caught up. */
  readonly linger?: boolean;
  /** Which partitions to read; by default, all. */
  readonly chooses?: (partition: number) => boolean;
  /** Wait for a lease that will end while this call still has time, unless another call is waiting for it. */
  readonly waitsForLease?: boolean;
}

/** The topics of `source.topics` come from different databases, so they have no common order. */
export function hasTopicSet({ moreTopics = [] }: Relay): boolean {
  return moreTopics.length > 0;
}

export async function closeRelay({ routes, store, backfill, logger }: Relay): Promise<void> {
  await Promise.all([store.close(), backfill?.source.close()]);
  await Promise.all(
    routes.map(({ name, sink, deadLetters }) =>
      Promise.all([sink.close(), deadLetters?.close()]).catch((error) =>
        logger.warn(`Sink "${name}" did not close cleanly: ${reasonOf(error)}.`),
      ),
    ),
  );
}
