/** A sink with a `rate` is written to this many times a second, so that no second gets a burst. */
const WRITES_A_SECOND = 5;

/** One sink's `limits.changes` and `rate`, which all of its partitions share in one call. */
export class SinkLimits {
  /** When the rate allows the next write, in Unix milliseconds. */
  readyAt = 0;
  readonly largestBatch: number;
  private allowance: number;
  private reservations = 0;
  private waiters: (() => void)[] = [];

  constructor(
    changes: number | undefined,
    private readonly rate: number | undefined,
  ) {
    this.allowance = changes ?? Number.POSITIVE_INFINITY;
    this.largestBatch = Math.ceil((rate ?? Number.POSITIVE_INFINITY) / WRITES_A_SECOND);
  }

  /** Reserves up to `count` changes. It answers 0 only once no other write can give any back. */
  async reserve(count: number): Promise<number> {
    while (this.allowance <= 0 && this.reservations > 0) await new Promise<void>((wake) => this.waiters.push(wake));
    const reserved = Math.max(0, Math.min(this.allowance, count));
    this.allowance -= reserved;
    this.reservations++;
    return reserved;
  }

  /** It must follow each `reserve`. `unused` is negative if more was written, in order to finish a transaction. */
  release(unused: number): void {
    this.allowance += unused;
    this.reservations--;
    for (const wake of this.waiters.splice(0)) wake();
  }

  /** Sets time aside for `count` changes, and returns when they may be written. */
  schedule(count: number, now: number): number {
    if (this.rate === undefined) return now;
    const at = Math.max(now, this.readyAt);
    this.readyAt = at + (count * 1000) / this.rate;
    return at;
  }
}
