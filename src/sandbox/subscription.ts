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
  /** Left out, the new cluster keeps the old one's id. */
  readonly cluster?: string;
  readonly firstOffset?: number;
  /** What the new log holds. By default, the same records. */
  readonly rewrite?: (records: KafkaRecord[], partition: number) => readonly NewRecord[];
}

type SubscriptionListener = (event: 'records' | 'failover') => void;

/** Far above either vendor's count. It keeps a stray number in a capture from filling the memory. */
const MAX_PARTITIONS = 1024;

/** The logs and group offsets of one subscription, in memory. */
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

  /** At least one record if there is any, whatever `maxBytes` is. */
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

  /** Whole batches, as a broker serves them: the first may begin before `from`. */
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

  /** Puts another cluster behind the same address: new offsets, no group offsets, and every connection cut. */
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

  /** Returns a function that stops the listening. */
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
