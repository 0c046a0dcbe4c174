// A sink with `after` gets a change only once the sink that it names, its leader, has passed that change.
import type { Ready } from '../ordering/transactions.js';
import { hasPassed } from '../position/cursor.js';
import type { SinkRun } from './sink-run.js';

export function leaderHasPassed(run: SinkRun, { event }: Ready): boolean {
  if (!run.leader || !event) return true;
  const leading = run.leader.in(event.partition);
  // Offsets can be compared only within one log.
  if (!leading?.provenOn || leading.provenOn !== run.in(event.partition)?.provenOn) return false;
  const { cursor } = leading.checkpoint.position;
  const { shard, record, index } = event;
  return cursor !== undefined && hasPassed(cursor, { shard, offset: record.record.offset, index });
}

/** Whether the leader may still get further in this call. */
export function isLeaderRunning({ leader }: SinkRun, partitions: readonly { readonly number: number }[]): boolean {
  return partitions.some(({ number }) => leader?.in(number)?.isRunning);
}
