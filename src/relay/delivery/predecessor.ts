// A sink with `after` gets a change only once the sink that it names, its predecessor, has passed that change.
import type { Ready } from '../ordering/transactions.js';
import { hasPassed } from '../position/cursor.js';
import type { ActiveSink } from './active-sink.js';

export function predecessorHasPassed(activeSink: ActiveSink, { event }: Ready): boolean {
  if (!activeSink.predecessor || !event) return true;
  const ahead = activeSink.predecessor.in(event.partition);
  // Offsets can be compared only within one log.
  if (!ahead?.provenOn || ahead.provenOn !== activeSink.in(event.partition)?.provenOn) return false;
  const { cursor } = ahead.checkpoint.position;
  const { shard, record, index } = event;
  return cursor !== undefined && hasPassed(cursor, { shard, offset: record.record.offset, index });
}

/** Whether the predecessor may still get further in this call. */
export function isPredecessorRunning(
  { predecessor }: ActiveSink,
  partitions: readonly { readonly number: number }[],
): boolean {
  return partitions.some(({ number }) => predecessor?.in(number)?.isRunning);
}
