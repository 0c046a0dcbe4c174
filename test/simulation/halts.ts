import { faultKind } from '../../src/core/errors.js';

/** Fails the run if a call reports a problem that no injected fault accounts for. */
export function judgeReport(world, report, { generation, sinks, records }) {
  for (const { code, message } of report.problems) {
    if (code === 'INTERNAL') world.fail('unjustified halt', message);
    const isBeforeStart =
      report.partitions.length === 0 &&
      !report.backfills?.some(({ problem }) => problem?.message === message) &&
      faultKind(code) === 'halt';
    if (
      isBeforeStart &&
      !(code === 'START_OUT_OF_RANGE' && world.vendor.causes.some((causes) => CAUSES[code]({ world, message }, causes)))
    )
      world.fail('unjustified halt', message);
  }
  for (const { sink, problem } of report.backfills ?? []) {
    const isJustified = problem?.code === 'MIRROR_POSITION_LOST' && world.operator.destinations.get(sink).wasRestored;
    if (problem && faultKind(problem.code) === 'halt' && !isJustified) world.fail('unjustified halt', problem.message);
  }
  for (const { partition, sinks: lanes } of report.partitions) {
    for (const { sink, problem } of lanes) {
      if (!problem || faultKind(problem.code) !== 'halt') continue;
      world.halts[problem.code] = (world.halts[problem.code] ?? 0) + 1;
      const { destination } = sinks.find(({ name }) => name === sink);
      const halt = {
        ...problem,
        world,
        partition,
        sink,
        destination,
        hasSwitchedSince: world.vendor.generation > generation,
        hasGrownSince: world.vendor.records > records,
      };
      if (!CAUSES[problem.code]?.(halt, world.vendor.causes[partition]))
        world.fail('unjustified halt', `${sink}: ${problem.code}: ${problem.message}`);
    }
  }
}

const offsetIn = (message) => Number(/offset (\d+)/i.exec(message)?.[1]);

const CAUSES = {
  SINK_REFUSED: ({ destination, partition }) =>
    [...destination.refused].some(({ stream }) => stream.partition === partition),
  MESSAGE_UNDECODABLE: ({ message }, { garbage }) => garbage.has(offsetIn(message)),
  MESSAGE_LOST: (_halt, { lost }) => lost.length > 0,
  MIRROR_POSITION_LOST: ({ destination }) => destination.wasRestored,
  // Under one id, a new log with higher offsets looks like retention.
  POSITION_EXPIRED: (halt, { expiredBelow }) =>
    offsetIn(halt.message) < expiredBelow || (halt.world.vendor.hasKeptId && lacksOverlap(halt, 60)),
  FAILOVER_UNPROVEN: (halt) => halt.world.vendor.generation > 0 && lacksOverlap(halt, 0),
  START_OUT_OF_RANGE: ({ world, message }, { expiredBelow }) =>
    expiredBelow > 0 || world.vendor.generation > 0 || /has no message at offset/.test(message),
};

/** Whether some shard has neither its last change nor an older heartbeat in the log, by the producer's own notes. */
function lacksOverlap({ world, partition, sink, message, destination, hasSwitchedSince, hasGrownSince }, margin) {
  const { vendor, store } = world;
  const { position, problem } = store.peek('partition', partition).sinks[sink];
  // What the call saw can no longer be looked at. If the halt stands, the next call is judged.
  if (
    hasSwitchedSince ||
    problem?.message !== message ||
    !position?.cursor ||
    position.rivals ||
    destination.wasRestored
  )
    return true;
  const { marks } = position.cursor;
  const { earliest } = vendor.range(partition);
  const feeds = vendor.feedsOf(partition);
  const wasLagging = hasGrownSince || feeds.some((feed) => feed.hasWork);
  if (margin > 0 && (position.cursor.atEarliest || wasLagging)) return true;
  const hasHeartbeat = ({ entries }, isOld) =>
    entries.some(({ head, isHeartbeat, time }) => head >= earliest && isHeartbeat && isOld(time));
  if (marks.length === 0)
    return margin > 0 || !feeds.every((feed) => hasHeartbeat(feed, (time) => time < position.cursor.emptyAt));
  return marks.some(({ shard, time, last, first, hasHeartbeats }) => {
    const feed = feeds.find((feed) => feed.stream.shard === shard);
    const { stream, entries } = feed;
    const kept = entries.filter(({ head }) => head >= earliest);
    // If a change of that second precedes the heartbeat, the new log may have begun after another change of that second.
    const opening = kept.find((entry) => entry.time >= first);
    if (hasHeartbeat(feed, (beat) => beat < time - margin)) return false;
    // The next change is known to be from that second, so it may have come before any heartbeat of that second.
    const mayBeCutOff = last?.isNext && (last.loggedAt ?? last.time) <= first;
    if (
      margin === 0 &&
      (hasHeartbeat(feed, (beat) => beat < first) || (opening?.isHeartbeat && opening.time === first && !mayBeCutOff))
    )
      return false;
    // A cursor that has seen no heartbeat knows only when its changes were dated, not how far a log must get to hold them.
    if (!last || (!hasHeartbeats && wasLagging && last.time < world.source.loggedAt(stream, last.time))) return true;
    // The search does not go on for a second copy of a change, long after the place of the first.
    if (kept.length < entries.length && vendor.causes[partition].hasRepeats) return true;
    const firstKept = Math.min(...kept.map(({ first }) => first));
    const mayBeGone = (change) => change.index < firstKept || vendor.causes[partition].lost.includes(change);
    return vendor.hasMovedPositions || stream.changes.some((change) => change.time === last.time && mayBeGone(change));
  });
}
