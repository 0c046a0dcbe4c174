import type { StreamEvent } from '../../ordering/event.js';
import { Fifo } from '../../ordering/fifo.js';
import {
  type ChangeOffset,
  type Cursor,
  hasPassed,
  isBefore,
  pass,
  passShards,
  type ShardOffset,
  stopBefore,
} from '../../position/cursor.js';
import type { Chunk, ReadOffset } from '../../reading/chunk.js';
import type { DecodedRecord } from '../../reading/decoded-records.js';

/** By shard, how many pending events the sink has accepted. A shard's events are always accepted in their order. */
export type Accepted = ReadonlyMap<string, number>;

export function offsetOf({ record, index }: StreamEvent): ChangeOffset {
  return { offset: record.record.offset, index, bookmark: record.before };
}

/** The events of one partition that a sink has yet to accept, and the cursor that stands before all of them. */
export class PendingEvents {
  bytes = 0;
  private records: DecodedRecord[] = [];
  private readonly shards = new Map<string, Fifo<StreamEvent>>();
  private end: ReadOffset;
  /** The cursor can never pass this event. */
  private failed: StreamEvent | undefined;
  private hasGrown = false;

  constructor(public cursor: Cursor) {
    this.end = cursor;
  }

  add(chunk: Chunk, events: readonly StreamEvent[], failed?: StreamEvent): void {
    for (const record of chunk.records) this.records.push(record);
    for (const event of events) {
      const queue = this.shards.get(event.shard) ?? new Fifo();
      if (queue.length === 0) this.shards.set(event.shard, queue);
      queue.push(event);
    }
    this.bytes += chunk.bytes;
    this.end = chunk.to;
    this.failed = failed;
    this.hasGrown = true;
  }

  /** Where the cursor would stand: before the first event that is left, with other shards ahead where they are. */
  cursorAfter(accepted: Accepted): Cursor {
    if (accepted.size === 0 && !this.hasGrown) return this.cursor;
    const cursor = this.computeCursor(accepted);
    this.requireUnpassed(cursor, accepted);
    return cursor;
  }

  private computeCursor(accepted: Accepted): Cursor {
    let next = this.failed;
    for (const [shard, events] of this.shards) {
      const event = events.at(accepted.get(shard) ?? 0);
      if (event && (!next || isBefore(offsetOf(event), offsetOf(next)))) next = event;
    }
    if (!next) return pass(this.cursor, this.records, this.end);

    const before = this.records.slice(0, this.records.indexOf(next.record));
    const cursor = stopBefore(this.cursor, before, next.record, next.index);
    const ahead = [...accepted]
      .map(([shard, count]) => this.endOf(shard, count))
      .filter(({ offset }) => offset > cursor.offset);
    return ahead.length > 0 ? passShards(cursor, this.records, ahead) : cursor;
  }

  /** `cursor` is what `cursorAfter` has given for these events. Returns the records that it has passed. */
  accept(accepted: Accepted, cursor: Cursor): DecodedRecord[] {
    if (cursor === this.cursor && accepted.size === 0) return [];
    for (const [shard, count] of accepted) this.shards.get(shard)?.remove(count);
    this.cursor = cursor;
    this.hasGrown = false;

    const ends = new Map(cursor.ahead?.map(({ shard, offset }) => [shard, offset]));
    const isPassed = ({ record, message }: DecodedRecord): boolean =>
      record.offset < cursor.offset || (message !== undefined && record.offset < (ends.get(message.shard) ?? 0));
    const passed = this.records.filter(isPassed);
    this.records =
      ends.size > 0 ? this.records.filter((record) => !isPassed(record)) : this.records.slice(passed.length);
    for (const { size } of passed) this.bytes -= size;
    return passed;
  }

  /** The place after the first `count` events of the shard. */
  private endOf(shard: string, count: number): ShardOffset {
    const events = this.shards.get(shard) as Fifo<StreamEvent>;
    const last = events.at(count - 1) as StreamEvent;
    const following = events.at(count) ?? this.failed;
    const { offset } = last.record.record;
    return following?.record === last.record
      ? { shard, offset, index: following.index }
      : { shard, offset: offset + 1, index: 0 };
  }

  /** No change may be lost, so this is checked in production too, before a sink can store the cursor. */
  private requireUnpassed(cursor: Cursor, accepted: Accepted): void {
    for (const [shard, events] of this.shards) {
      for (let index = accepted.get(shard) ?? 0; index < events.length; index++) {
        const event = events.at(index) as StreamEvent;
        if (!event.change) continue;
        if (!hasPassed(cursor, { shard, ...offsetOf(event) })) break;
        throw new Error(`the cursor of partition ${event.partition} would pass a change that has not been written`);
      }
    }
  }
}
