// A relay that has lost its state looks like a new one, and would begin at `start` again. Only the offset that it
// committed to its group shows that it has run before.

import type { GroupOffset } from '../../core/broker.js';
import { isoSeconds } from '../../core/clock.js';
import { RelayError, toRelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { Connection } from '../reading/reader.js';
import { isTimed, probe, scan } from '../reading/scan.js';
import { sourceTime } from './cursor.js';
import type { PinnedStart } from './position.js';
import { cursorAfterHistory, isInRange, lookUp } from './start.js';
import { offsetBefore } from './time-search.js';

/** Returns the group's offset, unless it is certain that this relay did not commit it. */
export async function ownCommit(call: Call, connection: Connection): Promise<GroupOffset | undefined> {
  const { format, log } = connection;
  if (!call.relay.commits) return undefined;
  const committed = await call.committed(log.partition).catch((error) => {
    // A login that may not read the group could not have committed to it.
    if (toRelayError(error).code !== 'BROKER_REFUSED') throw error;
  });
  if (!committed) return undefined;
  const time = format.committedTime(committed.metadata);
  if (committed.metadata !== format.commitMetadata(time)) return undefined;
  const range = await log.range();
  if (time === undefined || !isInRange(committed.offset, range)) return committed;
  // We commit the time that was reached before the offset. Alibaba's SDK commits the time of the record at it.
  const reached = sourceTime(await cursorAfterHistory(connection, range, committed.offset)) ?? time;
  const [next] = await probe(connection, committed.offset);
  return reached < time && next?.time === time ? undefined : committed;
}

/** Tells whether beginning at `start` would, or might, skip a change that comes after the group's offset. */
export async function leavesGap(
  call: Call,
  connection: Connection,
  committed: GroupOffset,
  start: PinnedStart,
): Promise<boolean> {
  try {
    const { cursor, since } = await lookUp(connection, { at: 'group' }, async () => committed);
    const from =
      since === undefined ? cursor?.offset : await offsetBefore(connection, await connection.log.range(), since);
    for await (const { records, halt, to } of scan(connection, from ?? 0)) {
      for (const { record, message } of records) {
        const isDelivered =
          start.since === undefined
            ? record.offset >= (start.cursor?.offset ?? 0)
            : isTimed(message) && message.time >= start.since;
        if (isDelivered) return false;
        if (message?.changes.length && (message.time ?? 0) >= (since ?? 0)) return true;
      }
      if (start.since === undefined && to.offset >= (start.cursor?.offset ?? 0)) return false;
      if (halt || call.isPastWorkDeadline) return true;
    }
    return false;
  } catch (error) {
    // The log no longer has the group's position.
    if (toRelayError(error).kind !== 'halt') throw error;
    return true;
  }
}

export async function startBeyondGroup(
  { log, format }: Connection,
  { offset, metadata }: GroupOffset,
  { since, cursor }: PinnedStart,
): Promise<RelayError> {
  const { partition } = log;
  const time = format.committedTime(metadata);
  const range = await log.range();
  const seek = (to: string): string => `"dts-relay seek --to ${to} --partition ${partition}"`;
  const isRetained = isInRange(offset, range);
  const start =
    since === undefined ? `${partition}=${Math.max(cursor?.offset ?? 0, range.earliest)}` : isoSeconds(since);
  return new RelayError('START_AMBIGUOUS', {
    message: `The state has no cursor for partition ${partition}, but the group has offset ${offset}${time === undefined ? '' : ` (${isoSeconds(time)})`}, which this relay may have committed before its state was lost. The start lies beyond that, so the changes in between would be skipped.`,
    nextStep: isRetained
      ? `To deliver them, run ${seek('group')}. If the offset is another consumer's, or to give them up, run ${seek(start)}.`
      : `The log no longer has that offset. To take what is left, run ${seek('earliest')}.`,
  });
}
