import { type Problem, RelayError, reasonOf, toRelayError } from '../core/errors.js';
import { isActive, readJobs, reportJob } from './backfill/jobs.js';
import { BackfillRounds } from './backfill/rounds.js';
import { Call } from './call.js';
import { loadRoster, type Roster } from './checkpoint/topic.js';
import { withMasksAhead } from './masking/loads.js';
import { publishHealth } from './operations/alerts.js';
import {
  addedUp,
  aimedAt,
  type PartitionReport,
  problemsOf,
  type Report,
  withAimedProblems,
} from './operations/report.js';
import type { CallOptions, Relay } from './relay.js';
import { relayPartition } from './run-partition.js';

/** Makes one bounded call. It reports failures rather than throwing them, and leaves no socket or timer behind. */
export async function callOnce(relay: Relay, options: CallOptions = {}): Promise<Report> {
  const call = new Call(relay, options);
  options.watch?.(() => [...call.progress.values()].flatMap((sinks) => sinks()));
  let partitions: PartitionReport[] = [];
  let loaded = 0;
  let failure: Problem | undefined;
  try {
    ({ partitions, loaded } = await relayAll(call));
  } catch (error) {
    failure = toRelayError(error).toJSON();
  }
  call.end();

  const { name, file, routes } = relay;
  const unmatched = routes.flatMap(({ name: sink, tables }) => tables.unmatched.map((pattern) => ({ sink, pattern })));
  const jobs = [...call.jobs].filter(
    ([sink, job]) => routes.some((route) => route.name === sink) && (job.endedAt ?? call.now) >= call.startedAt,
  );
  const backfills = jobs.map(([sink, job]) =>
    reportJob(sink, { ...job, problem: job.problem && aimedAt(job.problem, file, [sink]) }, call.now),
  );
  const report = {
    relay: name,
    durationMs: call.now - call.startedAt,
    delivered: partitions.flatMap(({ sinks }) => sinks).reduce((sum, { delivered }) => sum + delivered, loaded),
    backfills: backfills.length > 0 ? backfills : undefined,
    partitions: partitions.map((partition) => withAimedProblems(partition, file)),
    // Only a call that reads every partition knows.
    unmatched:
      partitions.length >= call.partitionCount && partitions.some(({ lease }) => lease === 'held') ? unmatched : [],
    problems: failure
      ? [failure]
      : [...problemsOf(partitions, file), ...backfills.flatMap(({ problem }) => problem ?? [])],
  };
  await publishHealth(call, report, failure);
  await closeRelay(relay);
  return report;
}

async function relayAll(call: Call): Promise<{ partitions: PartitionReport[]; loaded: number }> {
  const { relay, options } = call;
  const { starts, missing, paused } = await loadRoster(call);
  call.paused = paused;
  if (relay.backfill) call.jobs = await call.retrying(() => readJobs(relay));

  let { chooses = () => true } = options;
  if (relay.routes.some(({ name }) => isActive(call.jobs.get(name)))) {
    // A load needs every lease, so the call for the first partition reads them all, and the others stand back.
    const isFirst = chooses(0);
    chooses = () => isFirst;
    call.lingers = false;
  }

  let partitions = await relayChosen(call, starts, chooses);
  const rounds = relay.backfill && new BackfillRounds(call, relay.backfill, starts);
  while (rounds && (await withMasksAhead(call, () => rounds.next(partitions)))) {
    const earlier = partitions;
    const later = await relayChosen(call, starts, chooses);
    partitions = later.map((report, i) => (earlier[i] ? addedUp(earlier[i], report) : report));
  }
  partitions.push(...missing.map((partition) => notReached(partition, partitionMissing(relay, partition))));
  return { partitions, loaded: rounds?.delivered ?? 0 };
}

/** Reads the stream to its end, or to a bound. */
async function relayChosen(
  call: Call,
  starts: Roster['starts'],
  chooses: (partition: number) => boolean,
): Promise<PartitionReport[]> {
  const leave = (partition: number): void => {
    call.markCaughtUp(partition);
    for (const route of call.relay.routes) call.shareOf(route).leave(partition);
  };
  const chosen = [...starts].filter(([partition]) => chooses(partition));
  call.expect(
    chosen.map(([partition]) => partition),
    starts.size,
  );
  for (const partition of starts.keys()) if (!chooses(partition)) leave(partition);
  // In a random order, or the first partition would always use up `limits.changes`.
  const shuffled = chosen.map((entry) => ({ entry, rank: call.relay.random() })).sort((a, b) => a.rank - b.rank);
  const reports = await Promise.all(
    shuffled.map(({ entry: [partition, start] }) =>
      relayPartition(call, partition, start)
        .catch((error) => notReached(partition, toRelayError(error)))
        .finally(() => leave(partition)),
    ),
  );
  return reports.sort((a, b) => a.partition - b.partition);
}

function notReached(partition: number, error: RelayError): PartitionReport {
  return { partition, lease: 'none', sinks: [], problem: error.toJSON() };
}

function partitionMissing({ topic }: Relay, partition: number): RelayError {
  return new RelayError('PARTITION_MISSING', {
    message: `Topic "${topic}" no longer has partition ${partition}, so its unread changes cannot be reached.`,
    nextStep: 'If the subscription was rebuilt with fewer partitions, give the relay a new name and a start.',
  });
}

export async function closeRelay({ routes, store, backfill, logger }: Relay): Promise<void> {
  await Promise.all([store.close(), backfill?.source.close()]);
  await Promise.all(
    routes.map(({ name, sink, deadLetters }) =>
      Promise.all([sink.close(), deadLetters?.close()]).catch((error) =>
        logger.warn(`Sink "${name}" did not close cleanly: ${reasonOf(error)}.`),
      ),
    ),
  );
}
