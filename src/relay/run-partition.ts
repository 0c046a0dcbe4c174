import { setMaxListeners } from 'node:events';
import { withTimeout } from '../core/clock.js';
import { reasonOf, toRelayError } from '../core/errors.js';
import type { Call } from './call.js';
import type { SinkState } from './checkpoint/documents.js';
import { Lease } from './checkpoint/lease.js';
import { reconcile } from './checkpoint/sink-states.js';
import { Lane } from './lane.js';
import { survey } from './operations/health.js';
import { addedUp, type PartitionReport, reportLane } from './operations/report.js';
import { readFrom, sourceTime } from './position/cursor.js';
import type { PinnedStart } from './position/start.js';
import { Bell, Pump } from './pump.js';
import { Track } from './track.js';

const COMMIT_MS = 2000;

/** One partition's share of a call. It is read again for as long as wake-ups find its lease taken. */
export async function relayPartition(
  call: Call,
  partition: number,
  start: PinnedStart | null,
): Promise<PartitionReport> {
  let { report, wasWoken } = await relayOnce(call, partition, start);
  while (
    wasWoken &&
    !call.isPastBound &&
    report.sinks.some(({ status }) => status === 'caught-up' || status === 'silent')
  ) {
    const again = await relayOnce(call, partition, start);
    if (again.report.lease === 'taken') break;
    report = addedUp(report, again.report);
    wasWoken = again.wasWoken;
  }
  return report;
}

/** Take the lease, deliver, save, release. */
async function relayOnce(
  call: Call,
  partition: number,
  start: PinnedStart | null,
): Promise<{ report: PartitionReport; wasWoken?: boolean }> {
  const { routes } = call.relay;
  const rememberMatches = (stateOf: (sink: string) => SinkState | undefined): void => {
    for (const { name, tables } of routes) tables.addMatched(stateOf(name)?.matched ?? []);
  };
  const attempt = await Lease.take(call, partition, (document) => reconcile(document, routes, start));
  if (!attempt.lease) {
    rememberMatches((sink) => attempt.held.sinks[sink]);
    const leaseUntil = new Date(attempt.held.lease?.until ?? 0).toISOString();
    return { report: { partition, lease: 'taken', leaseUntil, sinks: [] } };
  }

  const { lease } = attempt;
  rememberMatches((sink) => lease.stateOf(sink));
  const lanes = await deliver(call, lease, partition);
  call.markCaughtUp(partition);
  for (const { track, isCaughtUp } of lanes) track.conclude(isCaughtUp);
  await lease.release();
  if (!lease.isLost && !lease.error) await commit(call, partition, lanes);
  const sinks = lanes.map(reportLane);
  return {
    report: { partition, lease: lease.isLost ? 'lost' : 'held', sinks, problem: lease.error?.toJSON() },
    wasWoken: lease.wasWoken,
  };
}

async function deliver(call: Call, lease: Lease, partition: number): Promise<Lane[]> {
  const { broker, format, logger, routes } = call.relay;
  const cutOff = new AbortController();
  setMaxListeners(0, cutOff.signal);
  for (const signal of [call.signal, lease.ended]) signal.addEventListener('abort', () => cutOff.abort());
  const bell = new Bell();
  const lanes: Lane[] = [];
  const laneOf = (sink: string): Lane | undefined => lanes.find(({ track }) => track.route.name === sink);
  for (const route of routes)
    lanes.push(new Lane(new Track(call, lease, route, partition, cutOff.signal), laneOf, bell.ring));
  call.progress.set(partition, () => lanes.map(reportLane));
  let hasRead = false;

  try {
    await call.retrying(async (progressed) => {
      // Even with nothing to deliver: a sink that is paused or held back must still learn how retention is closing in.
      if (call.isOver || lease.ended.aborted) return;
      const log = await broker.open(partition, cutOff.signal);
      const pump = new Pump(call, { log, format, logger }, lease, lanes, bell);
      try {
        lease.log = await survey({ log, format, logger }, lease.log);
        await pump.run();
      } finally {
        log.close();
        await Promise.all(lanes.map((lane) => lane.detach()));
        hasRead ||= pump.hasRead;
        if (pump.hasServedAll) progressed();
      }
    });
  } catch (error) {
    // A fetch that is cut off at the deadline is a failure only if the call has read nothing.
    const isBound = lease.ended.aborted || (call.isPastBound && hasRead);
    if (!isBound) for (const lane of lanes) if (!lane.track.isPaused) lane.track.fail(toRelayError(error));
  }
  return lanes;
}

/** Shows the slowest cursor in the vendor's console. Nothing of ours depends on it. */
async function commit(call: Call, partition: number, lanes: readonly Lane[]): Promise<void> {
  const { broker, format, group, commits, clock, logger } = call.relay;
  const cursors = lanes.flatMap(({ isProven, track: { position } }) =>
    isProven && position.cursor ? [position.cursor] : [],
  );
  if (!commits || group === undefined || cursors.length < lanes.length) return;
  const times = cursors.map(sourceTime).filter((time) => time !== undefined);
  const metadata = format.commitMetadata(times.length < cursors.length ? undefined : Math.min(...times));
  if (metadata === undefined) return;
  const position = { offset: Math.min(...cursors.map(readFrom)), metadata };
  try {
    const ms = Math.min(COMMIT_MS, (call.deadlines.end - call.now) / 2);
    await withTimeout(clock, ms, (signal) => broker.commit(group, partition, position, signal));
  } catch (error) {
    logger.warn(`Partition ${partition}'s position was not committed to group "${group}": ${reasonOf(error)}.`);
  }
}
