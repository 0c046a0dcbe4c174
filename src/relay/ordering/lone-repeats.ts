import type { MergeKey } from '../checkpoint/ordering-state.js';
import { BinlogOrder } from './binlog-order.js';
import type { StreamEvent } from './event.js';
import { mergeKeyOf } from './merge-key.js';

/**
 * Takes the events of a repeat. Returns the changes that follow a later change of another partition, if
 * that one does not come again among them. Each may undo the later change for good, so it is out of order.
 */
export function loneRepeats(events: readonly StreamEvent[]): Set<StreamEvent> {
  const lone = new Set<StreamEvent>();
  /** By partition, the key of its next event, or of a lower one after that. */
  const lowest = new Map<number, MergeKey>();
  for (const event of events.toReversed()) {
    const key = mergeKeyOf(event);
    if (!key || !event.merged) continue;
    const order = new BinlogOrder(event.merged.restarts);
    const comesAgain = (partition: number, later: MergeKey): boolean =>
      lowest.has(partition) && order.compare(lowest.get(partition) as MergeKey, later) <= 0;
    if (event.overtakenBy?.some((later) => !comesAgain(later.partition, later.key))) lone.add(event);
    if (!comesAgain(event.partition, key)) lowest.set(event.partition, key);
  }
  return lone;
}
