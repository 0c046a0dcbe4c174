import type { GroupOffset } from '../../core/broker.js';
import type { Acceptance } from '../../core/sink.js';
import type { Start } from '../../core/start.js';
import type { Cursor } from './cursor.js';
import type { Finding } from './overlap.js';

/** A sink's cursor in one partition, or what is needed to find that cursor. It is a stored format. */
export type Position = {
  /** It rises whenever offsets may step back. */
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
  /** A new sink starts with the slowest of the other sinks. Only the log can tell which of their positions that is. */
  readonly rivals?: readonly Position[];
};

/** A start that no longer depends on when it is read. */
export type PinnedStart = Pick<Position, 'cursor' | 'since' | 'orEarliest' | 'committed'>;

/** A search of a new log, which a later call can continue. */
export type Search = {
  /** Each round looks further back. */
  readonly round: number;
  readonly fromEarliest: boolean;
  readonly at: Cursor;
  readonly findings: readonly Finding[];
};

/** A position that has been checked against the log of one connection. */
export interface Located {
  readonly position: Position;
  /** Why delivery cannot begin yet. Without this, the position has a proven cursor. */
  readonly waiting?: string;
  /** It waits for its start time, and its cursor says how far this log has been looked through. */
  readonly isScanning?: boolean;
  /** The stored cursor, if it lay before the log's beginning and was found again further on. */
  readonly maybeExpired?: Cursor;
  /** What the seek or skip that led here has given up. */
  readonly acceptance?: Acceptance;
}
