import type { Fetched, KafkaRecord, PartitionLog, RecordBatch } from '../../core/broker.js';
import { RelayError } from '../../core/errors.js';
import { type Bookmark, type Decoder, type Format, type Headless, isHeadless } from '../../core/format.js';
import type { Logger } from '../../core/log.js';
import { type Place, readFrom, type Step } from '../position/cursor.js';
import { CHUNK_BYTES, CHUNKS_IN_A_FETCH } from './read-sizes.js';
import { backwards } from './records.js';

/** One partition, over one connection. */
export interface Stream {
  readonly log: PartitionLog;
  readonly format: Format;
  readonly logger: Logger;
}

export interface Chunk {
  readonly from: Place;
  readonly steps: readonly Step[];
  readonly to: Place;
  /** Where the log ended when it was fetched. */
  readonly end: number;
  /** What halts every reader at `to`, and the record that did it, where there is one. */
  readonly halt?: { readonly error: RelayError; readonly record: KafkaRecord | undefined };
}

export function weightOf({ record }: Step): number {
  return (record.value?.length ?? 0) + 64;
}

export function isAtEnd({ to, end, halt }: Chunk): boolean {
  return !halt && to.offset >= end;
}

export function isSameBookmark(a: Bookmark | undefined, b: Bookmark | undefined): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/** Fetches and decodes from a place onwards. Throws what may pass by itself; a halt ends its chunk and the reader. */
export class Reader {
  private decoder: Decoder;
  private batches: Iterator<RecordBatch> = [].values();
  private batch: RecordBatch;
  private position = 0;
  private end = 0;
  private current: KafkaRecord | undefined;
  private ahead: { readonly offset: number; readonly fetching: Promise<Fetched> } | undefined;

  constructor(
    private readonly stream: Stream,
    public place: Place,
    private readonly chunkBytes = CHUNK_BYTES,
    /** Set for a reader that goes on for long, and so fetches ahead. */
    private readonly fetchBytes?: number,
  ) {
    this.decoder = stream.format.createDecoder(stream.log.partition, place.bookmark);
    this.batch = { records: [], next: readFrom(place) };
  }

  /** Always gets beyond `place` unless the log ends or halts there, however much must be read again first. */
  async next(): Promise<Chunk> {
    const from = this.place;
    const steps: Step[] = [];
    try {
      while (!(await this.decodeFetched(steps)) && this.place.offset === from.offset) {
        const { end, batches } = await this.fetch(this.batch.next);
        this.end = end;
        this.batches = batches;
        if (this.batch.next >= end) break;
      }
      return { from, steps, to: this.place, end: this.end };
    } catch (error) {
      if (!(error instanceof RelayError) || error.kind !== 'halt') throw error;
      return { from, steps, to: this.place, end: this.end, halt: { error, record: this.current } };
    }
  }

  /** Through a backlog, the next fetch is on its way while this one is decoded. */
  private async fetch(offset: number): Promise<Fetched> {
    const { ahead, stream, fetchBytes } = this;
    if (fetchBytes === undefined) return stream.log.fetch(offset, CHUNKS_IN_A_FETCH * this.chunkBytes);
    this.ahead = undefined;
    const fetched = await (ahead?.offset === offset ? ahead.fetching : stream.log.fetch(offset, fetchBytes));
    const { next = offset, end } = fetched;
    if (next > offset && next < end) {
      this.ahead = { offset: next, fetching: stream.log.fetch(next, fetchBytes) };
      // Its failure counts only if it comes to be needed.
      this.ahead.fetching.catch(() => {});
    }
    return fetched;
  }

  /** Answers whether the chunk is full. */
  private async decodeFetched(steps: Step[]): Promise<boolean> {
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
          await this.stepBack(record, message);
          continue;
        }
        const step = { record, message, before: this.place.bookmark, after: this.decoder.bookmark() };
        this.place = { offset: record.offset + 1, bookmark: step.after };
        steps.push(step);
        bytes += weightOf(step);
      }
    }
    return true;
  }

  /** Arranges to read the record again, after the head of its run or knowing that there is none. */
  private async stepBack(record: KafkaRecord, headless: Headless): Promise<void> {
    const { log, format, logger } = this.stream;
    let head: number | undefined;
    for await (const earlier of backwards(log, record.offset)) {
      const verdict = headless.inspect(earlier);
      if (verdict === 'head') head = earlier.offset;
      if (verdict) break;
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
