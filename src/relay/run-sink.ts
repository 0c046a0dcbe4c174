import { LoadTask } from './backfill/load-task.js';
import type { Call } from './call.js';
import { isBackingOff, refusalOf } from './delivery/conclusion.js';
import type { SinkPartition } from './delivery/sink-partition.js';
import { SinkTask } from './delivery/sink-task.js';
import type { OpenPartition } from './open-partition.js';
import type { CallPlan, PlannedSink } from './plan.js';

/** Runs one sink's tasks in those of the partitions whose leases cover it, and its load if that is all of them. It never throws. */
export async function runSink(
  call: Call,
  { partitions: all, topic, loads }: CallPlan,
  { run, masks }: PlannedSink,
  open: readonly OpenPartition[],
): Promise<void> {
  const { name } = run.route;
  const { isMerged } = run.settings;
  const covered = open.filter(({ lease }) => lease.covers(name)).sort((a, b) => a.number - b.number);
  for (const { number } of open)
    if (!covered.some((other) => other.number === number)) run.siblings.note(number, 'left');
  if (isMerged && covered.length < all.length) return;

  const isPaused = topic.paused.includes(name);
  const members = covered.map((partition) => run.join(partition, isPaused));
  const groups = isMerged ? [members] : members.map((own) => [own]);
  const tasks = groups
    .filter((group) => !isPaused && mayRun(call, group))
    .map((group) => new SinkTask(call, run, group));
  for (const { number, isRunning } of members) if (!isRunning) run.siblings.note(number, 'left');

  const { backfill } = call.relay;
  const hasAll = tasks.flatMap(({ partitions }) => partitions).length === all.length;
  const load =
    backfill && hasAll && loads.isActive(name) ? new LoadTask(call, run, { backfill, loads, tasks, masks }) : undefined;
  await Promise.all([load?.runToEnd(), ...tasks.map((task) => task.runToEnd())]);
}

function mayRun(call: Call, group: readonly SinkPartition[]): boolean {
  for (const own of group) own.checkpoint.update({ refusal: refusalOf(own) });
  return !group.some((own) => own.checkpoint.state.refusal || isBackingOff(call, own));
}
