import { type KafkaRecord, type RecordList, RecordView } from '../core/broker.js';
import { ByteReader } from '../core/byte-reader.js';
import { grouped, MAX_BATCH_PARTS } from '../core/limits.js';
import { recurringText } from '../core/recurring-text.js';

/** Says what a control batch does with its producer's transaction. */
export type Marker = 'abort' | 'other';

interface BatchHeader {
  readonly baseOffset: number;
  /** This is the offset after the batch. */
  readonly next: number;
  readonly firstTimestamp: number;
  /** If the broker has set this time, it replaces that of every record. */
  readonly appendedAt: number | undefined;
}

export const NO_HEADERS = Object.freeze({});

export function checkedParts(count: number): number {
  if (count > MAX_BATCH_PARTS) throw new Error(`it holds more than ${grouped(MAX_BATCH_PARTS)} records and headers`);
  return count;
}

/** Holds the records of one batch in Kafka's present format. It remembers only where each begins. */
export class BatchRecords implements RecordList {
  private readonly starts: number[] = [];
  private readonly reader: ByteReader;

  constructor(
    content: Buffer,
    private readonly header: BatchHeader,
  ) {
    this.reader = new ByteReader(content);
  }

  get length(): number {
    return this.starts.length;
  }

  /** Throws unless the content is `count` sound records, and lists those from the offset `from` on. */
  check(count: number, from: number, isControl: boolean): Marker | undefined {
    const { reader } = this;
    const { baseOffset, next } = this.header;
    let parts = count;
    let lowest = baseOffset;
    let marker: Marker | undefined;
    for (let i = 0; i < count; i++) {
      const end = reader.varint() + reader.position;
      reader.skip(1); // attributes
      const start = reader.position;
      reader.varint(); // timestamp
      const offset = baseOffset + reader.varint();
      if (offset < baseOffset || offset >= next) throw new Error("a record's offset is outside its batch");
      if (offset < lowest) throw new Error('its records are out of order');
      lowest = offset + 1;
      if (isControl) {
        const own = markerOf(reader.bytes(reader.varint()));
        marker ??= own;
      } else skipBytes(reader);
      skipBytes(reader); // value
      const headerCount = reader.varint();
      if (headerCount < 0) throw new Error('a count is negative');
      parts = checkedParts(parts + headerCount);
      for (let left = headerCount; left > 0; left--) {
        reader.skip(reader.varint());
        skipBytes(reader);
      }
      if (reader.position !== end) throw new Error('a record has a false length');
      if (offset >= from) this.starts.push(start);
    }
    if (reader.remaining > 0) throw new Error('it holds more records than it counts');
    return marker;
  }

  at(index: number): KafkaRecord | undefined {
    const { length } = this.starts;
    if (index >= length || index < -length) return undefined;
    const view = new RecordView();
    this.show(index < 0 ? length + index : index, view);
    return view.copy();
  }

  show(index: number, view: RecordView): void {
    const { reader, header } = this;
    reader.position = this.starts[index] as number;
    const createdAt = header.firstTimestamp + reader.varint();
    view.timestamp = header.appendedAt ?? createdAt;
    view.offset = header.baseOffset + reader.varint();
    skipBytes(reader); // key
    const size = reader.varint();
    view.bytes = reader.buffer;
    view.from = size < 0 ? -1 : reader.skip(size);
    view.to = size < 0 ? -1 : reader.position;
    view.headers = readHeaders(reader);
  }

  *[Symbol.iterator](): Generator<KafkaRecord> {
    for (let index = 0; index < this.starts.length; index++) yield this.at(index) as KafkaRecord;
  }
}

/** A length of -1 stands for null. */
function skipBytes(reader: ByteReader): void {
  const length = reader.varint();
  if (length !== -1) reader.skip(length);
}

function markerOf(key: Buffer | null): Marker {
  if (key === null || key.length < 4) throw new Error('a control record does not say what it is');
  return key.readInt16BE(2) === 0 ? 'abort' : 'other';
}

function readHeaders(reader: ByteReader): Record<string, string> {
  const count = reader.varint();
  if (count === 0) return NO_HEADERS;
  const headers: Record<string, string> = {};
  for (let i = 0; i < count; i++) headers[headerName(reader)] = reader.text(reader.varint());
  return headers;
}

function headerName(reader: ByteReader): string {
  const from = reader.skip(reader.varint());
  return recurringText(reader.buffer, from, reader.position) ?? reader.buffer.toString('utf8', from, reader.position);
}
