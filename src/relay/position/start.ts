import type { GroupOffset, OffsetRange } from '../../core/broker.js';
import { RelayError, toRelayError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { Start } from '../../core/start.js';
import type { Call } from '../call.js';
import type { Connection } from '../reading/reader.js';
import { isTimed, PROBE_BYTES, probe, scan } from '../reading/scan.js';
import { type Cursor, cursorAt, pass, sourceTime } from './cursor.js';
import type { PinnedStart } from './position.js';
import { checkRetained } from './time-search.js';
import { proofOf, type Watermark, watermarkBefore } from './watermarks.js';

const LOOK_BACK_OFFSETS = [16, 128, 1024, 4096];

export function earliestCursor({ log }: Connection, range: OffsetRange): Cursor {
  return { ...cursorAt(log.cluster, range.earliest), atEarliest: true };
}

/**
 * Gives a proof and watermarks to a cursor that has read nothing, so that it can be found after a failover. They are
 * taken from the records that follow the cursor.
 */
export async function withWatermarks(connection: Connection, cursor: Cursor, now: number): Promise<Cursor> {
  if (cursor.marks.length > 0) return cursor;
  const marks = new Map<string, Watermark>();
  let { proof } = cursor;
  let reached = 0;
  try {
    for await (const { records } of scan(connection, cursor.offset, PROBE_BYTES)) {
      for (const { record, message } of records) {
        proof ??= proofOf(record);
        if (!isTimed(message) || (message.changes.length === 0 && message.heartbeat === undefined)) continue;
        const known = marks.get(message.shard);
        const mark = watermarkBefore(message, reached);
        if (!known?.last) marks.set(message.shard, { ...mark, ...known, last: mark.last });
        reached = message.heartbeat ?? reached;
      }
      if (marks.size > 0) return { ...cursor, proof, marks: [...marks.values()], emptyAt: undefined };
    }
  } catch (error) {
    // Delivery will reach the same unreadable record and halt there.
    if (toRelayError(error).kind !== 'halt') throw error;
  }
  return { ...cursor, proof, emptyAt: Math.floor(now / 1000) };
}

export async function pinStart(call: Call, connection: Connection, start: Start): Promise<PinnedStart> {
  const { now } = call;
  const pinned = await lookUp(connection, start, () => call.committed(connection.log.partition));
  return { ...pinned, cursor: pinned.cursor && (await withWatermarks(connection, pinned.cursor, now)) };
}

export async function lookUp(
  connection: Connection,
  start: Start,
  committed: () => Promise<GroupOffset | undefined>,
): Promise<PinnedStart> {
  const range = await connection.log.range();
  if (start.at === 'earliest') return { cursor: earliestCursor(connection, range) };
  if (start.at === 'cutover' && (await committed())) {
    throw new RelayError('START_AMBIGUOUS', {
      message: `The job says latest-offset, but its group has an offset in partition ${connection.log.partition}. A running Flink job goes on from its savepoint whatever its text says, so starting at the end could leave a gap.`,
      nextStep:
        'Stop the Flink job and add "--start group" to go on where it was. To give up what it has not read, add "--start latest", and confirm that with a seek if the relay asks for one.',
    });
  }
  if (start.at === 'latest' || start.at === 'cutover')
    return { cursor: await cursorAfterHistory(connection, range, range.end) };
  if (start.at === 'time') {
    const { time, orEarliest } = start;
    const cursor = earliestCursor(connection, range);
    // A log that begins at offset 0 has lost nothing to retention.
    const isRetained = await checkRetained(connection, range, time, orEarliest || range.earliest === 0);
    return isRetained ? { since: time, orEarliest, cursor } : { cursor };
  }
  const offset = start.at === 'offsets' ? own(start.offsets, String(connection.log.partition)) : undefined;
  if (offset !== undefined) return pinOffset(connection, range, offset, 'The start');

  const position = await committed();
  if (!position) return { cursor: earliestCursor(connection, range) };
  const time = connection.format.committedTime(position.metadata);
  if (time === undefined) return pinOffset(connection, range, position.offset, "The group's position");

  // The offset may be from before a failover. So the time that was committed with it decides, as it does for the
  // vendor's own clients.
  if (isInRange(position.offset, range)) {
    const cursor = await cursorAfterHistory(connection, range, position.offset);
    if (sourceTime(cursor) === time) return { cursor };
    // Alibaba's SDK commits the last record that it has processed, not the next.
    const [next] = await probe(connection, position.offset);
    if (next?.time === time) return { cursor };
  }
  return lookUp(connection, { at: 'time', time }, committed);
}

export function isInRange(offset: number, { earliest, end }: OffsetRange): boolean {
  return offset >= earliest && offset <= end;
}

async function pinOffset(
  connection: Connection,
  range: OffsetRange,
  offset: number,
  subject: string,
): Promise<PinnedStart> {
  if (isInRange(offset, range)) return { cursor: await cursorAfterHistory(connection, range, offset) };
  throw new RelayError('START_OUT_OF_RANGE', {
    message: `${subject}, offset ${offset}, is outside partition ${connection.log.partition}, which runs from ${range.earliest} to ${range.end}.`,
    nextStep: 'Choose an offset in that range, a time, or earliest to take what is left.',
    offset,
  });
}

/** Returns a cursor at `offset`. It reads a few earlier records, so that the cursor can be found after a failover. */
export async function cursorAfterHistory(connection: Connection, range: OffsetRange, offset: number): Promise<Cursor> {
  if (offset === range.earliest) return earliestCursor(connection, range);
  let cursor = cursorAt(connection.log.cluster, offset);
  for (const back of LOOK_BACK_OFFSETS) {
    const from = Math.max(range.earliest, offset - back);
    let sawHeartbeat = false;
    cursor = cursorAt(connection.log.cluster, from);
    try {
      for await (const { records, to } of scan(connection, from, PROBE_BYTES)) {
        const earlier = records.filter(({ record }) => record.offset < offset);
        sawHeartbeat ||= earlier.some(({ message }) => message?.heartbeat !== undefined);
        cursor = pass(cursor, earlier, { offset: Math.min(to.offset, offset) });
        if (to.offset >= offset) break;
      }
    } catch (error) {
      // Users often choose a start in order to get past unreadable records, so those must not halt it.
      if (toRelayError(error).kind !== 'halt') throw error;
    }
    if (from === range.earliest || sawHeartbeat || cursor.marks.some((mark) => mark.last)) break;
  }
  return { ...cursor, offset };
}
