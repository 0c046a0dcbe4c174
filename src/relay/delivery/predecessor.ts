// A sink with `after` gets a change only once the sink that it names, its predecessor, has passed that change.
import { hasPassed } from '../position/cursor.js';
import type { Permission } from '../queues/queue.js';
import type { ActiveSink } from './active-sink.js';

/** Returns nothing for a sink that has no predecessor. */
export function permissionOf(activeSink: ActiveSink): Permission | undefined {
  const { predecessor } = activeSink;
  if (!predecessor) return undefined;
  return (partition, at) => {
    const ahead = predecessor.in(partition);
    // Offsets can be compared only within one log.
    if (!ahead?.provenOn || ahead.provenOn !== activeSink.in(partition)?.provenOn) return false;
    const { cursor } = ahead.checkpoint.position;
    return cursor !== undefined && hasPassed(cursor, at);
  };
}

/** Whether the predecessor may still get further in this call. */
export function isPredecessorRunning(
  { predecessor }: ActiveSink,
  partitions: readonly { readonly number: number }[],
): boolean {
  return partitions.some(({ number }) => predecessor?.in(number)?.isRunning);
}
