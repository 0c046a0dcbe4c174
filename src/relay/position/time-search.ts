import type { OffsetRange } from '../../core/broker.js';
import { isoSeconds } from '../../core/clock.js';
import { RelayError } from '../../core/errors.js';
import type { DecodedRecord } from '../reading/decoded-records.js';
import type { Connection } from '../reading/reader.js';
import { beginningOf, firstTimeOf, isTimed, probe, scan } from '../reading/scan.js';
import { type Cursor, pass, stopBefore } from './cursor.js';
import { MARGIN_SECONDS } from './watermarks.js';

/** A hint is usually close, so this many places are tried one by one. The others are then fetched together. */
const NEAR_PROBES = 3;

/**
 * Returns an offset before which every message is older than `time`, or else the earliest offset. Brokers index time in
 * different units, by their own clock, or not at all. So their answer is only a hint, from which this searches
 * backwards.
 */
export async function offsetBefore(connection: Connection, range: OffsetRange, time: number): Promise<number> {
  const [oldest] = await probe(connection, range.earliest);
  if (!oldest || oldest.time >= time) return range.earliest;

  const answers = await Promise.all(
    connection.format.timeIndexKeys(time).map((key) => connection.log.offsetForTime(key)),
  );
  const hints = answers.filter((offset) => offset !== undefined);
  const hint = Math.min(hints.length > 0 ? Math.max(...hints) : range.end, range.end);
  const isEarlyEnough = async (offset: number): Promise<boolean> => {
    for (const message of await probe(connection, offset)) {
      if (message.time >= time) break;
      // A long transaction is logged well after the times of its changes. Without an index, only heartbeats are
      // reliable.
      if (hints.length > 0 || message.heartbeat !== undefined) return true;
    }
    return false;
  };

  const offsets: number[] = [];
  for (let back = 0; hint - back > range.earliest; back = back * 4 + 16) offsets.push(hint - back);
  for (const offset of offsets.splice(0, NEAR_PROBES)) if (await isEarlyEnough(offset)) return offset;
  // This search cannot go on in a later call, so its round trips must not grow with the length of the log.
  const probes = offsets.map(isEarlyEnough);
  await Promise.allSettled(probes);
  for (const [i, offset] of offsets.entries()) if (await probes[i]) return offset;
  return range.earliest;
}

/** Throws if the log's oldest message is later than `time`. With `onlyWarn`, it warns and returns false instead. */
export async function checkRetained(
  connection: Connection,
  range: OffsetRange,
  time: number,
  onlyWarn = false,
): Promise<boolean> {
  const [oldest] = await probe(connection, range.earliest);
  if (!oldest) return true;
  if (firstTimeOf(oldest) <= time) {
    // The oldest message may belong to a long transaction, which was logged well after its time.
    const beginning = onlyWarn ? undefined : await beginningOf(connection, range.earliest);
    const latest = oldest.time > time ? time : time + MARGIN_SECONDS;
    if (Number.isFinite(beginning) && (beginning as number) > latest) throw startMayBeLost(connection, time);
    return true;
  }
  const message = `The start, ${isoSeconds(time)}, is before the oldest message of partition ${connection.log.partition}, from ${isoSeconds(firstTimeOf(oldest))}.`;
  if (onlyWarn) {
    connection.logger.warn(`${message} Reading begins there.`);
    return false;
  }
  throw new RelayError('START_OUT_OF_RANGE', {
    message,
    nextStep: 'Choose a later time, or earliest to take what is left.',
  });
}

/** Throws if a log that has lost its beginning may lack a change from `time` on. Returns false if it is empty. */
export async function checkComplete(
  connection: Connection,
  range: OffsetRange,
  time: number,
  seen: Cursor | undefined,
): Promise<boolean> {
  const beginning = await beginningOf(connection, range.earliest, seen?.marks);
  if (beginning === undefined) return false;
  if (beginning < time) return true;
  throw startMayBeLost(connection, time);
}

export function startMayBeLost(connection: Connection, time: number): RelayError {
  return new RelayError('START_OUT_OF_RANGE', {
    message: `The start, ${isoSeconds(time)}, may be before the oldest message of partition ${connection.log.partition}, which has been cut short or replaced.`,
    nextStep: 'Choose a later time, or earliest to take what is left.',
  });
}

/** Moves the cursor to the first message from `time` or later. If that is not `found`, a later call can continue. */
export async function advanceToTime(
  connection: Connection,
  from: Cursor,
  time: number,
  mustStop: () => boolean,
): Promise<{ cursor: Cursor; found: boolean; isAtEnd?: boolean }> {
  let cursor = from;
  /** This error came after the last message that was too old, so the unreadable record may be a wanted one. */
  let fault: RelayError | undefined;
  const passOlder = (records: readonly DecodedRecord[]): void => {
    const last = records.at(-1);
    if (!last) return;
    cursor = pass(cursor, records, { offset: last.record.offset + 1, bookmark: last.after });
    fault = undefined;
  };

  for await (const { records, halt, to, end } of scan(connection, from.offset)) {
    const next = records.findIndex(({ message }) => isTimed(message) && message.time >= time);
    const older = next === -1 ? records : records.slice(0, next);
    passOlder(older.slice(0, older.findLastIndex(({ message }) => isTimed(message)) + 1));
    const decoded = records[next];
    if (decoded) {
      // A message can hold several events, of which only the later are wanted.
      const { changes = [], heartbeat = 0 } = decoded.message ?? {};
      const change = changes.find(({ origin }) => origin.time >= time);
      if (change && change.index > 0 && heartbeat < time && !fault)
        cursor = stopBefore(cursor, [], decoded, change.index);
      return { cursor, found: true };
    }
    fault ??= halt?.error;
    if (cursor !== from && to.offset < end && mustStop()) return { cursor, found: false };
  }
  if (fault) throw fault;
  return { cursor, found: false, isAtEnd: true };
}
