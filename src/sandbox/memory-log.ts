import type { KafkaRecord } from '../core/broker.js';
import type { TimeIndex } from './time-index.js';

/** This is the default of Kafka's own producer. */
const BATCH_BYTES = 16 * 1024;
const RECORD_FRAMING_BYTES = 16;

interface StoredBatch {
  readonly records: KafkaRecord[];
  next: number;
  bytes: number;
  /** This is the range of the batch's indexed times. It is computed at the first seek. */
  span?: { readonly oldest: number; readonly newest: number };
}

export function recordBytes(record: KafkaRecord): number {
  return RECORD_FRAMING_BYTES + (record.value?.length ?? 0);
}

/** Holds one partition's records, in the batches that a broker would have stored. */
export class MemoryLog {
  earliest: number;
  end: number;
  private readonly batches: StoredBatch[] = [];

  constructor(
    private readonly timeIndex: TimeIndex,
    firstOffset = 0,
  ) {
    this.earliest = firstOffset;
    this.end = firstOffset;
  }

  /** The offsets must increase from `end`. A log that has never held a record begins at the first of them. */
  add(records: readonly KafkaRecord[]): void {
    if (this.end === 0) this.earliest = records[0]?.offset ?? 0;
    let batch: StoredBatch | undefined;
    for (const record of records) {
      const bytes = recordBytes(record);
      if (!batch || record.offset !== batch.next || batch.bytes + bytes > BATCH_BYTES) {
        batch = { records: [], next: record.offset, bytes: 0 };
        this.batches.push(batch);
      }
      batch.records.push(record);
      batch.bytes += bytes;
      batch.next = record.offset + 1;
      this.end = batch.next;
    }
  }

  /** The first batch may begin before `offset`. */
  *batchesFrom(offset: number): Generator<readonly KafkaRecord[]> {
    for (let index = this.indexOf(offset); index < this.batches.length; index++) {
      yield (this.batches[index] as StoredBatch).records;
    }
  }

  offsetForTime(time: number): number | undefined {
    const { timeOf, answersBeforeRange } = this.timeIndex;
    if (!answersBeforeRange && !this.batches.some((batch) => this.spanOf(batch).oldest <= time)) return undefined;
    const batch = this.batches.find((candidate) => this.spanOf(candidate).newest >= time);
    return batch?.records.find((record) => (timeOf(record) ?? Number.NEGATIVE_INFINITY) >= time)?.offset;
  }

  expire(beforeOffset: number): void {
    this.earliest = Math.max(this.earliest, Math.min(beforeOffset, this.end));
    this.batches.splice(0, this.indexOf(this.earliest));
    const [first] = this.batches;
    if (!first) return;
    const records = first.records.filter(({ offset }) => offset >= this.earliest);
    this.batches[0] = { ...first, records, span: undefined };
  }

  /** Returns the index of the first batch that ends after `offset`. */
  private indexOf(offset: number): number {
    let low = 0;
    for (let high = this.batches.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.batches[middle] as StoredBatch).next > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  private spanOf(batch: StoredBatch): NonNullable<StoredBatch['span']> {
    if (!batch.span) {
      const times = batch.records.flatMap((record) => this.timeIndex.timeOf(record) ?? []);
      batch.span = { oldest: Math.min(...times), newest: Math.max(...times) };
    }
    return batch.span;
  }
}
