import { toRelayError } from '../core/errors.js';
import { own } from '../core/json.js';
import type { Call } from './call.js';
import { takeLease } from './checkpoint/take-lease.js';
import { OpenPartition } from './open-partition.js';
import type { PartitionReport } from './operations/report.js';
import type { CallPlan } from './plan.js';
import { readSizes } from './reading/read-sizes.js';

/** It is the open partition if this call got the lease, and otherwise the partition's final report. */
export type LeaseResult = OpenPartition | PartitionReport;

/**
 * Takes the leases for one pass of a call. `wanted` lists the partitions to read in this pass: all of the topic's in the
 * first pass, and later those that must be read again. Only those that are also in the call's share are taken.
 *
 * If the share has the topic's first partition and some sink needs every partition, `wanted` is ignored. That sink's
 * lease is taken in the first partition before the others, so that two calls never get a half each.
 */
export async function takeLeases(
  call: Call,
  plan: CallPlan,
  wanted: readonly number[],
): Promise<Promise<LeaseResult>[]> {
  const { partitions, chosen, sinks } = plan;
  const [first = 0] = partitions;
  const topicSinks = sinks.filter(({ needsTopic }) => needsTopic).map(({ activeSink }) => activeSink.route.name);
  if (topicSinks.length === 0 || !chosen.includes(first)) {
    const numbers = shuffled(
      call,
      chosen.filter((partition) => wanted.includes(partition)),
    );
    return numbers.map((partition) => take(call, plan, partition, { topicSinks: [], count: numbers.length }));
  }

  const count = partitions.length;
  const taken = await take(call, plan, first, { topicSinks, count });
  const granted = topicSinks.filter((sink) => taken instanceof OpenPartition && taken.lease.covers(sink));
  const others = shuffled(call, (granted.length > 0 ? partitions : chosen).slice(1));
  return [
    Promise.resolve(taken),
    ...others.map((partition) => take(call, plan, partition, { topicSinks: granted, count })),
  ];
}

/** `count` partitions share the call's memory. */
async function take(
  call: Call,
  { topic, chosen, sinks }: CallPlan,
  partition: number,
  { topicSinks, count }: { readonly topicSinks: readonly string[]; readonly count: number },
): Promise<LeaseResult> {
  const { routes } = call.relay;
  const shared = chosen.includes(partition) ? sinks.filter(({ allowsShares }) => allowsShares) : [];
  const partitionSinks = shared
    .map(({ activeSink }) => activeSink.route.name)
    .filter((name) => !topicSinks.includes(name));
  if (topicSinks.length + partitionSinks.length === 0) return { partition, lease: 'taken', sinks: [] };
  try {
    const attempt = await takeLease(call, partition, topic.starts.get(partition) ?? null, {
      topic: topicSinks,
      partition: partitionSinks,
    });
    for (const { name, tables } of routes) {
      const state = attempt.lease ? attempt.lease.stateOf(name) : own(attempt.document.sinks, name);
      tables.addMatched(state?.matched ?? []);
    }
    if (!attempt.lease) for (const { activeSink } of sinks) activeSink.siblings.note(partition, 'left');
    if (!attempt.lease)
      return { partition, lease: 'taken', leaseUntil: new Date(attempt.until).toISOString(), sinks: [] };
    const sizes = readSizes(count, Math.max(...routes.map(({ sink }) => sink.batchSize)));
    return new OpenPartition(call, partition, attempt.lease, sizes);
  } catch (error) {
    for (const { activeSink } of sinks) activeSink.siblings.note(partition, 'left');
    return { partition, lease: 'none', sinks: [], problem: toRelayError(error).toJSON() };
  }
}

/** In a fixed order, the first partition would always use up `limits.changes`. */
function shuffled({ relay }: Call, partitions: readonly number[]): number[] {
  const ranked = partitions.map((partition) => ({ partition, rank: relay.random() }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ partition }) => partition);
}
