// An idle partition gives no sign that it has passed a change. The merge assumes that it has, if the partition is still
// empty some time after that change was seen. This file says how long that time is.
import { MARGIN_SECONDS } from '../position/watermarks.js';
import type { StreamEvent } from './event.js';

/** The waits depend on these facts about one shard's queue in one partition. */
interface Queue {
  readonly heartbeatTime: number;
  readonly input: { readonly grewAt: number };
}

/** The vendor may write to one partition this much later than to another. */
export const SAFE_WAIT_MS = 5000;
/** Vendor checkpoints come every ten seconds. A partition that has had them is waited for until it has missed three. */
const VENDOR_CHECKPOINT_WAIT_MS = 30_000;
/** A change that is older than `ageMs` waits only until no partition has grown for `waitMs`. */
const OLD = { ageMs: 300_000, waitMs: 1000 };

/** Returns the time from which a fetch that finds nothing new shows that the queue's partition has passed the event. */
export function safeTimeOf(event: StreamEvent, queue: Queue, queues: readonly Queue[]): number {
  const expectsVendorCheckpoint = queue.heartbeatTime >= event.source.time - MARGIN_SECONDS;
  return Math.min(
    event.seenAt + (expectsVendorCheckpoint ? VENDOR_CHECKPOINT_WAIT_MS : SAFE_WAIT_MS),
    timeIfOld(event, queues),
  );
}

/** Returns the same time for a step back, which vendor checkpoints would not announce. */
export function safeTimeOfStepBack(event: StreamEvent, queues: readonly Queue[]): number {
  return Math.min(event.seenAt + SAFE_WAIT_MS, timeIfOld(event, queues));
}

function timeIfOld({ appendedAt }: StreamEvent, queues: readonly Queue[]): number {
  const grewAt = Math.max(...queues.map(({ input }) => input.grewAt));
  return Math.max(appendedAt + OLD.ageMs, grewAt + OLD.waitMs);
}
