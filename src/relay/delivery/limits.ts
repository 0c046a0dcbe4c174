/** Writes of a rate-limited sink come this many times a second, so that no second gets a burst. */
const WRITES_A_SECOND = 5;

type Progress = 'reading' | 'awaiting' | 'caught-up' | 'left';

/** What the partitions of one call share about one sink. */
export class Share {
  /** A connection to it is open anyway, so checking costs little. */
  isContacted = false;
  /** When its rate allows the next write, in Unix milliseconds. */
  readyAt = 0;
  readonly largestBatch: number;
  private allowance: number;
  private reservations = 0;
  private waiters: (() => void)[] = [];
  private readonly progress = new Map<number, Progress>();

  constructor(
    changes: number | undefined,
    private readonly rate: number | undefined,
    private readonly partitionCount: number,
  ) {
    this.allowance = changes ?? Number.POSITIVE_INFINITY;
    this.largestBatch = Math.ceil((rate ?? Number.POSITIVE_INFINITY) / WRITES_A_SECOND);
  }

  /** Reserves up to `count` of `limits.changes`. None is left only once no other write can give any back. */
  async reserve(count: number): Promise<number> {
    while (this.allowance === 0 && this.reservations > 0) await new Promise<void>((wake) => this.waiters.push(wake));
    const reserved = Math.min(this.allowance, count);
    this.allowance -= reserved;
    this.reservations++;
    return reserved;
  }

  /** Follows each `reserve`. */
  settle(unused: number): void {
    this.allowance += unused;
    this.reservations--;
    for (const wake of this.waiters.splice(0)) wake();
  }

  /** Books time for `count` changes, and returns when they may go. */
  book(count: number, now: number): number {
    if (this.rate === undefined) return now;
    const at = Math.max(now, this.readyAt);
    this.readyAt = at + (count * 1000) / this.rate;
    return at;
  }

  note(partition: number, progress: Progress): void {
    this.progress.set(partition, progress);
  }

  /** The partition will be read no further in this call. */
  leave(partition: number): void {
    if (this.progress.get(partition) !== 'caught-up') this.note(partition, 'left');
  }

  /** Whether what one partition awaits may still come from another: in this call, in a later one, or not at all. */
  get outlook(): 'soon' | 'later' | 'never' {
    const all = [...this.progress.values()];
    if (all.length < this.partitionCount || all.includes('reading')) return 'soon';
    return all.includes('left') ? 'later' : 'never';
  }
}
