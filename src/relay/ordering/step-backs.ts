// Positions step back when the vendor repeats a part of the binlog, and when the source switches servers. The events
// between two step backs are a run. The merge finishes one run in every partition before it begins the next.
// For example, the vendor has sent the events at positions 100 to 130, and then repeats them from 110:
//
//     partition 0:  100  120 | 120       a step back from 120 to 120
//     partition 1:  110  130 | 110  130  a step back from 130 to 110
//
// The first run is released as 100, 110, 120, 130, and then the second as 110, 120, 130.
import { areFromTwoServers, compareInBinlog } from '../../core/binlog.js';
import type { MergeKey } from '../checkpoint/ordering-state.js';
import { MARGIN_SECONDS } from '../position/watermarks.js';
import type { StreamEvent } from './event.js';
import type { Queued, ShardQueue } from './shard-queue.js';

/** The first event of the next run, in one partition. */
export interface StepBack {
  readonly queue: ShardQueue;
  readonly event: StreamEvent;
  readonly from: MergeKey;
  readonly to: MergeKey;
}

/** The step backs that stand at the heads of their queues. */
export function stepBacksOf(queues: readonly ShardQueue[]): StepBack[] {
  const found: StepBack[] = [];
  for (const queue of queues) {
    const head = queue.stepBacks > 0 ? queue.head : undefined;
    if (head?.stepsBackFrom)
      found.push({ queue, event: head.event, from: head.stepsBackFrom, to: head.key as MergeKey });
  }
  return found;
}

/** Whether the head of a queue belongs to the present run. A partition that had nothing to repeat shows no step back. */
export function isInPresentRun(queue: ShardQueue, stepBacks: readonly StepBack[]): boolean {
  const { event, key, stepsBackFrom } = queue.head as Queued;
  if (stepsBackFrom) return false;
  const hasStepBackLater = queue.stepBacks > 0;
  if (!key || hasStepBackLater) return true;
  return stepBacks.every(({ from, to, event: first }) => {
    const isServerSwitch = areFromTwoServers(from, to);
    const isNewBinlog = to.time > from.time;
    const isOlderThanNextRun = key.time < to.time;
    if (isServerSwitch) return key.serverId !== to.serverId || isOlderThanNextRun;
    if (isNewBinlog) return isOlderThanNextRun;
    // What remains is a repeat. This queue has not stepped back, so its events up to the furthest `from` are originals.
    const wasSentBeforeRepeat = stepBacks.some((other) => compareInBinlog(key, other.from) <= 0);
    if (wasSentBeforeRepeat) return true;
    // A full buffer may hide the queue's own step back. Then only the time of appending tells the runs apart.
    return queue.input.isFull && event.appendedAt <= first.appendedAt;
  });
}

/** Whether the queue has been read so far beyond the step back that it would have shown its own. */
export function isWellBeyond({ reached, input }: ShardQueue, { from, to }: StepBack): boolean {
  return input.isFull || (reached !== undefined && reached.time > Math.max(from.time, to.time) + MARGIN_SECONDS);
}

/** Moves every partition into the next run. `releasedTime` is the source time that the present run has reached. */
export function beginNextRun(
  queues: readonly ShardQueue[],
  stepBacks: readonly StepBack[],
  releasedTime: number,
): void {
  // An idle partition can have been read far ahead, to a later step back than the others'.
  const earliest = Math.max(releasedTime, Math.min(...stepBacks.map(({ from }) => from.time)));
  const due = stepBacks.filter(({ from }) => from.time <= earliest + MARGIN_SECONDS);
  const time = Math.max(...due.map(({ from, to }) => Math.max(from.time, to.time)));
  for (const { queue } of due) queue.clearStepBack();
  for (const queue of queues) {
    const hasOnlySeenOldRun = !queue.head && (queue.reached?.time ?? 0) <= time;
    if (hasOnlySeenOldRun) queue.forget();
  }
}
