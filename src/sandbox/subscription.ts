import type { GroupOffset, KafkaRecord, OffsetRange } from '../core/broker.js';
import type { FormatName } from '../core/change.js';
import { RelayError } from '../core/errors.js';
import type { NewRecord } from './events.js';
import { MemoryLog, recordBytes } from './memory-log.js';
import { TIME_INDEXES } from './time-index.js';

interface SubscriptionOptions {
  readonly format: FormatName;
  readonly partitions?: number;
  readonly cluster?: string;
}

interface FailoverOptions {
  /** By default the new cluster keeps the id of the old one. */
  readonly cluster?: string;
  readonly firstOffset?: number;
  /** Returns what the new log holds. By default it holds the same records. */
  readonly rewrite?: (records: KafkaRecord[], partition: number) => readonly NewRecord[];
}

type SubscriptionListener = (event: 'records' | 'failover') => void;

/** No vendor has this many partitions. The limit keeps a wrong number in a capture from filling the memory. */
const MAX_PARTITIONS = 1024;

/** Holds the logs and group offsets of one subscription in memory. */
export class Subscription {
  readonly format: FormatName;
  cluster: string;
  private logs: MemoryLog[] = [];
  private readonly groupOffsets = new Map<string, GroupOffset>();
  private readonly listeners = new Set<SubscriptionListener>();

  constructor({ format, partitions = 1, cluster = 'sandbox' }: SubscriptionOptions) {
    this.format = format;
    this.cluster = cluster;
    while (this.logs.length < partitions) this.addPartition();
  }

  /** Adds records at the next offsets. */
  append(partition: number, records: readonly NewRecord[]): void {
    const log = this.log(partition);
    log.add(numbered(records, log.end));
    this.notify('records');
  }

  /** Adds a capture's records at their own offsets, which may begin above 0 and have gaps. */
  load(partition: number, records: readonly KafkaRecord[]): void {
    if (partition >= MAX_PARTITIONS) {
      throw invalidCapture(`The sandbox serves partitions below ${MAX_PARTITIONS}, not partition ${partition}.`);
    }
    while (this.logs.length <= partition) this.addPartition();
    const log = this.log(partition);
    let last = log.end - 1;
    for (const { offset } of records) {
      if (!(offset > last)) throw invalidCapture(`In partition ${partition}, offset ${offset} follows offset ${last}.`);
      last = offset;
    }
    log.add(records);
    this.notify('records');
  }

  addPartition(): void {
    this.logs.push(new MemoryLog(TIME_INDEXES[this.format]));
  }

  partitions(): number[] {
    return [...this.logs.keys()];
  }

  range(partition: number): OffsetRange {
    const { earliest, end } = this.log(partition);
    return { earliest, end };
  }

  /** Returns at least one record if there is any, even if it is larger than `maxBytes`. */
  records(partition: number, from = 0, maxBytes = Number.POSITIVE_INFINITY): KafkaRecord[] {
    const records: KafkaRecord[] = [];
    let bytes = 0;
    for (const batch of this.batches(partition, from)) {
      for (const record of batch) {
        if (record.offset < from) continue;
        bytes += recordBytes(record);
        if (bytes > maxBytes && records.length > 0) return records;
        records.push(record);
      }
    }
    return records;
  }

  /** Yields whole batches, as a broker does, so the first may begin before `from`. */
  batches(partition: number, from: number): Iterable<readonly KafkaRecord[]> {
    return this.log(partition).batchesFrom(from);
  }

  /**
   * Tencent matches milliseconds against the record's own timestamp. Alibaba matches seconds against the source's
   * time, and has no answer outside its data range.
   */
  offsetForTime(partition: number, time: number): number | undefined {
    return this.log(partition).offsetForTime(time);
  }

  expire(partition: number, beforeOffset: number): void {
    this.log(partition).expire(beforeOffset);
  }

  /**
   * Puts another cluster at the same address. It has new offsets and no group offsets, and every connection is closed.
   */
  failover({ cluster = this.cluster, firstOffset = 0, rewrite = (records) => records }: FailoverOptions = {}): void {
    this.logs = this.partitions().map((partition) => {
      const log = new MemoryLog(TIME_INDEXES[this.format], firstOffset);
      log.add(numbered(rewrite(this.records(partition), partition), firstOffset));
      return log;
    });
    this.cluster = cluster;
    this.groupOffsets.clear();
    this.notify('failover');
  }

  committed(group: string, partition: number): GroupOffset | undefined {
    return this.groupOffsets.get(`${partition}/${group}`);
  }

  commit(group: string, partition: number, position: GroupOffset): void {
    this.groupOffsets.set(`${partition}/${group}`, position);
  }

  /** Returns a function that removes the listener. */
  listen(listener: SubscriptionListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private notify(event: 'records' | 'failover'): void {
    for (const listener of this.listeners) listener(event);
  }

  private log(partition: number): MemoryLog {
    const log = this.logs[partition];
    if (!log) throw new RangeError(`The subscription has no partition ${partition}.`);
    return log;
  }
}

function numbered(records: readonly NewRecord[], firstOffset: number): KafkaRecord[] {
  return records.map(({ timestamp, headers, value }, i) => ({ offset: firstOffset + i, timestamp, headers, value }));
}

function invalidCapture(message: string): RelayError {
  return new RelayError('CAPTURE_INVALID', {
    message,
    nextStep: "Give the capture the subscription's own partition numbers, and offsets that rise within each.",
  });
}
