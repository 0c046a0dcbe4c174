import type { GroupOffset, OffsetRange } from '../../core/broker.js';
import { isoSeconds } from '../../core/clock.js';
import type { Acceptance } from '../../core/sink.js';
import type { Start } from '../../core/start.js';
import type { Call } from '../call.js';
import type { Stream } from '../reading/reader.js';
import { type Cursor, cursorAt, sourceTime } from './cursor.js';
import { expired, relocate, type Search } from './failover.js';
import { leavesGap, ownCommit, startBeyondGroup } from './group-gap.js';
import { type Standing, standingOf } from './proof.js';
import { anchored, earliestCursor, pinStart } from './start.js';
import { advanceToTime, checkComplete, checkRetained, offsetBefore } from './time-search.js';

/** Where a sink stands in a partition, or how to find out. */
export type Position = {
  /** Rises whenever offsets may step back. */
  readonly epoch: number;
  /** Not yet looked up on the broker. */
  readonly start?: Start;
  /** A start time that the log has not reached. Until it does, `cursor` is only how far we have looked. */
  readonly since?: number;
  readonly orEarliest?: boolean;
  readonly cursor?: Cursor;
  readonly search?: Search;
  /** Of a first start: the group's offset, which it must not lie beyond. Null if that is yet to be looked up. */
  readonly committed?: GroupOffset | null;
  /** Of a new sink: where the other sinks stood. Only the log can tell which of these is the slowest. */
  readonly rivals?: readonly Position[];
};

export interface Placement {
  readonly position: Position;
  /** Why delivery cannot begin yet. Without it, the position has a proven cursor. */
  readonly waiting?: string;
  /** It waits for its start time, and its cursor says how far this log has been looked through. */
  readonly isScanning?: boolean;
  /** The stored cursor, where it lay before the log's beginning and was found again further on. */
  readonly maybeExpired?: Cursor;
  /** What the seek or skip that led here has given up. */
  readonly acceptance?: Acceptance;
}

/** Turns a stored position into a cursor that is proven against this connection's log. Throws a halt if it cannot. */
export async function place(call: Call, stream: Stream, { rivals = [], ...stored }: Position): Promise<Placement> {
  const own = await placeChecked(call, stream, stored);
  const others: Placement[] = [];
  for (const rival of rivals) others.push(await placeChecked(call, stream, rival));
  if (others.length === 0) return own;

  const placements = [own, ...others];
  const lost = placements.find(({ waiting, isScanning }) => waiting !== undefined && !isScanning);
  if (lost)
    return { position: { ...own.position, rivals: others.map(({ position }) => position) }, waiting: lost.waiting };
  const epoch = Math.max(...placements.map(({ position }) => position.epoch));
  const { cursor } = slowest(placements.map(({ position }) => ({ epoch, cursor: position.cursor }))) as Position;
  if (cursor) await requireOrder(stream, cursor, placements);
  if (placements.some(({ isScanning }) => !isScanning))
    return { position: { epoch, cursor: cursor && { ...cursor, ahead: undefined } } };
  const since = Math.min(...placements.map(({ position }) => position.since ?? 0));
  return { position: { epoch, since, cursor }, waiting: own.waiting };
}

/**
 * A cursor that retention has passed can be found again in a run that the vendor repeated, beyond a sink that was ahead
 * of it. From there, later changes would come before those that it has yet to read.
 */
async function requireOrder(stream: Stream, first: Cursor, placements: readonly Placement[]): Promise<void> {
  // Where the slowest was found again too, nothing shows that this is the old log.
  if (placements.some(({ maybeExpired, position }) => maybeExpired && position.cursor === first)) return;
  for (const { maybeExpired, position } of placements) {
    const isBeyond = maybeExpired && (position.cursor as Cursor).offset > first.offset;
    if (isBeyond && (sourceTime(maybeExpired) ?? 0) <= (sourceTime(first) ?? 0))
      throw expired(stream, maybeExpired, await stream.log.range());
  }
}

/** Halts where a first start would pass over what follows the group's offset. */
async function placeChecked(call: Call, stream: Stream, { committed: known, ...stored }: Position): Promise<Placement> {
  const placement = await placeOne(call, stream, stored);
  const committed = known === null ? await ownCommit(call, stream) : known;
  const { position, waiting } = placement;
  if (!committed) return placement;
  if (waiting !== undefined && position.since === undefined)
    return { ...placement, position: { ...position, committed } };
  if (!(await leavesGap(call, stream, committed, position))) return placement;
  // The operator may have answered the halt by correcting `source.start`.
  const corrected = stored.start
    ? undefined
    : await placeOne(call, stream, { epoch: stored.epoch, start: call.relay.start });
  if (corrected && !(await leavesGap(call, stream, committed, corrected.position))) return corrected;
  throw await startBeyondGroup(stream, committed, position);
}

async function placeOne(call: Call, stream: Stream, stored: Position): Promise<Placement> {
  const { log } = stream;
  const { epoch, start } = stored;
  const position: Position = start ? { epoch, ...(await pinStart(call, stream, start)) } : stored;
  const { cursor, since, search } = position;
  const range = await log.range();
  const standing = cursor && (await standingOf(cursor, log, range));

  if (since !== undefined) return placeAtTime(call, stream, range, { ...position, since }, standing);
  if (!cursor || standing === 'proven') {
    const proven = cursor && (cursor.proof || !cursor.atEarliest) ? cursor : earliestCursor(stream, range);
    return { position: { epoch, cursor: await anchored(stream, proven, call.now) } };
  }
  if (standing === 'expired') throw expired(stream, cursor, range);
  const mayBeExpired = standing === 'below';
  const found = await relocate(call, stream, range, { cursor, search, mayBeExpired });
  if ('cursor' in found)
    return { position: { epoch: epoch + 1, cursor: found.cursor }, maybeExpired: mayBeExpired ? cursor : undefined };
  return { position: { epoch, cursor, search: found.search }, waiting: found.waiting };
}

async function placeAtTime(
  call: Call,
  stream: Stream,
  range: OffsetRange,
  position: Position & { readonly since: number },
  standing: Standing | undefined,
): Promise<Placement> {
  const { cursor, since, orEarliest } = position;
  const waiting = `No message from ${isoSeconds(since)} or later has been found yet.`;
  const isLost = standing !== undefined && standing !== 'proven';
  let from = isLost ? undefined : cursor;
  if (!from?.proof || from.atEarliest) {
    if (!isLost || orEarliest) await checkRetained(stream, range, since, orEarliest || range.earliest === 0);
    else if (!(await checkComplete(stream, range, since, cursor))) return { position, waiting };
    from = cursorAt(stream.log.cluster, await offsetBefore(stream, range, since));
  }
  // A call may have found the time in the old log, delivered from there and crashed.
  const epoch = position.epoch + (isLost ? 1 : 0);
  const reached = await advanceToTime(stream, from, since, () => call.isPastBound);
  if (reached.found) return { position: { epoch, cursor: await anchored(stream, reached.cursor, call.now) } };
  return { position: { epoch, since, orEarliest, cursor: reached.cursor }, waiting, isScanning: true };
}

/** The position that has the most still to read. Between logs that is only a guess, by their times. */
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
