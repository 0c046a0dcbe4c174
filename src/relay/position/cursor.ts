import type { Change } from '../../core/change.js';
import type { Message } from '../../core/messages.js';
import type { ReadOffset } from '../reading/chunk.js';
import type { DecodedRecord } from '../reading/decoded-records.js';
import { type Proof, proofOf, type Watermark, WatermarkBuilder } from './watermarks.js';

/** Points just before change `index` of the message that ends at `offset`. */
export type ChangeOffset = ReadOffset & { readonly index: number };

/** Points just before a change of one shard. A shard may have been read further than the others. */
export type ShardOffset = { readonly shard: string; readonly offset: number; readonly index: number };

/** An operator has skipped changes `from` to `to` (by default, the end) of the message that ends at `offset`. */
export type SkippedChanges = { readonly offset: number; readonly from: number; readonly to?: number };

/** Says how far a sink has come in one partition. This is a stored format. */
export type Cursor = ReadOffset & {
  readonly cluster: string | null;
  /** This is set while the cursor still belongs to an old topic that the present one has replaced. */
  readonly topic?: string;
  /** This many changes of the message that ends at `offset` are already done. */
  readonly index: number;
  readonly proof?: Proof;
  readonly marks: readonly Watermark[];
  /**
   * These shards go on from further ahead than `offset`. That happens while another shard's changes are held back, and
   * after a failover, since a new cluster can interleave shards differently.
   */
  readonly ahead?: readonly ShardOffset[];
  /** These changes lie after the cursor. They are not delivered when the cursor reaches them. */
  readonly skips?: readonly SkippedChanges[];
  /** The cursor is at the beginning of the log and has not read a record yet. */
  readonly atEarliest?: true;
  /** The log was last seen to be empty at this time, in Unix seconds. It is kept until the cursor has watermarks. */
  readonly emptyAt?: number;
};

/** The vendor's filler records all have the same bytes, so they make a weak proof. */
const MAX_FILLER_BYTES = 2;

export function cursorAt(cluster: string | null, offset: number): Cursor {
  return { cluster, offset, index: 0, marks: [] };
}

/** Returns the source time up to which every shard has been read. */
export function sourceTime({ marks }: Cursor): number | undefined {
  return marks.length > 0 ? Math.min(...marks.map((mark) => mark.time)) : undefined;
}

/** Tells whether the cursor has passed change `index` of a shard's message. */
export function hasPassed(cursor: Cursor, at: ShardOffset): boolean {
  return isBefore(at, cursor) || (cursor.ahead?.some((end) => end.shard === at.shard && isBefore(at, end)) ?? false);
}

export function isSkipped({ skips }: Cursor, offset: number, index: number): boolean {
  return (
    skips?.some(({ from, to = Infinity, ...skip }) => skip.offset === offset && index >= from && index < to) ?? false
  );
}

/** Returns the highest offset of which the cursor may have passed a change, in any shard. */
export function lastPassedOffset({ offset, ahead = [] }: Cursor): number {
  return Math.max(offset, ...ahead.map((point) => point.offset));
}

export function isBefore(a: Omit<ShardOffset, 'shard'>, b: Omit<ShardOffset, 'shard'>): boolean {
  return a.offset < b.offset || (a.offset === b.offset && a.index < b.index);
}

/** Moves the cursor over whole records, to `end`. */
export function pass(cursor: Cursor, records: readonly DecodedRecord[], end: ReadOffset): Cursor {
  if (end.offset === cursor.offset) return cursor;
  const lastNonFiller = records.findLast(({ record }) => (record.value?.length ?? 0) > MAX_FILLER_BYTES);
  const proofRecord = lastNonFiller ?? (cursor.proof ? undefined : records.at(-1));
  const ahead = cursor.ahead?.filter(({ offset }) => offset >= end.offset);
  const skips = cursor.skips?.filter(({ offset }) => offset >= end.offset);
  const finished = marksAfter(cursor.marks, records, cursor.ahead);
  return {
    cluster: cursor.cluster,
    offset: end.offset,
    index: 0,
    bookmark: end.bookmark,
    proof: proofRecord ? proofOf(proofRecord.record) : cursor.proof,
    marks: finished,
    ahead: ahead?.length ? ahead : undefined,
    skips: skips?.length ? skips : undefined,
    atEarliest: records.length > 0 ? undefined : cursor.atEarliest,
    emptyAt: finished.length > 0 ? undefined : cursor.emptyAt,
  };
}

function marksAfter(
  marks: readonly Watermark[],
  records: readonly DecodedRecord[],
  ahead: Cursor['ahead'],
): Watermark[] {
  const builder = new WatermarkBuilder(marks);
  for (const { record, message } of records) {
    const isCounted = ahead?.some(({ shard, offset }) => shard === message?.shard && record.offset < offset);
    if (message && !isCounted) builder.add(record, message);
  }
  return builder.finish();
}

/** Moves the cursor over `records`, and on to just before change `index` of `next`. */
export function stopBefore(
  cursor: Cursor,
  records: readonly DecodedRecord[],
  next: DecodedRecord,
  index: number,
): Cursor {
  const passed = pass(cursor, records, { offset: next.record.offset, bookmark: next.before });
  const marks = new WatermarkBuilder(passed.marks);
  const [last, upcoming] = [next.message?.changes[index - 1], next.message?.changes[index]];
  if (last) marks.add(next.record, messageOf(last));
  else if (upcoming) marks.expect(upcoming);
  const finished = marks.finish();
  return {
    ...passed,
    index,
    bookmark: next.before,
    proof: index === 0 && passed.proof ? passed.proof : proofOf(next.record),
    marks: finished,
    atEarliest: undefined,
    emptyAt: finished.length > 0 ? undefined : passed.emptyAt,
  };
}

/** Moves single shards on to `ends`, which lie beyond the cursor. `records` must hold their records up to there. */
export function passShards(cursor: Cursor, records: readonly DecodedRecord[], ends: readonly ShardOffset[]): Cursor {
  const endOf = new Map(ends.map((end) => [end.shard, end]));
  const starts = new Map(cursor.ahead?.map((start) => [start.shard, start]));
  const marks = new WatermarkBuilder(cursor.marks);
  for (const { record, message } of records) {
    const end = message && endOf.get(message.shard);
    if (!end || record.offset < Math.max(cursor.offset, starts.get(end.shard)?.offset ?? 0)) continue;
    const last = record.offset === end.offset ? message.changes[end.index - 1] : undefined;
    if (record.offset < end.offset) marks.add(record, message);
    else if (last) marks.add(record, messageOf(last));
  }
  return { ...cursor, marks: marks.finish(), ahead: [...new Map([...starts, ...endOf]).values()] };
}

/** Moves each shard that is ahead of the cursor back to the slowest of `all`, together with its watermark. */
export function withSlowestShards(cursor: Cursor, all: readonly Cursor[]): Cursor {
  if (!cursor.ahead) return cursor;
  let { marks } = cursor;
  const ahead = cursor.ahead.map(({ shard }) => {
    const slowest = all.reduce((a, b) => (isBefore(endOfShard(b, shard), endOfShard(a, shard)) ? b : a), cursor);
    marks = [...marks.filter((mark) => mark.shard !== shard), ...slowest.marks.filter((mark) => mark.shard === shard)];
    return endOfShard(slowest, shard);
  });
  return { ...cursor, ahead, marks };
}

function endOfShard({ offset, index, ahead }: Cursor, shard: string): ShardOffset {
  const own = { shard, offset, index };
  return ahead?.find((end) => end.shard === shard && isBefore(own, end)) ?? own;
}

/** Returns the part of a message that ends with this change, as far as a watermark needs it. */
function messageOf(last: Change): Message {
  return {
    shard: last.origin.shard,
    changes: [last],
    controls: [],
    time: last.origin.time,
    heartbeat: undefined,
  };
}
