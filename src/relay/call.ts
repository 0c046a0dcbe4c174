import { setMaxListeners } from 'node:events';
import type { GroupOffset } from '../core/broker.js';
import { sleep } from '../core/clock.js';
import { toRelayError } from '../core/errors.js';
import { type Deadlines, deadlinesOf } from './deadlines.js';
import type { CallOptions, Relay } from './relay.js';

/** How long the broker or the store may keep failing before the call gives up on it. */
const RETRY_MS = 5000;

/** What all the tasks of one call share: its deadlines, and the decision when it may end. */
export class Call {
  readonly startedAt: number;
  readonly deadlines: Deadlines;
  /** It tells this call's leases from those of every other call. */
  readonly id: string;
  private lingers: boolean;
  /** How many tasks have not yet caught up. */
  private busyCount = 0;
  private readonly listeners = new Set<() => void>();
  private readonly aborter = new AbortController();
  private readonly cancelTimer: () => void;

  constructor(
    readonly relay: Relay,
    readonly options: CallOptions,
  ) {
    const { clock, limits } = relay;
    this.lingers = options.linger ?? relay.lingers ?? false;
    this.startedAt = clock.now();
    this.deadlines = deadlinesOf(this.startedAt, limits.seconds, options.deadline);
    this.id = this.newToken();
    this.cancelTimer = clock.after(this.deadlines.io - this.startedAt, () => this.aborter.abort());
    // Every connection and every wait of every partition listens to these.
    setMaxListeners(0, this.aborter.signal, ...(options.stop ? [options.stop] : []));
  }

  /** It aborts when fetches and writes must be cut off. */
  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  /** It asks the clock too, since a process that was frozen can wake before its timers fire. */
  get isOver(): boolean {
    return this.signal.aborted || this.now >= this.deadlines.io || this.isStopped;
  }

  get isStopped(): boolean {
    return this.options.stop?.aborted === true;
  }

  get isPastWorkDeadline(): boolean {
    return this.isOver || this.now >= this.deadlines.work;
  }

  get now(): number {
    return this.relay.clock.now();
  }

  get isLingering(): boolean {
    return this.lingers;
  }

  /** While one sink is still working, those that have caught up keep reading, so that a slow sink delays no other. */
  get keepsPolling(): boolean {
    return !this.isPastWorkDeadline && (this.lingers || this.busyCount > 0);
  }

  /** A new failure would otherwise go unreported until the time bound. */
  stopLingering(): void {
    this.lingers = false;
    this.notify();
  }

  /** Keeps the call polling until the returned function is called. Calling that again does nothing. */
  beginWork(): () => void {
    let isDone = false;
    this.busyCount++;
    return () => {
      if (isDone) return;
      isDone = true;
      if (--this.busyCount === 0) this.notify();
    };
  }

  /** The listener runs when something changes that a waiting task may care about. Returns a function that removes it. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  newToken(): string {
    const { random } = this.relay;
    return [random(), random()].map((value) => value.toString(36).slice(2, 12)).join('');
  }

  async committed(partition: number): Promise<GroupOffset | undefined> {
    const { broker, group } = this.relay;
    return group === undefined ? undefined : broker.committed(group, partition, this.signal);
  }

  /** Waits, but not beyond the deadline or a stop. */
  sleep(ms: number, deadline = this.deadlines.work): Promise<void> {
    return sleep(this.relay.clock, Math.min(ms, deadline - this.now), this.options.stop);
  }

  /** The wait doubles from 100 ms to 1.6 s, with jitter. */
  backoff(failures: number): number {
    return 100 * 2 ** Math.min(failures, 4) * (0.75 + this.relay.random() / 2);
  }

  /** Repeats work on the broker or the store while its errors are transient. `progressed` starts the time limit again. */
  async retrying<T>(work: (progressed: () => void) => Promise<T>, until = this.deadlines.io): Promise<T> {
    let failures = 0;
    let since = this.now;
    const progressed = (): void => {
      failures = 0;
      since = this.now;
    };
    for (;;) {
      try {
        return await work(progressed);
      } catch (error) {
        const wait = this.backoff(failures++);
        if (toRelayError(error).kind !== 'transient' || this.now + wait >= Math.min(since + RETRY_MS, until)) {
          throw error;
        }
        await sleep(this.relay.clock, wait);
      }
    }
  }

  end(): void {
    this.cancelTimer();
    this.aborter.abort();
  }
}
