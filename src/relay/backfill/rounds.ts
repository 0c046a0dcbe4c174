import { toRelayError } from '../../core/errors.js';
import { LedgerMoved } from '../../core/sink.js';
import type { Call } from '../call.js';
import { LedgerKeeper } from '../checkpoint/cursor-row.js';
import { Lease } from '../checkpoint/lease.js';
import { reconcile } from '../checkpoint/sink-states.js';
import type { Roster } from '../checkpoint/topic.js';
import type { PartitionReport } from '../operations/report.js';
import type { Backfill, Route } from '../relay.js';
import { Track } from '../track.js';
import { changeJob, isActive, type Job } from './jobs.js';
import { Loader } from './loader.js';

/** How long the stream stands still at a time. */
const ROUND_MS = 2000;

/**
 * Loads for a moment, between two readings of the stream. A chunk is newer than the sink's cursors, and is delivered
 * while they stand still. Whatever was changed after them then comes in the stream, and so comes last.
 */
export class BackfillRounds {
  delivered = 0;
  /** Sinks that can do no more in this call. */
  private readonly spent = new Set<string>();
  private readonly triedAt = new Map<string, number>();

  constructor(
    private readonly call: Call,
    private readonly backfill: Backfill,
    private readonly starts: Roster['starts'],
  ) {}

  /** Answers whether the stream is to be read, and then another round tried. */
  async next(reports: readonly PartitionReport[]): Promise<boolean> {
    const { call } = this;
    // A sink that is behind gets its stream first: that is what retention can take.
    const isCaughtUp = (name: string): boolean =>
      reports.every(
        ({ lease, sinks }) =>
          lease === 'held' &&
          sinks.some(({ sink, status }) => sink === name && (status === 'caught-up' || status === 'silent')),
      );
    const ready = call.relay.routes.filter(
      ({ name }) => isActive(call.jobs.get(name)) && !this.spent.has(name) && isCaughtUp(name),
    );
    // In turn, from call to call too: a sink that fails can use up a short call.
    const lastTried = ({ name }: Route): number => this.triedAt.get(name) ?? call.jobs.get(name)?.triedAt ?? 0;
    const [route] = ready.toSorted((a, b) => lastTried(a) - lastTried(b));
    const job = route && call.jobs.get(route.name);
    const hasLoaded = this.triedAt.size > 0;
    if (!route || !job || reports.length < this.starts.size || call.isOver || (call.isPastBound && hasLoaded))
      return false;

    this.triedAt.set(route.name, call.now);
    const wait = (job.readyAt ?? 0) - call.now;
    if (wait > 0) await call.pause(Math.min(wait, ROUND_MS));
    if ((job.readyAt ?? 0) <= call.now) await this.withEveryLease(route, (lease) => this.load(route, job, lease));
    return !call.isPastBound;
  }

  private async withEveryLease({ name }: Route, work: (first: Lease) => Promise<void>): Promise<void> {
    const { call } = this;
    const attempts = await Promise.allSettled(
      [...this.starts].map(([partition, start]) =>
        Lease.take(call, partition, (document) => reconcile(document, call.relay.routes, start)),
      ),
    );
    const leases = attempts.flatMap((attempt) => (attempt.status === 'fulfilled' ? (attempt.value.lease ?? []) : []));
    try {
      // A seek that is yet to be made, in any partition, could give up changes that are newer than a chunk.
      const isSettled = leases
        .map((lease) => lease.stateOf(name))
        .every(({ move, position }) => !move && position?.cursor && position.since === undefined && !position.rivals);
      if (leases[0] && leases.length === attempts.length && isSettled) await work(leases[0]);
    } finally {
      await Promise.all(leases.map((lease) => lease.release()));
    }
  }

  private async load(route: Route, job: Job, lease: Lease): Promise<void> {
    const { call } = this;
    const [partition = 0] = this.starts.keys();
    const track = new Track(call, lease, route, partition, call.signal);
    track.isLoading = true;
    const ledger = route.sink.ledger && new LedgerKeeper(track, route.sink.ledger);
    let isOverruled = false;
    const overrule = (): void => {
      isOverruled = true;
    };
    if (ledger) await track.persist(() => ledger.consult(overrule));

    const loader = new Loader(track, this.backfill, ledger, job);
    const until = call.now + ROUND_MS;
    const mayGoOn = (): boolean =>
      !isOverruled && !loader.isStalled && !track.isFinished && !lease.ended.aborted && loader.job.tasks.length > 0;
    while (mayGoOn()) {
      await loader.step().catch(async (error) => {
        // Being cut off at the deadline is no failure.
        if (error instanceof LedgerMoved || call.isOver) loader.isStalled = true;
        else await track.backOff(toRelayError(error));
      });
      const hasStarted = loader.job.rows > job.rows || loader.job.tasks[0]?.pruning;
      if ((hasStarted && (call.now >= until || call.isPastBound)) || (loader.job.readyAt ?? 0) > call.now) break;
    }

    const progress = (await loader.finish()) ? loader.job : job;
    this.delivered += track.delivered;
    if (track.isFinished) this.spent.add(route.name);
    const saved = await call.retrying(
      () => changeJob(call.relay, route.name, (stored) => stored && merged(stored, job, progress, track, call.now)),
      call.deadlines.end,
    );
    if (saved) call.jobs.set(route.name, saved);
  }
}

/** Our progress on the tasks that are still wanted, with whatever an operator has changed meanwhile. */
function merged(stored: Job, before: Job, after: Job, { problem }: Track, now: number): Job {
  const tasks = stored.tasks.flatMap((task) =>
    before.tasks.some(({ id }) => id === task.id) ? after.tasks.filter(({ id }) => id === task.id) : [task],
  );
  const counts = stored.startedAt === before.startedAt && {
    rows: after.rows,
    removed: after.removed,
    readyAt: after.readyAt,
  };
  return {
    ...stored,
    ...counts,
    tasks,
    serial: after.serial,
    problem,
    triedAt: now,
    endedAt: tasks.length === 0 ? now : undefined,
  };
}
