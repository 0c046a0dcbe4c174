import { type RelayError, toRelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import { CLOCK_ERROR_MS } from '../checkpoint/lease-fields.js';
import { Stop } from './stop.js';

const MAX_ATTEMPTS = 6;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** Decides whether work on a destination is tried again in this call. It throws `Stop` when it is not. */
export class Retries {
  private failuresInARow = 0;

  constructor(
    private readonly call: Call,
    private readonly signal: AbortSignal,
  ) {}

  noteSuccess(): void {
    this.failuresInARow = 0;
  }

  /** Waits before another attempt, if one is worth making before `deadline`. */
  async backOff(error: RelayError, deadline = this.call.deadlines.work): Promise<void> {
    const { call } = this;
    const asked = Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    const until = call.now + Math.max(call.backoff(this.failuresInARow++), asked);
    const isTransient = error.kind === 'transient';
    if (isTransient && this.failuresInARow < MAX_ATTEMPTS && until < deadline && !this.signal.aborted) {
      await call.sleep(until - call.now, deadline);
      if (!call.isOver) return;
    }
    const retryAt = asked > 0 ? Math.ceil(until) : undefined;
    // A stopped call has not used all of its retries, so a transient error is not reported.
    throw new Stop(call.isStopped && isTransient ? { retryAt } : { error, isFromSink: true, retryAt });
  }

  async run<T>(work: () => Promise<T>, deadline?: number): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        const result = await work();
        // Work that never failed must not hide that the writes around it keep failing.
        if (failures > 0) this.noteSuccess();
        return result;
      } catch (error) {
        if (error instanceof Stop) throw error;
        await this.backOff(toRelayError(error), deadline);
      }
    }
  }
}

/** Whether a stored time is still to come. A time beyond the longest wait does not count, since a wrong clock set it. */
export function isAhead(time: number | undefined, now: number): time is number {
  return time !== undefined && time > now && time <= now + MAX_RETRY_AFTER_MS + CLOCK_ERROR_MS;
}
