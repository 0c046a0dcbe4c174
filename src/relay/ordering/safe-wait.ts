// A partition that says nothing has passed a change once it has been read to its end a safe while after that change.
import { MARGIN_SECONDS } from '../position/watermarks.js';
import type { StreamEvent } from './event.js';
import type { ShardQueue } from './shard-queue.js';

/** The vendor may write to one partition this much later than to another. */
export const SAFE_WAIT_MS = 5000;
/** Checkpoints come every ten seconds. A partition that has had them is waited for until it has missed three. */
const CHECKPOINT_WAIT_MS = 30_000;
/** A change that was appended this long ago needs only a moment in which no partition grows. */
const OLD = { ageMs: 300_000, waitMs: 1000 };

/** From when a look at the end of the queue's partition proves that it has passed the event. */
export function safeTimeOf(event: StreamEvent, queue: ShardQueue, queues: readonly ShardQueue[]): number {
  const expectsCheckpoint = queue.heartbeatTime >= event.source.time - MARGIN_SECONDS;
  return Math.min(event.seenAt + (expectsCheckpoint ? CHECKPOINT_WAIT_MS : SAFE_WAIT_MS), timeIfOld(event, queues));
}

/** The same for the first event of a new run, which checkpoints would not announce. */
export function safeTimeOfStepBack(event: StreamEvent, queues: readonly ShardQueue[]): number {
  return Math.min(event.seenAt + SAFE_WAIT_MS, timeIfOld(event, queues));
}

function timeIfOld({ appendedAt }: StreamEvent, queues: readonly ShardQueue[]): number {
  const grewAt = Math.max(...queues.map(({ input }) => input.grewAt));
  return Math.max(appendedAt + OLD.ageMs, grewAt + OLD.waitMs);
}
