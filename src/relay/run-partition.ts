import type { Call } from './call.js';
import { commitToGroup } from './checkpoint/group-commit.js';
import { OpenPartition } from './open-partition.js';
import { type PartitionReport, reportSink } from './operations/report.js';
import type { CallPlan } from './plan.js';
import { runSink } from './run-sink.js';
import type { LeaseResult } from './take-leases.js';

export interface EndedPartition {
  readonly report: PartitionReport;
  /** Another call came for this partition meanwhile, and left its work to this one. */
  readonly wasWoken: boolean;
}

/** Runs every sink in the partitions whose leases are being taken, and releases the leases. */
export async function runPartitions(
  call: Call,
  plan: CallPlan,
  leases: readonly Promise<LeaseResult>[],
): Promise<EndedPartition[]> {
  // Sinks that catch up early keep polling while a lease is still being waited for.
  const endWork = call.beginWork();
  const topicSinks = plan.sinks.filter(({ needsTopic }) => needsTopic);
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

/** Runs the sinks that read this partition by itself. The lease is kept until `needsLease` has ended too. */
async function runPartition(
  call: Call,
  plan: CallPlan,
  taking: Promise<LeaseResult>,
  needsLease: Promise<unknown> | undefined,
): Promise<EndedPartition> {
  const partition = await taking;
  if (!(partition instanceof OpenPartition)) return { report: partition, wasWoken: false };

  const partitionSinks = plan.sinks.filter(({ needsTopic }) => !needsTopic);
  // Even a sink that is paused must learn how close retention has come, so the log is always looked at.
  const looking = partition.use(async () => {}).catch(() => {});
  await Promise.all([looking, needsLease, ...partitionSinks.map((sink) => runSink(call, plan, sink, [partition]))]);

  const { lease, number } = partition;
  const members = plan.sinks.flatMap(({ activeSink }) => activeSink.in(number) ?? []);
  const proven = members.filter(({ provenOn }) => partition.isLatest(provenOn));
  await partition.close();
  await lease.release();
  if (!lease.isLost && !lease.error)
    await commitToGroup(
      call,
      lease,
      number,
      proven.map(({ checkpoint }) => checkpoint),
    );

  const sinks = members.map((sinkPartition) => reportSink(call, sinkPartition));
  const canReadOn = sinks.some(({ status }) => status === 'caught-up' || status === 'silent' || status === 'waiting');
  return {
    report: { partition: number, lease: lease.isLost ? 'lost' : 'held', sinks, problem: lease.error?.toJSON() },
    wasWoken: lease.wasWoken && canReadOn,
  };
}
