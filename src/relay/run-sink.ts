import { LoadTask } from './backfill/load-task.js';
import type { Call } from './call.js';
import { mayRun } from './delivery/may-run.js';
import { SinkTask } from './delivery/sink-task.js';
import type { OpenPartition } from './open-partition.js';
import type { CallPlan, PlannedSink } from './plan.js';

/** Runs one sink in the partitions whose leases cover it. Its load runs only if that is every partition. It never throws. */
export async function runSink(
  call: Call,
  { partitions: all, topic, loads }: CallPlan,
  { activeSink, masks }: PlannedSink,
  open: readonly OpenPartition[],
): Promise<void> {
  const { name } = activeSink.route;
  const { isMerged } = activeSink.settings;
  const covered = open.filter(({ lease }) => lease.covers(name)).sort((a, b) => a.number - b.number);
  for (const { number } of open)
    if (!covered.some((other) => other.number === number)) activeSink.siblings.note(number, 'left');
  if (isMerged && covered.length < all.length) return;

  const isPaused = topic.paused.includes(name);
  const members = covered.map((partition) => activeSink.join(partition, isPaused));
  const groups = isMerged ? [members] : members.map((sinkPartition) => [sinkPartition]);
  const tasks = groups
    .filter((group) => !isPaused && mayRun(call, group))
    .map((group) => new SinkTask(call, activeSink, group));
  for (const { number, isRunning } of members) if (!isRunning) activeSink.siblings.note(number, 'left');

  const { backfill } = call.relay;
  const hasAll = tasks.flatMap(({ partitions }) => partitions).length === all.length;
  const load =
    backfill && hasAll && loads.hasWork(activeSink.route)
      ? new LoadTask(call, activeSink, { backfill, loads, tasks, masks })
      : undefined;
  await Promise.all([load?.runToEnd(), ...tasks.map((task) => task.runToEnd())]);
}
