/** Holds the deadlines of a call in Unix milliseconds, earliest first. */
export interface Deadlines {
  /** No new fetch or write begins after this time. The docs call it the call's time bound. */
  readonly work: number;
  /** Fetches and deliveries are aborted at this time, which leaves time to save. */
  readonly io: number;
  /** The leases expire at this time, so the last save must be done by then. */
  readonly lease: number;
}

const DEFAULT_SECONDS = 50;
const FINISH_MS = 3000;
const SAVE_MS = 1500;

/** `platformEnd` is the time at which the platform would kill the function. */
export function deadlinesOf(now: number, seconds: number | undefined, platformEnd: number | undefined): Deadlines {
  const never = Number.POSITIVE_INFINITY;
  const asked = now + (seconds ?? (platformEnd === undefined ? DEFAULT_SECONDS : never)) * 1000;
  const lease = Math.min(asked + FINISH_MS + SAVE_MS, platformEnd ?? never);
  // A short call has the same deadlines, with smaller margins between them.
  const share = Math.max(0, lease - now) / 4;
  const io = lease - Math.min(SAVE_MS, share);
  return { work: Math.min(asked, io - Math.min(FINISH_MS, share)), io, lease };
}
