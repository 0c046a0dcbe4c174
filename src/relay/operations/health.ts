import { isoSeconds } from '../../core/clock.js';
import { faultKind, type Problem } from '../../core/errors.js';
import type { LogFacts, SinkState } from '../checkpoint/documents.js';
import { sourceTime } from '../position/cursor.js';

export interface Health {
  /**
   * `silent`: at the end of a log that has had no heartbeat for five minutes. `bounded`: stopped at a limit, with more
   * to read. `failing` may pass by itself; `halted` needs a person.
   */
  readonly status: 'caught-up' | 'silent' | 'bounded' | 'waiting' | 'paused' | 'failing' | 'halted';
  /** The next offset to read. */
  readonly offset?: number;
  /** Offsets left before the log's end. */
  readonly behind?: number;
  /** The source time that the cursor has reached. */
  readonly time?: string;
  /** How long ago that was, if there is more to read. An idle source has no lag. */
  readonly lagSeconds?: number;
  /** How long ago that was, if there is not. */
  readonly silenceSeconds?: number;
  /** How long the cursor can stand still before retention passes it. */
  readonly headroomSeconds?: number;
  readonly waiting?: string;
  /** What needs a person but does not stop the sink. */
  readonly warnings?: readonly string[];
  readonly problem?: Problem;
}

export const SILENT_AFTER_SECONDS = 300;
/** Both vendors' default. It is assumed until the log has been seen to shrink. */
const RETENTION_SECONDS = 86_400;
const SPLIT_WARNING =
  'A transaction is too large for one call, so it is being applied in parts. Until it ends, readers see only a part of it. Longer calls would avoid that.';

/** From stored state alone, so that a call and `status` say the same. `seenAt` is when that state was true. */
export function healthOf(
  state: SinkState,
  isPaused: boolean,
  log: LogFacts | undefined,
  now: number,
  seenAt = now,
): Health {
  const { position, waiting } = state;
  const warnings = state.longTransaction === 'split' ? [...(state.warnings ?? []), SPLIT_WARNING] : state.warnings;
  const problem = state.refusal ?? state.problem;
  const cursor = position?.cursor;
  const time = position?.since ?? (cursor && sourceTime(cursor));
  const behind = cursor && log?.cluster === cursor.cluster ? Math.max(0, log.end - cursor.offset) : undefined;
  const ageAt = (moment: number): number | undefined => time && Math.max(0, Math.floor(moment / 1000) - time);
  const isAtEnd = state.isCaughtUp === true && !isPaused && !problem;
  // Changes may have come since, and nobody has looked.
  const isStale = now - seenAt > SILENT_AFTER_SECONDS * 1000;
  const silenceSeconds = isAtEnd ? ageAt(seenAt) : undefined;

  let status: Health['status'] = isAtEnd ? 'caught-up' : 'bounded';
  if ((silenceSeconds ?? 0) > SILENT_AFTER_SECONDS) status = 'silent';
  if (waiting !== undefined) status = 'waiting';
  const code = problem?.code ?? state.stoppedBy;
  if (code) status = faultKind(code) === 'halt' ? 'halted' : 'failing';
  if (isPaused) status = 'paused';
  return {
    status,
    offset: cursor?.offset,
    behind,
    time: time === undefined ? undefined : isoSeconds(time),
    lagSeconds: isAtEnd && !isStale ? 0 : ageAt(now),
    silenceSeconds,
    headroomSeconds: time === undefined ? undefined : headroomOf(time, isAtEnd, log, now, seenAt),
    waiting,
    warnings,
    problem,
  };
}

function headroomOf(time: number, isAtEnd: boolean, log: LogFacts | undefined, now: number, seenAt: number): number {
  // At the end of the log, whatever comes next is at least as new as that moment.
  const needed = isAtEnd ? seenAt / 1000 : time;
  const measured = needed - (log?.oldestTime ?? needed);
  const whenSeen = log?.isExpiring ? measured : Math.max(measured, RETENTION_SECONDS - (seenAt / 1000 - needed));
  return Math.max(0, Math.round(whenSeen - (now - seenAt) / 1000));
}
