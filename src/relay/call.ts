import { setMaxListeners } from 'node:events';
import type { GroupOffset } from '../core/broker.js';
import { sleep } from '../core/clock.js';
import { toRelayError } from '../core/errors.js';
import type { Job } from './backfill/jobs.js';
import { type Deadlines, deadlinesOf } from './deadlines.js';
import { Share } from './delivery/limits.js';
import type { SinkReport } from './operations/report.js';
import { readSizes } from './reading/read-sizes.js';
import type { CallOptions, Relay, Route } from './relay.js';

/** How long the broker or the store may keep failing before the call gives up on it. */
const PATIENCE_MS = 5000;

/** What the partitions of one call share: its time, each sink's limits, and whether it may end. */
export class Call {
  readonly startedAt: number;
  readonly deadlines: Deadlines;
  /** Tells this call's leases from every other's. */
  readonly id: string;
  sizes = readSizes(1, 0);
  partitionCount = 1;
  /** The sinks that an operator has paused. */
  paused: readonly string[] = [];
  /** For each partition, how its sinks stand at this moment. */
  readonly progress = new Map<number, () => SinkReport[]>();
  /** Backfills, by sink. */
  jobs = new Map<string, Job>();
  private chosenCount = 1;
  /** It ends at a new failure, which would otherwise go unreported until the time bound. */
  lingers: boolean;
  private readonly aborter = new AbortController();
  private poller = new AbortController();
  private readonly cancelTimer: () => void;
  private readonly shares = new Map<Route, Share>();
  private readonly busyPartitions = new Set<number>();

  constructor(
    readonly relay: Relay,
    readonly options: CallOptions,
  ) {
    const { clock, limits } = relay;
    this.lingers = options.linger ?? relay.lingers ?? false;
    this.startedAt = clock.now();
    this.deadlines = deadlinesOf(this.startedAt, limits.seconds, options.deadline);
    this.id = this.newToken();
    this.cancelTimer = clock.after(this.deadlines.abort - this.startedAt, () => this.aborter.abort());
    // Each connection and wait of each partition listens.
    setMaxListeners(0, this.aborter.signal, ...(options.stop ? [options.stop] : []));
  }

  /** Aborts when fetches and deliveries must be cut off. */
  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  /** Asks the clock too, since a process that was frozen can wake before its timers fire. */
  get isOver(): boolean {
    return this.signal.aborted || this.now >= this.deadlines.abort || this.isStopped;
  }

  get isStopped(): boolean {
    return this.options.stop?.aborted === true;
  }

  get isPastBound(): boolean {
    return this.isOver || this.now >= this.deadlines.bound;
  }

  get now(): number {
    return this.relay.clock.now();
  }

  /** While any sink is still working, those that have caught up keep reading: it must hold back only itself. */
  get keepsPolling(): boolean {
    return !this.isPastBound && (this.lingers || this.busyPartitions.size > 0);
  }

  /** Aborts when the last partition has caught up. */
  get caughtUp(): AbortSignal {
    return this.poller.signal;
  }

  /** `partitions` are this call's, of `total` in the topic. */
  expect(partitions: readonly number[], total: number): void {
    for (const partition of partitions) this.busyPartitions.add(partition);
    if (this.poller.signal.aborted) this.poller = new AbortController();
    setMaxListeners(0, this.poller.signal);
    this.partitionCount = total;
    this.chosenCount = partitions.length;
    this.sizes = readSizes(partitions.length, Math.max(...this.relay.routes.map(({ sink }) => sink.batchSize)));
  }

  markCaughtUp(partition: number): void {
    this.busyPartitions.delete(partition);
    if (this.busyPartitions.size === 0 && !this.lingers) this.poller.abort();
  }

  shareOf(route: Route): Share {
    // Calls that run side by side each get their partitions' part of the rate.
    const rate = route.rate && (route.rate * this.chosenCount) / this.partitionCount;
    const share = this.shares.get(route) ?? new Share(this.relay.limits.changes, rate, this.partitionCount);
    this.shares.set(route, share);
    return share;
  }

  newToken(): string {
    const { random } = this.relay;
    return [random(), random()].map((value) => value.toString(36).slice(2, 12)).join('');
  }

  async committed(partition: number): Promise<GroupOffset | undefined> {
    const { broker, group } = this.relay;
    return group === undefined ? undefined : broker.committed(group, partition, this.signal);
  }

  /** Waits, but not beyond the time bound or a stop. */
  pause(ms: number, deadline = this.deadlines.bound): Promise<void> {
    return sleep(this.relay.clock, Math.min(ms, deadline - this.now), this.options.stop);
  }

  /** From 100 ms, doubling to 1.6 s, with jitter. */
  backoff(failures: number): number {
    return 100 * 2 ** Math.min(failures, 4) * (0.75 + this.relay.random() / 2);
  }

  /** Repeats `work` while it fails in a way that may pass. It calls `progressed` to earn the full patience again. */
  async retrying<T>(work: (progressed: () => void) => Promise<T>, until = this.deadlines.abort): Promise<T> {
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
        if (toRelayError(error).kind !== 'transient' || this.now + wait >= Math.min(since + PATIENCE_MS, until)) {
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
