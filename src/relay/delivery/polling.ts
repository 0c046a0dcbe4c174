import type { Call } from '../call.js';
import { SAFE_WAIT_MS } from '../ordering/safe-wait.js';
import type { SinkBuffer } from '../queues/buffer.js';
import type { Holdup, Queue } from '../queues/queue.js';

export const POLL_MS = 250;
/** A lingering call looks for changes this often, for as long as some have come lately. */
const QUICK_POLL = { everyMs: 20, forMs: 10_000 };
/**
 * How long an open SQL transaction waits for the rest of the source's. Merged partitions may need the next vendor
 * checkpoint, and the database ends a session that has been silent for 15 seconds.
 */
const COMMIT_WAIT_MS = { merged: 12_000, single: 2000 };

/** Decides when a task at the log's end looks again, and whether the call waits for that. */
export class Polling {
  private quickUntil = 0;
  private locatedAt: number;
  /** The call waits for held changes only once, or a busy source with an idle partition would never let it end. */
  private awaitsUntil: number | undefined;
  private commitWaitSince: number | undefined;

  constructor(private readonly call: Call) {
    this.locatedAt = call.now;
  }

  get intervalMs(): number {
    return this.call.now < this.quickUntil ? QUICK_POLL.everyMs : POLL_MS;
  }

  noteChanges(): void {
    const { isLingering, now } = this.call;
    if (isLingering) this.quickUntil = now + QUICK_POLL.forMs;
    this.commitWaitSince = undefined;
  }

  /** Requests another fetch for the buffers that would not ask by themselves. Answers whether a fetch will follow. */
  readsOn({ buffers, holdup, isAtEnd }: Queue, mustProgress: boolean): boolean {
    const { isPastWorkDeadline, now } = this.call;
    if (isAtEnd || (isPastWorkDeadline && !mustProgress)) return false;
    // A partition that ended early has not been looked at while the others were being read.
    const isOutdated = (buffer: SinkBuffer): boolean =>
      holdup?.partitions.includes(buffer.partition) === true && now - buffer.answeredAt > POLL_MS;
    for (const buffer of buffers) if (buffer.isAtEnd ? isOutdated(buffer) : isPastWorkDeadline) buffer.request();
    return buffers.some(({ wantsMore }) => wantsMore);
  }

  /** Whether the held changes will be released so soon that this call should wait for them. */
  awaits(holdup: Holdup | undefined): boolean {
    const { now, deadlines } = this.call;
    const dueAt = holdup?.dueAt;
    if (dueAt !== undefined && dueAt <= now + SAFE_WAIT_MS) this.awaitsUntil ??= now + SAFE_WAIT_MS;
    return dueAt !== undefined && dueAt <= (this.awaitsUntil ?? 0) && Math.max(now, dueAt) + POLL_MS < deadlines.work;
  }

  /** Whether an open SQL transaction should go on waiting for the rest of the source's. */
  awaitsCommit({ settings }: Queue): boolean {
    const { now } = this.call;
    this.commitWaitSince ??= now;
    return (
      now - this.commitWaitSince < COMMIT_WAIT_MS[settings.isMerged ? 'merged' : 'single'] &&
      !this.call.isPastWorkDeadline
    );
  }

  msUntilPoll(queue: Queue | undefined): number {
    const { now, deadlines } = this.call;
    const atEnd = queue?.buffers.filter(({ isAtEnd }) => isAtEnd) ?? [];
    const last = Math.min(now, ...atEnd.map(({ answeredAt }) => answeredAt));
    return Math.max(1, Math.min(last + this.intervalMs, deadlines.work) - now);
  }

  pollIfDue({ buffers }: Queue): void {
    const { now } = this.call;
    for (const buffer of buffers) if (buffer.isAtEnd && now >= buffer.answeredAt + this.intervalMs) buffer.request();
  }

  pollNow({ buffers }: Queue): void {
    for (const buffer of buffers) buffer.request();
  }

  /** A partition whose cursor has not been found is searched again, in place of a poll. */
  isLocatingDue(): boolean {
    const { now } = this.call;
    const isDue = now >= this.locatedAt + POLL_MS;
    if (isDue) this.locatedAt = now;
    return isDue;
  }
}

export function describeHoldup(sink: string, holdup: Holdup | undefined): string {
  const { partitions = [] } = holdup ?? {};
  if (partitions.length === 0)
    return `Sink "${sink}" commits only whole transactions, and waits for the last one to end.`;
  const names = partitions.length === 1 ? `partition ${partitions[0]} has` : `partitions ${partitions.join(', ')} have`;
  return `Sink "${sink}" keeps the source's order, and holds its newest changes until ${names} passed them.`;
}
