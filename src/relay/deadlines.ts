/** Holds the deadlines of a call in Unix milliseconds, earliest first. */
export interface Deadlines {
  /** No new work begins after this time. */
  readonly bound: number;
  /** Fetches and deliveries are aborted at this time, which leaves time to save. */
  readonly abort: number;
  /** The lease expires at this time. */
  readonly end: number;
}

const DEFAULT_SECONDS = 50;
const FINISH_MS = 3000;
const SAVE_MS = 1500;

/** `platformEnd` is the time at which the platform would kill the function. */
export function deadlinesOf(now: number, seconds: number | undefined, platformEnd: number | undefined): Deadlines {
  const never = Number.POSITIVE_INFINITY;
  const asked = now + (seconds ?? (platformEnd === undefined ? DEFAULT_SECONDS : never)) * 1000;
  const end = Math.min(asked + FINISH_MS + SAVE_MS, platformEnd ?? never);
  // A short call has the same deadlines, with smaller margins between them.
  const share = Math.max(0, end - now) / 4;
  const abort = end - Math.min(SAVE_MS, share);
  return { bound: Math.min(asked, abort - Math.min(FINISH_MS, share)), abort, end };
}
