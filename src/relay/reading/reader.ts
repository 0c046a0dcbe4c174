import { type Fetched, type KafkaRecord, type PartitionLog, type RecordBatch, RecordView } from '../../core/broker.js';
import { compact } from '../../core/byte-reader.js';
import type { Clock } from '../../core/clock.js';
import { RelayError } from '../../core/errors.js';
import type { Decoder, Format, Headless } from '../../core/format.js';
import type { Logger } from '../../core/log.js';
import { Messages } from '../../core/messages.js';
import { Chunk, type ReadOffset, readFrom } from './chunk.js';
import { DecodedRecords } from './decoded-records.js';
import { CHUNK_BYTES, CHUNKS_IN_A_FETCH } from './read-sizes.js';
import { backwards } from './records.js';

/** One large message must not make the next chunk large. */
const MOST_EXPECTED = 4096;

/** Holds a connection to one partition, and what is needed to decode its records. */
export interface Connection {
  readonly log: PartitionLog;
  readonly format: Format;
  readonly logger: Logger;
}

/**
 * Fetches and decodes records from an offset onwards. It throws errors that may end by themselves. An error that halts
 * is returned with the last chunk, and the reader cannot be used after it.
 */
export class Reader {
  private decoder: Decoder;
  private batches: Iterator<RecordBatch> = [].values();
  private memory: Fetched['memory'];
  private batch: RecordBatch;
  private position = 0;
  private end = 0;
  private checkedAt = 0;
  /** The decoder has halted at this record. */
  private unreadable: KafkaRecord | undefined;
  /** The next chunk is likely to have as many records and events as the last. */
  private expected = { records: 1, events: 1 };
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
    const { connection, expected } = this;
    const from = this.place;
    const messages = new Messages(connection.format.name, connection.log.partition, expected.records, expected.events);
    const decoded = new DecodedRecords(messages);
    let halt: Chunk['halt'];
    try {
      while (!(await this.decodeFetched(decoded)) && this.place.offset === from.offset) {
        const { end, batches, memory } = await this.fetch(this.batch.next);
        if (this.memory) messages.noteSpent(this.memory);
        this.memory = memory;
        this.end = end;
        this.batches = batches;
        if (this.batch.next >= end) break;
      }
    } catch (error) {
      if (!(error instanceof RelayError) || error.kind !== 'halt') throw error;
      halt = { error, record: this.unreadable };
    }
    const last = decoded.length;
    if (halt?.record) {
      messages.beginRecord(new RecordView().show(halt.record));
      decoded.beginRun([halt.record], 0, this.place.bookmark);
      decoded.add(undefined);
    }
    this.expected = { records: withMargin(last), events: withMargin(messages.eventCount) };
    return new Chunk({ from, to: this.place, decoded, first: 0, last, end: this.end, checkedAt: this.checkedAt, halt });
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

  /** Decodes the fetched records. Returns true if the chunk is full. */
  private async decodeFetched(decoded: DecodedRecords): Promise<boolean> {
    for (;;) {
      const stop = this.decodeBatch(decoded);
      if (stop === 'full') return true;
      if (stop) {
        await this.rewindToFirstFragment(this.unreadable as KafkaRecord, stop);
        this.unreadable = undefined;
        continue;
      }
      // Transaction markers and aborted records take offsets too.
      if (this.batch.next > this.place.offset) this.place = { ...this.place, offset: this.batch.next };
      const { done, value } = this.batches.next();
      if (done) return false;
      this.batch = value;
      this.position = 0;
    }
  }

  /** Goes on until the chunk is full, the batch ends, or a message lacks its first fragment. */
  private decodeBatch(decoded: DecodedRecords): 'full' | Headless | undefined {
    const { decoder, chunkBytes } = this;
    const { messages } = decoded;
    const list = this.batch.records;
    const view = new RecordView();
    let { offset, bookmark } = this.place;
    let isUnread = false;
    decoded.beginRun(list, this.position, bookmark);
    try {
      for (; messages.bytes < chunkBytes; this.position++, isUnread = false) {
        if (this.position >= list.length) return undefined;
        if (list.show) list.show(this.position, view);
        else view.show(list.at(this.position) as KafkaRecord);
        isUnread = true;
        if (view.offset < offset) {
          decoder.replay(view);
          decoded.beginRun(list, this.position + 1, bookmark);
          continue;
        }
        messages.beginRecord(view);
        const headless = decoder.append(view, messages);
        if (headless) return headless;
        bookmark = decoder.bookmark();
        offset = view.offset + 1;
        decoded.add(bookmark);
      }
      return 'full';
    } finally {
      decoder.finish();
      if (offset !== this.place.offset) this.place = { offset: compact(offset), bookmark };
      if (isUnread) {
        messages.dropRecord();
        this.unreadable = view.copy();
      }
    }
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

function withMargin(count: number): number {
  return Math.min(count + (count >> 2) + 1, MOST_EXPECTED);
}
