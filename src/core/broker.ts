import { compact } from './byte-reader.js';
import type { Recyclable } from './memory-pool.js';

export interface KafkaRecord {
  readonly offset: number;
  /** This is Kafka's timestamp in milliseconds. It is not the time of the change in the source. */
  readonly timestamp: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly value: Buffer | null;
}

/** An array is such a list. That of a fetch makes each record only when it is asked for, and keeps none. */
export interface RecordList extends Iterable<KafkaRecord> {
  readonly length: number;
  at(index: number): KafkaRecord | undefined;
  /** Points the view at a record that the list has. */
  show?(index: number, view: RecordView): void;
}

const NO_BYTES = Buffer.alloc(0);

/** Shows one record after another where they lie, so that reading makes no object for each. Copy it to keep it. */
export class RecordView implements KafkaRecord {
  offset = 0;
  timestamp = 0;
  headers: KafkaRecord['headers'] = {};
  /** The value is in these bytes, from `from` to just before `to`. Both are -1 if there is none. */
  bytes: Buffer = NO_BYTES;
  from = -1;
  to = -1;

  get value(): Buffer | null {
    return this.from < 0 ? null : this.bytes.subarray(this.from, this.to);
  }

  show({ offset, timestamp, headers, value }: KafkaRecord): this {
    this.offset = offset;
    this.timestamp = timestamp;
    this.headers = headers;
    this.bytes = value ?? NO_BYTES;
    this.from = value ? 0 : -1;
    this.to = value ? value.length : -1;
    return this;
  }

  copy(): KafkaRecord {
    const { offset, timestamp, headers, value } = this;
    return { offset: compact(offset), timestamp, headers, value };
  }
}

export interface RecordBatch {
  /** Holds only committed data records, so it may be empty. */
  readonly records: RecordList;
  /** This is the offset after the batch. */
  readonly next: number;
}

export interface Fetched {
  /** This is the offset after the last committed record of the log. */
  readonly end: number;
  /** Batches are verified and decompressed one at a time, so iterating can throw. It is empty only at the log's end. */
  readonly batches: IterableIterator<RecordBatch>;
  /** The last batch claims to end at this offset. The claim is not verified, so use it only to fetch ahead. */
  readonly next?: number;
  /** The records are in this memory. */
  readonly memory?: Recyclable;
}

export interface OffsetRange {
  readonly earliest: number;
  readonly end: number;
}

/**
 * Holds one connection to a partition's leader. It never reconnects, so all its answers come from one cluster. After a
 * transient error, the caller opens another and verifies its position again.
 */
export interface PartitionLog {
  readonly partition: number;
  readonly cluster: string | null;
  range(): Promise<OffsetRange>;
  /** Asks the broker's time index. `time` is in the unit that the broker uses. */
  offsetForTime(time: number): Promise<number | undefined>;
  fetch(offset: number, maxBytes: number): Promise<Fetched>;
  close(): void;
}

export interface GroupOffset {
  readonly offset: number;
  readonly metadata: string;
}

/** Reads one topic of a Kafka-protocol broker. Aborting a signal closes the connections that were opened with it. */
export interface Broker {
  partitions(signal: AbortSignal): Promise<number[]>;
  open(partition: number, signal: AbortSignal): Promise<PartitionLog>;
  committed(group: string, partition: number, signal: AbortSignal): Promise<GroupOffset | undefined>;
  commit(group: string, partition: number, position: GroupOffset, signal: AbortSignal): Promise<void>;
}

export const SASL_MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'] as const;
export type SaslMechanism = (typeof SASL_MECHANISMS)[number];

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Writes a record as one line of a capture file, with its line break. */
export function captureLine(partition: number, { offset, timestamp, headers, value }: KafkaRecord): string {
  return `${JSON.stringify({ partition, offset, timestamp, headers, value: value?.toString('base64') ?? null })}\n`;
}
