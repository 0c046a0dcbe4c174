import type { KafkaRecord } from '../../core/broker.js';
import type { RelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import { type ChangeOffset, type Cursor, isSkipped } from '../position/cursor.js';
import { type Chunk, isAtEnd, isSameBookmark, type ReadOffset } from '../reading/chunk.js';
import type { SharedReader, Subscriber } from '../reading/shared-reader.js';

/** What the sink cannot get past: a record that cannot be read, or a change that cannot be reshaped. */
export interface BufferHalt {
  readonly error: RelayError;
  readonly at: ChangeOffset;
  readonly record?: KafkaRecord;
}

export interface BufferSettings {
  readonly call: Call;
  readonly reader: SharedReader;
  readonly cursor: Cursor;
  /** Is called when a chunk has come, or the connection has broken. */
  readonly wake: () => void;
}

/** What has been read of one partition for one sink, and not yet accepted. Its size is bounded. */
export abstract class SinkBuffer implements Subscriber {
  readonly partition: number;
  readonly reader: SharedReader;
  tail: ReadOffset;
  /** When the latest fetch was sent, and when its last chunk came. */
  checkedAt = 0;
  answeredAt = 0;
  hasRead = false;
  halt: BufferHalt | undefined;
  /** Why the connection has broken. */
  failure: { readonly error: unknown } | undefined;
  protected readonly call: Call;
  /** It asks for more while it holds fewer bytes than this. */
  protected capacity: number;
  /** These chunks have come, and wait for the sink's task to select from them. */
  private readonly chunks: Chunk[] = [];
  private chunkBytes = 0;
  private readonly wake: () => void;
  private hasReachedEnd = false;
  private hasReachedHalt = false;
  /** However late it is, a buffer gets one chunk, so that every call makes progress. */
  private isRequested = true;

  /** A subclass must call `reader.subscribe` once it is ready for a chunk. */
  constructor({ call, reader, cursor, wake }: BufferSettings) {
    this.call = call;
    this.reader = reader;
    this.partition = reader.connection.log.partition;
    this.tail = { offset: cursor.offset, bookmark: cursor.bookmark };
    this.capacity = reader.sizes.ahead;
    this.wake = wake;
  }

  /** It stands before all that the sink has yet to accept. */
  abstract get cursor(): Cursor;
  abstract get doneBefore(): number | undefined;
  /** The size of the records that the task has taken, and that the cursor has not passed. */
  protected abstract get pendingBytes(): number;
  /** Is called as a chunk comes, whatever the task is doing. */
  protected noteChunk?(chunk: Chunk): void;

  get isAtEnd(): boolean {
    return this.hasReachedEnd && this.chunks.length === 0 && !this.halt;
  }

  get isFull(): boolean {
    return this.chunks.length === 0 && this.bytes >= this.capacity;
  }

  get wantsMore(): boolean {
    if (this.hasReachedHalt || this.failure || this.call.isOver || this.bytes >= this.capacity) return false;
    return this.isRequested || (!this.hasReachedEnd && !this.call.isPastWorkDeadline);
  }

  /** More changes are on their way. */
  get isReading(): boolean {
    return this.wantsMore || this.chunks.length > 0;
  }

  /** The oldest chunk that the task has not taken. */
  get nextChunk(): Chunk | undefined {
    return this.halt ? undefined : this.chunks[0];
  }

  private get bytes(): number {
    return this.chunkBytes + this.pendingBytes;
  }

  /** Asks for one more chunk, even at the log's end or past the work deadline. */
  request(): void {
    this.isRequested = true;
    this.reader.wake();
  }

  offer(whole: Chunk): void {
    if (this.hasReachedHalt || this.bytes >= this.capacity + this.reader.sizes.shared) return;
    const part = partFrom(this.tail, whole);
    if (!part) return;
    const chunk = withoutSkippedHalt(part, this.cursor);
    this.chunks.push(chunk);
    this.chunkBytes += chunk.bytes;
    this.noteChunk?.(chunk);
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

  close(): void {
    this.reader.unsubscribe(this);
  }

  protected takeChunk(): Chunk {
    const chunk = this.chunks.shift() as Chunk;
    this.chunkBytes -= chunk.bytes;
    return chunk;
  }

  /** Stops reading if the sink has failed at a change of the chunk that was just taken, or if that chunk ends in a halt. */
  protected noteHalt({ halt, to }: Chunk, failure: BufferHalt | undefined): void {
    this.halt = failure ?? (halt && { ...halt, at: { ...to, index: 0 } });
    if (!this.halt) return;
    this.hasReachedHalt = true;
    this.chunks.length = 0;
  }
}

/** The part of the chunk from `tail` on, if it was decoded just as a reader from there would have decoded it. */
function partFrom(tail: ReadOffset, chunk: Chunk): Chunk | undefined {
  const { offset, bookmark } = tail;
  if (offset < chunk.from.offset || offset > chunk.to.offset) return undefined;
  if (offset === chunk.from.offset) return isSameBookmark(bookmark, chunk.from.bookmark) ? chunk : undefined;
  const first = Math.min(chunk.decoded.countBefore(offset), chunk.last);
  const theirs = first < chunk.last ? chunk.decoded.bookmarkBefore(first) : chunk.to.bookmark;
  return isSameBookmark(bookmark, theirs) ? chunk.with({ from: tail, first }) : undefined;
}

/** After an unreadable record that the operator has skipped, the decoder begins afresh. */
function withoutSkippedHalt(chunk: Chunk, cursor: Cursor): Chunk {
  const record = chunk.halt?.record;
  if (!record || !isSkipped(cursor, record.offset, 0)) return chunk;
  return chunk.with({ last: chunk.last + 1, to: { offset: record.offset + 1 }, halt: undefined });
}
