import type { KafkaRecord } from '../../../core/broker.js';
import type { Change } from '../../../core/change.js';
import { type ChangeOffset, type Cursor, hasPassed, pass, stopBefore } from '../../position/cursor.js';
import type { ReadOffset } from '../../reading/chunk.js';
import type { DecodedRecord, DecodedRecords } from '../../reading/decoded-records.js';
import { type BufferSettings, SinkBuffer } from '../buffer.js';
import type { Selector } from '../selector.js';
import { Boundaries } from './boundaries.js';
import { type Selection, select } from './selection.js';

/** Stands for the records of `decoded` from `first` to just before `last`. */
interface Range {
  readonly decoded: DecodedRecords;
  readonly first: number;
  readonly last: number;
}

/** Holds a partition's records for a sink that accepts its changes in the order of the log. */
export class PlainBuffer extends SinkBuffer {
  cursor: Cursor;
  readonly boundaries: Boundaries;
  /** The selector has failed at this change, so the cursor can never pass it. */
  private failed: Change | undefined;
  /** The task has taken these records, and the cursor has not passed them. */
  private pending: Range[] = [];
  private end: ReadOffset;

  constructor(
    settings: BufferSettings,
    awaitsCommit: boolean,
    /** Nothing looks at a change or a record again once the cursor has passed it. */
    private readonly forgetsPassed: boolean,
  ) {
    super(settings);
    this.cursor = settings.cursor;
    this.end = settings.cursor;
    this.boundaries = new Boundaries(awaitsCommit);
    this.reader.subscribe(this);
  }

  get doneBefore(): number | undefined {
    if (!this.forgetsPassed) return undefined;
    // A chunk that waits may be empty, and so end at the cursor.
    return Math.min(this.cursor.offset, (this.nextChunk?.to.offset ?? Number.POSITIVE_INFINITY) - 1);
  }

  protected get pendingBytes(): number {
    return this.pending.reduce((sum, { decoded, first, last }) => sum + decoded.bytesBetween(first, last), 0);
  }

  /** Returns what the sink gets of `nextChunk`. Its records stay pending until the cursor has passed them. */
  select(selector: Selector): Selection {
    const chunk = this.takeChunk();
    const selection = select(chunk, this.cursor, selector, this.boundaries);
    const { failure } = selection;
    if (chunk.first < chunk.last) this.pending.push(chunk);
    this.end = chunk.to;
    this.failed = failure?.change;
    this.noteHalt(chunk, failure && { error: failure.error, at: this.offsetOf(failure.change) });
    return selection;
  }

  offsetOf({ origin: { offset }, index }: Change): ChangeOffset {
    const { decoded, first } = this.rangeFrom(offset);
    return { offset, index, bookmark: decoded.bookmarkBefore(first) };
  }

  /** Returns the cursor that stands just before `next`, or without that as far on as it may. */
  cursorBefore(next = this.failed): Cursor {
    if (!next) return pass(this.cursor, this.essenceBefore(this.end.offset), this.end);
    const { offset, shard } = next.origin;
    const { decoded, first } = this.rangeFrom(offset);
    const cursor = stopBefore(this.cursor, this.essenceBefore(offset), decoded.at(first), next.index);
    // No change may be lost, so this is checked in production too, before a sink can store the cursor.
    if (!hasPassed(cursor, { shard, offset, index: next.index })) return cursor;
    throw new Error(`the cursor of partition ${this.partition} would pass a change that has not been written`);
  }

  /** Lists the pending records before this offset. */
  recordsBefore(offset: number): KafkaRecord[] {
    return this.pending
      .flatMap((range) => range.decoded.between(range.first, cutAt(range, offset)))
      .map(({ record }) => record);
  }

  /** `cursor` is one that `cursorBefore` has given. */
  moveTo(cursor: Cursor): void {
    this.cursor = cursor;
    this.pending = this.rangesFrom(cursor.offset);
    this.reader.wake();
  }

  private essenceBefore(offset: number): DecodedRecord[] {
    return this.pending.flatMap((range) => range.decoded.essence(range.first, cutAt(range, offset)));
  }

  private rangesFrom(offset: number): Range[] {
    return this.pending
      .map((range) => ({ decoded: range.decoded, first: cutAt(range, offset), last: range.last }))
      .filter(({ first, last }) => first < last);
  }

  private rangeFrom(offset: number): Range {
    const [range] = this.rangesFrom(offset);
    if (!range) throw new Error(`partition ${this.partition} has no pending record at offset ${offset}`);
    return range;
  }
}

/** Returns the index of the range's first record at or after the offset, or else the range's end. */
function cutAt({ decoded, first, last }: Range, offset: number): number {
  return Math.min(Math.max(decoded.countBefore(offset), first), last);
}
