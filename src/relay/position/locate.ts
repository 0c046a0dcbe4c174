import type { OffsetRange } from '../../core/broker.js';
import { isoSeconds } from '../../core/clock.js';
import type { Call } from '../call.js';
import type { Connection } from '../reading/reader.js';
import { type Cursor, cursorAt, sourceTime, withSlowestShards } from './cursor.js';
import { expired, relocate } from './failover.js';
import { leavesGap, ownCommit, startBeyondGroup } from './group-gap.js';
import type { Located, Position } from './position.js';
import { type CursorCheck, checkCursor } from './proof.js';
import { earliestCursor, pinStart, withWatermarks } from './start.js';
import { advanceToTime, checkComplete, checkRetained, offsetBefore, startMayBeLost } from './time-search.js';

/** Turns a stored position into a cursor that is proven for this connection's log. Throws a halt if it cannot. */
export async function locate(
  call: Call,
  connection: Connection,
  { rivals = [], ...stored }: Position,
): Promise<Located> {
  const located = await locateChecked(call, connection, stored);
  const others: Located[] = [];
  for (const other of rivals) others.push(await locateChecked(call, connection, other));
  if (others.length === 0) return located;

  const allLocated = [located, ...others];
  const unlocated = allLocated.find(({ waiting, awaitsStartTime }) => waiting !== undefined && !awaitsStartTime);
  if (unlocated)
    return {
      position: { ...located.position, rivals: others.map(({ position }) => position) },
      waiting: unlocated.waiting,
    };
  const epoch = Math.max(...allLocated.map(({ position }) => position.epoch));
  const { cursor } = slowest(allLocated.map(({ position }) => ({ epoch, cursor: position.cursor }))) as Position;
  if (cursor) await requireOrder(connection, cursor, allLocated);
  const cursors = allLocated.flatMap(({ position }) => position.cursor ?? []);
  if (allLocated.some(({ awaitsStartTime }) => !awaitsStartTime))
    return { position: { epoch, cursor: cursor && withSlowestShards(cursor, cursors) } };
  const since = Math.min(...allLocated.map(({ position }) => position.since ?? 0));
  return { position: { epoch, since, cursor }, waiting: located.waiting };
}

/**
 * Halts if an expired cursor was found again in a replay that lies after the cursor of a faster sink. Reading from the
 * faster sink's cursor would deliver later changes before the ones that the expired cursor has not read.
 */
async function requireOrder(connection: Connection, first: Cursor, allLocated: readonly Located[]): Promise<void> {
  // If `first` was also found by a search, this may be a new log, and then nothing has expired.
  if (allLocated.some(({ maybeExpired, position }) => maybeExpired && position.cursor === first)) return;
  for (const { maybeExpired, position } of allLocated) {
    const isBeyond = maybeExpired && (position.cursor as Cursor).offset > first.offset;
    if (isBeyond && (sourceTime(maybeExpired) ?? 0) <= (sourceTime(first) ?? 0))
      throw expired(connection, maybeExpired, await connection.log.range());
  }
}

/** Locates one position. Halts if a first start would skip changes that follow the group's offset. */
async function locateChecked(
  call: Call,
  connection: Connection,
  { committed: known, ...stored }: Position,
): Promise<Located> {
  const located = await locateOne(call, connection, stored);
  const committed = known === null ? await ownCommit(call, connection) : known;
  const { position, waiting } = located;
  if (!committed) return located;
  if (waiting !== undefined && position.since === undefined)
    return { ...located, position: { ...position, committed } };
  if (!(await leavesGap(call, connection, committed, position))) return located;
  // The operator may have answered the halt by correcting `source.start`.
  const corrected = stored.start
    ? undefined
    : await locateOne(call, connection, { epoch: stored.epoch, start: call.relay.start });
  if (corrected && !(await leavesGap(call, connection, committed, corrected.position))) return corrected;
  throw await startBeyondGroup(connection, committed, position);
}

async function locateOne(call: Call, connection: Connection, stored: Position): Promise<Located> {
  const { log } = connection;
  const { epoch, start } = stored;
  const position: Position = start ? { epoch, ...(await pinStart(call, connection, start)) } : stored;
  const { cursor, since, search } = position;
  const range = await log.range();
  const check = cursor && (await checkCursor(cursor, log, range));

  if (since !== undefined) return locateAtTime(call, connection, range, { ...position, since }, check);
  if (!cursor || check === 'proven') {
    const proven = cursor && (cursor.proof || !cursor.atEarliest) ? cursor : earliestCursor(connection, range);
    return { position: { epoch, cursor: await withWatermarks(connection, proven, call.now) } };
  }
  if (check === 'expired') throw expired(connection, cursor, range);
  const mayBeExpired = check === 'below';
  const found = await relocate(call, connection, range, { cursor, search, mayBeExpired });
  if ('cursor' in found)
    return {
      position: { epoch: epoch + 1, cursor: found.cursor },
      isExact: found.isExact,
      maybeExpired: mayBeExpired ? cursor : undefined,
    };
  return { position: { epoch, cursor, search: found.search }, waiting: found.waiting };
}

async function locateAtTime(
  call: Call,
  connection: Connection,
  range: OffsetRange,
  position: Position & { readonly since: number },
  check: CursorCheck | undefined,
): Promise<Located> {
  const { cursor, since, orEarliest } = position;
  const waiting = `No message from ${isoSeconds(since)} or later has been found yet.`;
  const isLost = check !== undefined && check !== 'proven';
  let from = isLost ? undefined : cursor;
  if (!from?.proof || from.atEarliest) {
    if (!isLost || orEarliest) await checkRetained(connection, range, since, orEarliest || range.earliest === 0);
    else if (!(await checkComplete(connection, range, since, cursor))) {
      // Retention has taken unread records, and a partition without heartbeats may never get another.
      if (check !== 'replaced' && call.now >= since * 1000) throw startMayBeLost(connection, since);
      return { position, waiting };
    }
    from = cursorAt(connection.log.cluster, await offsetBefore(connection, range, since));
  }
  // The epoch rises, because a call may have found the time in the old log, delivered from there and crashed.
  const epoch = position.epoch + (isLost ? 1 : 0);
  const reached = await advanceToTime(connection, from, since, () => call.isPastWorkDeadline);
  if (reached.found) return { position: { epoch, cursor: await withWatermarks(connection, reached.cursor, call.now) } };
  return {
    position: { epoch, since, orEarliest, cursor: reached.cursor },
    waiting,
    awaitsStartTime: true,
    isAtEnd: reached.isAtEnd,
  };
}

/** Returns the position that has the most left to read. Positions in different logs can only be compared by time. */
export function slowest(positions: readonly Position[]): Position | undefined {
  return positions.toSorted((a, b) => {
    const [left, right] = [a.cursor, b.cursor];
    if (left && right && left.cluster === right.cluster && a.epoch === b.epoch) {
      return left.offset - right.offset || left.index - right.index;
    }
    return (
      timeOf(a) - timeOf(b) || (left?.offset ?? 0) - (right?.offset ?? 0) || (left?.index ?? 0) - (right?.index ?? 0)
    );
  })[0];
}

function timeOf({ start, since, cursor }: Position): number {
  if (start?.at === 'latest') return Number.MAX_SAFE_INTEGER;
  if (start?.at === 'time') return start.time;
  return since ?? (cursor && sourceTime(cursor)) ?? 0;
}
