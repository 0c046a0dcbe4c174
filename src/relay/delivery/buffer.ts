import type { KafkaRecord } from '../../core/broker.js';
import type { RelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { Sighting } from '../checkpoint/ordering-state.js';
import type { StreamEvent } from '../ordering/event.js';
import type { MergeInput } from '../ordering/shard-queue.js';
import { type ChangeOffset, type Cursor, isSkipped } from '../position/cursor.js';
import { bytesOf, type Chunk, isAtEnd, isSameBookmark, type ReadOffset } from '../reading/reader.js';
import type { SharedReader, Subscriber } from '../reading/shared-reader.js';
import { EventMaker, type Selector } from './events.js';
import { offsetOf, PendingEvents } from './pending.js';
import { Sightings } from './sightings.js';

/** What the sink cannot get past: a record that cannot be read, or a change that cannot be reshaped. */
export interface BufferHalt {
  readonly error: RelayError;
  readonly at: ChangeOffset;
  readonly record?: KafkaRecord;
  readonly event?: StreamEvent;
}

export interface BufferSettings {
  readonly cursor: Cursor;
  readonly sightings: readonly Sighting[];
  readonly needsPositions: boolean;
  /** Is called when a chunk has come, or the connection has broken. */
  readonly wake: () => void;
}

/** What has been read of one partition for one sink, and not yet accepted. Its size is bounded. */
export class SinkBuffer implements Subscriber, MergeInput {
  readonly partition: number;
  readonly pending: PendingEvents;
  readonly sightings: Sightings;
  tail: ReadOffset;
  /** When the latest fetch was sent, and when its last chunk came. */
  checkedAt = 0;
  answeredAt = 0;
  hasRead = false;
  halt: BufferHalt | undefined;
  /** Why the connection has broken. */
  failure: { readonly error: unknown } | undefined;
  /** These chunks have come, and wait for the sink's task to select from them. */
  private readonly chunks: Chunk[] = [];
  private chunkBytes = 0;
  /** It asks for more while it holds fewer bytes than this. */
  private capacity: number;
  private readonly events: EventMaker;
  private readonly wake: () => void;
  private hasReachedEnd = false;
  private hasReachedHalt = false;
  /** However late it is, a buffer gets one chunk, so that every call makes progress. */
  private isRequested = true;

  constructor(
    private readonly call: Call,
    readonly reader: SharedReader,
    { cursor, sightings, needsPositions, wake }: BufferSettings,
  ) {
    this.partition = reader.connection.log.partition;
    this.tail = { offset: cursor.offset, bookmark: cursor.bookmark };
    this.capacity = reader.sizes.ahead;
    this.pending = new PendingEvents(cursor);
    this.sightings = new Sightings(sightings, call.now);
    this.events = new EventMaker(this.partition, this.sightings, needsPositions);
    this.wake = wake;
    reader.subscribe(this);
  }

  get isAtEnd(): boolean {
    return this.hasReachedEnd && this.chunks.length === 0 && !this.halt;
  }

  get isFull(): boolean {
    return this.chunks.length === 0 && this.bytes >= this.capacity;
  }

  get isAtLimit(): boolean {
    return this.isFull && this.capacity >= this.reader.sizes.most;
  }

  get isHalted(): boolean {
    return this.halt !== undefined;
  }

  get wantsMore(): boolean {
    if (this.hasReachedHalt || this.failure || this.call.isOver || this.bytes >= this.capacity) return false;
    return this.isRequested || (!this.hasReachedEnd && !this.call.isPastWorkDeadline);
  }

  /** More events are on their way. */
  get isReading(): boolean {
    return this.wantsMore || this.chunks.length > 0;
  }

  get grewAt(): number {
    return this.sightings.grewAt;
  }

  get appendedAt(): number {
    return this.events.appendedAt;
  }

  /** The oldest chunk that has not been selected from. */
  get nextChunk(): Chunk | undefined {
    return this.halt ? undefined : this.chunks[0];
  }

  private get bytes(): number {
    return this.chunkBytes + this.pending.bytes;
  }

  /** Asks for one more chunk, even at the log's end or past the work deadline. */
  request(): void {
    this.isRequested = true;
    this.reader.wake();
  }

  grow(): void {
    this.capacity = Math.min(2 * this.capacity, this.reader.sizes.most);
    this.reader.wake();
  }

  offer(whole: Chunk): void {
    if (this.hasReachedHalt || this.bytes >= this.capacity + this.reader.sizes.shared) return;
    const part = partFrom(this.tail, whole);
    if (!part) return;
    const chunk = withoutSkippedHalt(part, this.pending.cursor);
    this.chunks.push(chunk);
    this.chunkBytes += bytesOf(chunk.records);
    this.sightings.add(chunk.end, this.call.now);
    this.tail = chunk.to;
    this.checkedAt = chunk.checkedAt;
    this.answeredAt = this.call.now;
    this.hasReachedEnd = isAtEnd(chunk);
    this.hasReachedHalt = chunk.halt !== undefined;
    this.hasRead = true;
    this.isRequested = false;
    this.wake();
  }

  fail(error: unknown): void {
    this.failure = { error };
    this.wake();
  }

  /** Turns `nextChunk` into events, which stay pending until the sink has accepted them. */
  select(selector: Selector): readonly StreamEvent[] {
    const { records, to, halt } = this.chunks.shift() as Chunk;
    const { events, failure } = this.events.select(records, this.pending.cursor, selector);
    this.chunkBytes -= bytesOf(records);
    this.pending.add(records, events, to, failure?.event);
    if (failure) this.halt = { ...failure, at: offsetOf(failure.event) };
    else if (halt) this.halt = { ...halt, at: { ...to, index: 0 } };
    if (this.halt) {
      this.hasReachedHalt = true;
      this.chunks.length = 0;
    }
    return events;
  }

  close(): void {
    this.reader.unsubscribe(this);
  }
}

/** The part of the chunk from `tail` on, if it was decoded just as a reader from there would have decoded it. */
function partFrom(tail: ReadOffset, chunk: Chunk): Chunk | undefined {
  const { offset, bookmark } = tail;
  if (offset < chunk.from.offset || offset > chunk.to.offset) return undefined;
  if (offset === chunk.from.offset) return isSameBookmark(bookmark, chunk.from.bookmark) ? chunk : undefined;
  const records = chunk.records.filter(({ record }) => record.offset >= offset);
  const theirs = records[0] ? records[0].before : chunk.to.bookmark;
  return isSameBookmark(bookmark, theirs) ? { ...chunk, from: tail, records } : undefined;
}

/** After an unreadable record that the operator has skipped, the decoder begins afresh. */
function withoutSkippedHalt(chunk: Chunk, cursor: Cursor): Chunk {
  const record = chunk.halt?.record;
  if (!record || !isSkipped(cursor, record.offset, 0)) return chunk;
  const unread = { record, message: undefined, before: chunk.to.bookmark, after: undefined };
  return { ...chunk, records: [...chunk.records, unread], to: { offset: record.offset + 1 }, halt: undefined };
}
