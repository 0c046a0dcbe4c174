import type { Fetched, KafkaRecord, PartitionLog, RecordBatch } from '../../core/broker.js';
import type { Clock } from '../../core/clock.js';
import { RelayError } from '../../core/errors.js';
import type { Message } from '../../core/format.js';
import { type Bookmark, type Decoder, type Format, type Headless, isHeadless } from '../../core/format.js';
import type { Logger } from '../../core/log.js';
import { CHUNK_BYTES, CHUNKS_IN_A_FETCH } from './read-sizes.js';
import { backwards } from './records.js';

/** Says where reading goes on. It holds the offset of the next record, and the decoder's state before that record. */
export type ReadOffset = { readonly offset: number; readonly bookmark?: Bookmark };

/** Holds one record, its decoded message, and the decoder's state before and after it. */
export interface DecodedRecord {
  readonly record: KafkaRecord;
  readonly message: Message | undefined;
  readonly before: Bookmark | undefined;
  readonly after: Bookmark | undefined;
}

/** Holds a connection to one partition, and what is needed to decode its records. */
export interface Connection {
  readonly log: PartitionLog;
  readonly format: Format;
  readonly logger: Logger;
}

export interface Chunk {
  readonly from: ReadOffset;
  readonly records: readonly DecodedRecord[];
  readonly to: ReadOffset;
  /** The log ended at this offset when the chunk was fetched. */
  readonly end: number;
  /** That fetch was sent at this time, in Unix milliseconds. It is 0 unless the reader fetches ahead. */
  readonly checkedAt: number;
  /** This error halts every reader at `to`. It comes with the record that caused it, if there is one. */
  readonly halt?: { readonly error: RelayError; readonly record: KafkaRecord | undefined };
}

/** Returns the oldest offset that is still needed. For an unfinished message, that is its first fragment. */
export function readFrom({ offset, bookmark }: ReadOffset): number {
  return bookmark?.from ?? offset;
}

export function bytesOf(records: readonly DecodedRecord[]): number {
  let bytes = 0;
  for (const record of records) bytes += sizeOf(record);
  return bytes;
}

function sizeOf({ record }: DecodedRecord): number {
  return (record.value?.length ?? 0) + 64;
}

export function isAtEnd({ to, end, halt }: Chunk): boolean {
  return !halt && to.offset >= end;
}

export function isSameBookmark(a: Bookmark | undefined, b: Bookmark | undefined): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/**
 * Fetches and decodes records from an offset onwards. It throws errors that may end by themselves. An error that halts
 * is returned with the last chunk, and the reader cannot be used after it.
 */
export class Reader {
  private decoder: Decoder;
  private batches: Iterator<RecordBatch> = [].values();
  private batch: RecordBatch;
  private position = 0;
  private end = 0;
  private checkedAt = 0;
  private current: KafkaRecord | undefined;
  private ahead: { readonly offset: number; readonly sentAt: number; readonly fetching: Promise<Fetched> } | undefined;

  constructor(
    private readonly connection: Connection,
    public place: ReadOffset,
    private readonly chunkBytes = CHUNK_BYTES,
    /** With this option, the reader sends the next fetch early. That is useful for a long read. */
    private readonly fetchAhead?: { readonly fetchBytes: number; readonly clock: Clock },
  ) {
    this.decoder = connection.format.createDecoder(connection.log.partition, place.bookmark);
    this.batch = { records: [], next: readFrom(place) };
  }

  /**
   * Returns the next chunk. It always advances unless the log ends or halts, even if it must first read fragments
   * again.
   */
  async next(): Promise<Chunk> {
    const from = this.place;
    const records: DecodedRecord[] = [];
    try {
      while (!(await this.decodeFetched(records)) && this.place.offset === from.offset) {
        const { end, batches } = await this.fetch(this.batch.next);
        this.end = end;
        this.batches = batches;
        if (this.batch.next >= end) break;
      }
      return { from, records, to: this.place, end: this.end, checkedAt: this.checkedAt };
    } catch (error) {
      if (!(error instanceof RelayError) || error.kind !== 'halt') throw error;
      return {
        from,
        records,
        to: this.place,
        end: this.end,
        checkedAt: this.checkedAt,
        halt: { error, record: this.current },
      };
    }
  }

  /** During a backlog, the next fetch is already sent while this one is decoded. */
  private async fetch(offset: number): Promise<Fetched> {
    const { connection, fetchAhead } = this;
    if (!fetchAhead) return connection.log.fetch(offset, CHUNKS_IN_A_FETCH * this.chunkBytes);
    const { fetchBytes, clock } = fetchAhead;
    const ahead = this.ahead?.offset === offset ? this.ahead : undefined;
    this.ahead = undefined;
    this.checkedAt = ahead?.sentAt ?? clock.now();
    const fetched = await (ahead?.fetching ?? connection.log.fetch(offset, fetchBytes));
    const { next = offset, end } = fetched;
    if (next > offset && next < end) {
      this.ahead = { offset: next, sentAt: clock.now(), fetching: connection.log.fetch(next, fetchBytes) };
      // A failure of the early fetch matters only if its result is used.
      this.ahead.fetching.catch(() => {});
    }
    return fetched;
  }

  /** Decodes the fetched records into `records`. Returns true if the chunk is full. */
  private async decodeFetched(records: DecodedRecord[]): Promise<boolean> {
    for (let bytes = 0; bytes < this.chunkBytes; ) {
      const record = this.batch.records[this.position++];
      this.current = record;
      if (!record) {
        // Transaction markers and aborted records take offsets too.
        if (this.batch.next > this.place.offset) this.place = { ...this.place, offset: this.batch.next };
        const { done, value } = this.batches.next();
        if (done) return false;
        this.batch = value;
        this.position = 0;
      } else if (record.offset < this.place.offset) {
        this.decoder.replay(record);
      } else {
        const message = this.decoder.read(record);
        if (isHeadless(message)) {
          await this.rewindToFirstFragment(record, message);
          continue;
        }
        const decoded = { record, message, before: this.place.bookmark, after: this.decoder.bookmark() };
        this.place = { offset: record.offset + 1, bookmark: decoded.after };
        records.push(decoded);
        bytes += sizeOf(decoded);
      }
    }
    return true;
  }

  /**
   * Looks backwards for the first fragment of the record's message, and prepares to read again from there. If that
   * fragment is gone, the remaining fragments are skipped.
   */
  private async rewindToFirstFragment(record: KafkaRecord, headless: Headless): Promise<void> {
    const { log, format, logger } = this.connection;
    let head: number | undefined;
    for await (const earlier of backwards(log, record.offset)) {
      const result = headless.inspect(earlier);
      if (result === 'head') head = earlier.offset;
      if (result) break;
    }
    if (head === undefined) {
      logger.warn(
        `Partition ${log.partition} begins inside a message whose first fragment is gone; its remains, from offset ${record.offset}, are passed over.`,
      );
    }
    this.place = { offset: this.place.offset, bookmark: headless.resume(head) };
    this.decoder = format.createDecoder(log.partition, this.place.bookmark);
    this.batch = { records: [], next: readFrom(this.place) };
    this.batches = [].values();
  }
}
