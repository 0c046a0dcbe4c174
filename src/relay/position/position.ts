import type { GroupOffset } from '../../core/broker.js';
import type { Acceptance } from '../../core/sink.js';
import type { Start } from '../../core/start.js';
import type { Cursor } from './cursor.js';
import type { ShardOverlap } from './overlap.js';

/** Holds a sink's cursor in one partition, or what is needed to find that cursor. This is a stored format. */
export type Position = {
  /** The epoch rises whenever offsets may go back, as after a seek or a failover. */
  readonly epoch: number;
  /** This start has not yet been looked up on the broker. */
  readonly start?: Start;
  /** The log has not reached this start time. Until it does, `cursor` is only how far the relay has looked. */
  readonly since?: number;
  readonly orEarliest?: boolean;
  readonly cursor?: Cursor;
  readonly search?: Search;
  /** A first start must not lie beyond this offset of the group. It is null until it has been looked up. */
  readonly committed?: GroupOffset | null;
  /** These are the positions of the other sinks. A new sink starts at the slowest, which only the log can identify. */
  readonly rivals?: readonly Position[];
};

/** Holds a start that has been looked up, so its meaning no longer changes with time as `latest` does. */
export type PinnedStart = Pick<Position, 'cursor' | 'since' | 'orEarliest' | 'committed'>;

/** Holds the progress of a search in a new log, so that a later call can continue it. */
export type Search = {
  /** Each round looks further back. */
  readonly round: number;
  readonly fromEarliest: boolean;
  readonly at: Cursor;
  readonly findings: readonly ShardOverlap[];
};

/** Holds a position that has been checked against the log of one connection. */
export interface Located {
  readonly position: Position;
  /** This says why delivery cannot begin yet. If it is missing, the position has a proven cursor. */
  readonly waiting?: string;
  /** The position waits for its start time. Its cursor only says how far this log has been searched. */
  readonly awaitsStartTime?: boolean;
  /** The cursor was found in a new log, just after the last change that was read. */
  readonly isExact?: boolean;
  /** The search for the start time has reached the end of the log. */
  readonly isAtEnd?: boolean;
  /** This is the stored cursor, if it lay before the beginning of the log and was found again later in the log. */
  readonly maybeExpired?: Cursor;
  /** This says which changes were given up by the seek or skip that led to this position. */
  readonly acceptance?: Acceptance;
}
