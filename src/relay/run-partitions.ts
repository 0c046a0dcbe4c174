import type { Call } from './call.js';
import { OpenPartition } from './open-partition.js';
import type { CallPlan } from './plan.js';
import { type EndedPartition, runPartition } from './run-partition.js';
import { runSink } from './run-sink.js';
import type { LeaseResult } from './take-leases.js';

/** Runs every sink in the partitions whose leases are being taken, and releases the leases. */
export async function runPartitions(
  call: Call,
  plan: CallPlan,
  leases: readonly Promise<LeaseResult>[],
): Promise<EndedPartition[]> {
  // Sinks that catch up early keep polling while a lease is still being waited for.
  const endWork = call.beginWork();
  const topicSinks = plan.sinks.filter(({ needsTopic }) => needsTopic);
  // A sink that needs every partition begins after all attempts at a lease. The leases are kept until it has ended.
  const topicRun = Promise.all(leases).then((taken) => {
    const open = taken.filter((partition) => partition instanceof OpenPartition);
    const runs = topicSinks.map((sink) => runSink(call, plan, sink, open));
    endWork();
    return Promise.all(runs);
  });
  // The first partition is released last, so that a call which has been waiting for it finds the others free.
  const others = leases
    .slice(1)
    .map((taking) => runPartition(call, plan, taking, topicSinks.length > 0 ? topicRun : undefined));
  const first = leases
    .slice(0, 1)
    .map((taking) =>
      runPartition(call, plan, taking, topicSinks.length > 0 ? Promise.all([topicRun, ...others]) : undefined),
    );
  const [ended] = await Promise.all([Promise.all([...first, ...others]), topicRun]);
  return ended;
}
