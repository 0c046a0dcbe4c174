import type { KafkaRecord } from '../../core/broker.js';
import type { Change } from '../../core/change.js';
import type { Bookmark, Message } from '../../core/format.js';
import { type Mark, MarkKeeper, type Proof, proofOf } from './watermarks.js';

/** Between two records: `offset` is the next to read. */
export type Place = { readonly offset: number; readonly bookmark?: Bookmark };

/** One record, and what the decoder made of it. */
export interface Step {
  readonly record: KafkaRecord;
  readonly message: Message | undefined;
  readonly before: Bookmark | undefined;
  readonly after: Bookmark | undefined;
}

/** Before change `index` of the message that ends at `offset`. */
export type ShardPoint = { readonly shard: string; readonly offset: number; readonly index: number };

export type Cursor = Place & {
  readonly cluster: string | null;
  /** Set while the cursor is from a topic that this one has replaced. */
  readonly topic?: string;
  /** How many changes of the message that ends at `offset` are already done. */
  readonly index: number;
  readonly proof?: Proof;
  readonly marks: readonly Mark[];
  /** A new cluster can interleave shards differently, so some go on from further ahead than `offset`. */
  readonly ahead?: readonly ShardPoint[];
  /** It stands at the log's beginning, and has yet to see a record. */
  readonly atEarliest?: true;
  /** Until it has marks: when the log was last seen to hold no message for it, in Unix seconds. */
  readonly emptyAt?: number;
};

/** Fillers are all alike, so they prove little. */
const MAX_FILLER_BYTES = 2;

export function cursorAt(cluster: string | null, offset: number): Cursor {
  return { cluster, offset, index: 0, marks: [] };
}

/** The oldest offset that is still needed: the head of an unfinished message, or else the place itself. */
export function readFrom({ offset, bookmark }: Place): number {
  return bookmark?.from ?? offset;
}

/** The source time up to which every shard has been read. */
export function sourceTime({ marks }: Cursor): number | undefined {
  return marks.length > 0 ? Math.min(...marks.map((mark) => mark.time)) : undefined;
}

/** Whether the change lies behind the cursor. */
export function hasPassed(cursor: Cursor, change: Change): boolean {
  if (isBefore(change, cursor)) return true;
  return cursor.ahead?.some((point) => point.shard === change.origin.shard && isBefore(change, point)) ?? false;
}

/** No change of a later record lies behind the cursor. */
export function lastPassedOffset({ offset, ahead = [] }: Cursor): number {
  return Math.max(offset, ...ahead.map((point) => point.offset));
}

function isBefore({ origin, index }: Change, point: { readonly offset: number; readonly index: number }): boolean {
  return origin.offset < point.offset || (origin.offset === point.offset && index < point.index);
}

/** Moves the cursor over whole records, to `end`. */
export function pass(cursor: Cursor, steps: readonly Step[], end: Place): Cursor {
  if (end.offset === cursor.offset) return cursor;
  const telling = steps.findLast(({ record }) => (record.value?.length ?? 0) > MAX_FILLER_BYTES);
  const witness = telling ?? (cursor.proof ? undefined : steps.at(-1));
  const ahead = cursor.ahead?.filter(({ offset }) => offset >= end.offset);
  const finished = marksAfter(cursor.marks, steps, cursor.ahead);
  return {
    cluster: cursor.cluster,
    offset: end.offset,
    index: 0,
    bookmark: end.bookmark,
    proof: witness ? proofOf(witness.record) : cursor.proof,
    marks: finished,
    ahead: ahead?.length ? ahead : undefined,
    atEarliest: steps.length > 0 ? undefined : cursor.atEarliest,
    emptyAt: finished.length > 0 ? undefined : cursor.emptyAt,
  };
}

function marksAfter(marks: readonly Mark[], steps: readonly Step[], ahead: Cursor['ahead']): Mark[] {
  const keeper = new MarkKeeper(marks);
  for (const { record, message } of steps) {
    const isCounted = ahead?.some(({ shard, offset }) => shard === message?.shard && record.offset < offset);
    if (message && !isCounted) keeper.add(record, message);
  }
  return keeper.finish();
}

/** Moves the cursor over `steps`, and on to just before change `index` of `next`. */
export function stopBefore(cursor: Cursor, steps: readonly Step[], next: Step, index: number): Cursor {
  const passed = pass(cursor, steps, { offset: next.record.offset, bookmark: next.before });
  const marks = new MarkKeeper(passed.marks);
  const [last, coming] = [next.message?.changes[index - 1], next.message?.changes[index]];
  if (last)
    marks.add(next.record, { shard: last.origin.shard, changes: [last], time: last.origin.time, heartbeat: undefined });
  else if (coming) marks.expect(coming);
  return {
    ...passed,
    index,
    bookmark: next.before,
    proof: index === 0 && passed.proof ? passed.proof : proofOf(next.record),
    marks: marks.finish(),
    atEarliest: undefined,
    emptyAt: undefined,
  };
}
