import type { OffsetRange } from '../../core/broker.js';
import { isoSeconds } from '../../core/clock.js';
import { RelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { Stream } from '../reading/reader.js';
import { beginningOf, probe, scan } from '../reading/scan.js';
import { type Cursor, cursorAt, pass, readFrom, sourceTime } from './cursor.js';
import { type Finding, Overlap, SHARD_LAG_SECONDS } from './overlap.js';
import { standingOf } from './proof.js';
import { anchored, earliestCursor } from './start.js';
import { offsetBefore } from './time-search.js';
import { MARGIN_SECONDS } from './watermarks.js';

/** A search of the new log that a later call can take up. */
export type Search = {
  /** Indexes LOOK_BACK_SECONDS. */
  readonly round: number;
  readonly fromEarliest: boolean;
  readonly at: Cursor;
  readonly findings: readonly Finding[];
};

type Relocation = { readonly cursor: Cursor } | { readonly search?: Search; readonly waiting: string };

/** Each round looks further back; the one after these reads from the earliest record. */
const LOOK_BACK_SECONDS = [MARGIN_SECONDS, SHARD_LAG_SECONDS];

/** Finds the cursor's place in a log where its offsets mean nothing. */
export async function relocate(
  call: Call,
  stream: Stream,
  range: OffsetRange,
  lost: { cursor: Cursor; search: Search | undefined; mayBeExpired: boolean },
): Promise<Relocation> {
  const { log } = stream;
  const { cursor, mayBeExpired } = lost;
  const time = sourceTime(cursor);
  if (mayBeExpired && (time === undefined || cursor.atEarliest)) throw expired(stream, cursor, range);
  if (time === undefined) return relocateUnread(call, stream, range, cursor);

  // A search that has read nothing cannot tell whether this is still the log that it began in.
  const canResume = lost.search?.at.proof && (await standingOf(lost.search.at, log, range)) === 'proven';
  // A shard that has not been seen yet may lie well before the others.
  const firstRound = cursor.marks.some(({ shard }) => shard !== '') ? 1 : 0;
  let search = lost.search && canResume ? lost.search : await beginRound(stream, range, time, firstRound);
  for (;;) {
    const overlap = new Overlap(cursor.marks, search.findings, { fromEarliest: search.fromEarliest, mayBeExpired });
    const from = search.at.offset;
    for await (const { steps, to, end } of scan(stream, from)) {
      for (const step of steps) overlap.add(step);
      const at = { ...pass(search.at, steps, { offset: to.offset }), marks: [] };
      search = { ...search, at, findings: overlap.findings };
      if (overlap.isComplete) break;
      if (call.isPastBound && at.proof && to.offset > from && to.offset < end) {
        return { search, waiting: `${describeSwitch(stream, cursor)} The search has reached offset ${to.offset}.` };
      }
    }

    if (!overlap.isComplete && overlap.awaited) {
      const needed = isoSeconds(overlap.awaited.time);
      return { search, waiting: `${describeSwitch(stream, cursor)} Waiting for the new log to reach ${needed}.` };
    }
    const found = overlap.cursor(log.cluster);
    const how = overlap.isExact ? 'just after the last change read' : 'an earlier point, so changes may repeat';
    if (found) return announce(stream, cursor, found, how);
    if (search.fromEarliest)
      throw mayBeExpired ? expired(stream, cursor, range) : await unproven(stream, cursor, time, range);
    search = await beginRound(stream, range, time, search.round + 1);
  }
}

/** The old log held nothing for the cursor, so the new one need only reach back to when that was seen. */
async function relocateUnread(call: Call, stream: Stream, range: OffsetRange, cursor: Cursor): Promise<Relocation> {
  const { emptyAt = Number.POSITIVE_INFINITY } = cursor;
  const beginning = await beginningOf(stream, range.earliest);
  if (beginning === undefined)
    return { waiting: `${describeSwitch(stream, cursor)} Waiting for the new log's first message.` };
  if (beginning >= emptyAt) throw await unproven(stream, cursor, emptyAt, range);
  return announce(
    stream,
    cursor,
    await anchored(stream, earliestCursor(stream, range), call.now),
    'nothing had been read yet',
  );
}

async function beginRound(stream: Stream, range: OffsetRange, time: number, round: number): Promise<Search> {
  const seconds = LOOK_BACK_SECONDS[round];
  const offset = seconds === undefined ? range.earliest : await offsetBefore(stream, range, time - seconds);
  return { round, fromEarliest: offset === range.earliest, at: cursorAt(stream.log.cluster, offset), findings: [] };
}

function announce(stream: Stream, old: Cursor, cursor: Cursor, how: string): Relocation {
  stream.logger.warn(`${describeSwitch(stream, old)} Going on from offset ${cursor.offset}: ${how}.`);
  return { cursor };
}

function describeSwitch({ log }: Stream, cursor: Cursor): string {
  if (cursor.topic !== undefined)
    return `Partition ${log.partition} is read from a new topic, in place of "${cursor.topic}".`;
  return cursor.cluster === log.cluster
    ? `The log of partition ${log.partition} was replaced: offset ${cursor.offset} no longer holds what it did.`
    : `Cluster changed from ${cursor.cluster} to ${log.cluster} for partition ${log.partition}.`;
}

function wayPast({ log }: Stream): string {
  return `To accept that, run "dts-relay seek --to earliest --partition ${log.partition}", and then "dts-relay backfill --tables '*'" to reload the tables.`;
}

export function expired(stream: Stream, cursor: Cursor, { earliest }: OffsetRange): RelayError {
  const offset = readFrom(cursor);
  return new RelayError('POSITION_EXPIRED', {
    message: `Retention has passed the cursor at offset ${offset} of partition ${stream.log.partition}, which now begins at offset ${earliest}.`,
    nextStep: `The changes in between are gone from the broker. ${wayPast(stream)}`,
    offset,
  });
}

async function unproven(stream: Stream, cursor: Cursor, time: number, range: OffsetRange): Promise<RelayError> {
  const [oldest] = await probe(stream, range.earliest);
  const until = oldest && oldest.time > time ? `, up to its first message at ${isoSeconds(oldest.time)},` : '';
  const lacks = cursor.marks.some(({ last }) => last) ? 'neither the last change read nor a' : 'no';
  return new RelayError('FAILOVER_UNPROVEN', {
    message: `${describeSwitch(stream, cursor)} The new log holds ${lacks} heartbeat from before ${isoSeconds(time)}, so the overlap is unproven.`,
    nextStep: `Changes from after that time${until} may be missing. ${wayPast(stream)}`,
    offset: cursor.offset,
  });
}
