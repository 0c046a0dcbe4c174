// Decides, for one call, how each sink reads the topic and which lease it needs.

import type { Change } from '../core/change.js';
import { completePartialUpdates } from './backfill/completion.js';
import type { Loads } from './backfill/loads.js';
import type { Call } from './call.js';
import type { Topic } from './checkpoint/topic.js';
import { SinkLimits } from './delivery/limits.js';
import { type SinkHooks, SinkRun } from './delivery/sink-run.js';
import { MaskReadAhead } from './masking/read-ahead.js';
import { studyChunk } from './masking/study.js';
import { hasTopicSet, type Route } from './relay.js';

/** A load that has failed takes its sink's leases from other calls this seldom, in order to try again. */
const RETRY_LOAD_MS = 60_000;

export interface PlannedSink {
  readonly run: SinkRun;
  readonly masks: MaskReadAhead | undefined;
  /** The call that reads the first partition runs the sink in every partition. */
  readonly needsTopic: boolean;
  /** Any call may run it in the partitions of its own share. */
  readonly allowsShares: boolean;
}

export interface CallPlan {
  readonly topic: Topic;
  readonly loads: Loads;
  readonly partitions: readonly number[];
  /** The partitions of this call's share. */
  readonly chosen: readonly number[];
  readonly sinks: readonly PlannedSink[];
}

/** A call that reads a partition twice makes a second plan, which goes on with the limits of the `earlier` one. */
export function planCall(call: Call, topic: Topic, loads: Loads, earlier: CallPlan | undefined): CallPlan {
  const { routes, limits } = call.relay;
  const partitions = [...topic.starts.keys()];
  const chosen = partitions.filter(call.options.chooses ?? (() => true));
  const isMerged = ({ order, sink }: Route): boolean =>
    (order ?? (sink.ledger ? 'source' : 'partition')) === 'source' && partitions.length > 1 && !hasTopicSet(call.relay);
  const isLoadDue = ({ name }: Route): boolean => {
    const { problem, triedAt = 0 } = loads.jobs.get(name) ?? {};
    return loads.isActive(name) && (!problem || Math.abs(call.now - triedAt) > RETRY_LOAD_MS);
  };

  const sinks = routes.map((route, index): PlannedSink => {
    // A sink can follow another only within one call.
    const group = routes.filter((other) => leaderOf(other, routes) === leaderOf(route, routes));
    const needsTopic = partitions.length > 1 && group.some((other) => isMerged(other) || loads.isActive(other.name));
    const allowsShares = !needsTopic || !group.some((other) => isMerged(other) || isLoadDue(other));
    const own = needsTopic && chosen[0] === partitions[0] ? partitions : chosen;
    // Calls that run side by side each get their partitions' part of the rate.
    const rate = route.rate && (route.rate * own.length) / partitions.length;
    const known = earlier?.sinks[index];
    const masks = known?.masks ?? (route.masks && new MaskReadAhead(call, route.name, route.masks, partitions.length));
    const run = new SinkRun(call, route, known?.run.limits ?? new SinkLimits(limits.changes, rate), {
      hooks: hooksOf(call, route, loads, masks),
      partitionCount: partitions.length,
      isMerged: isMerged(route),
    });
    for (const partition of partitions) if (!own.includes(partition)) run.siblings.note(partition, 'left');
    return { run, masks, needsTopic, allowsShares };
  });
  for (const { run } of sinks) run.leader = sinks.find((other) => other.run.route.name === run.route.after)?.run;
  return { topic, loads, partitions, chosen, sinks };
}

/** The first sink in a chain of `after`. */
function leaderOf(route: Route, routes: readonly Route[]): Route {
  const leader = routes.find(({ name }) => name === route.after);
  return leader ? leaderOf(leader, routes) : route;
}

function hooksOf(call: Call, route: Route, loads: Loads, masks: MaskReadAhead | undefined): SinkHooks {
  const { name, tables, sink, transform = (change: Change) => change } = route;
  const { backfill } = call.relay;
  return {
    async selectorFor(own, connection, chunk, retries) {
      if (masks) await studyChunk(call, masks, { own, connection, chunk });
      const job = sink.mirror && loads.jobs.get(name);
      const completed =
        job &&
        backfill &&
        (await retries.run(() =>
          completePartialUpdates(backfill.source, chunk, { job, tables, signal: own.partition.signal }),
        ));
      return (change) => {
        const whole = completed?.has(change) ? completed.get(change) : change;
        return whole && tables.selects(whole) ? transform(whole) : undefined;
      };
    },
    requestReload: backfill && ((table) => loads.requestReload(name, table)),
  };
}
