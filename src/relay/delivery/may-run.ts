import type { Problem } from '../../core/errors.js';
import type { Call } from '../call.js';
import { changedBack, isFormer } from '../checkpoint/destinations.js';
import { isAhead } from './retries.js';
import type { SinkPartition } from './sink-partition.js';

/** Whether a task may begin in these partitions. It also stores or clears the refusal of each. */
export function mayRun(call: Call, group: readonly SinkPartition[]): boolean {
  for (const sinkPartition of group) sinkPartition.checkpoint.update({ refusal: refusalOf(sinkPartition) });
  return !group.some((sinkPartition) => sinkPartition.checkpoint.state.refusal || isBackingOff(call, sinkPartition));
}

/** The cursor belongs to another destination, so nothing that is stored about the sink may change. */
function refusalOf({ checkpoint: { state, route } }: SinkPartition): Problem | undefined {
  return isFormer(state, route.destination) ? changedBack(route).toJSON() : undefined;
}

/** The destination has asked for a wait, as with Retry-After, and the wait is not over. */
function isBackingOff({ now }: Call, { checkpoint: { state } }: SinkPartition): boolean {
  return state.problem !== undefined && isAhead(state.retryAt, now);
}
