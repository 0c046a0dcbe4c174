import { changeId, changeSequence } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';

/** A commit mark has its last row's id and sequence with this suffix. It sorts after `-1`, `-2` and a tombstone's `-t`. */
export const MARK_SUFFIX = '-tx';

export function idOf(item: BatchItem): string {
  return item.op === 'commit' ? changeId(item) + MARK_SUFFIX : changeId(item);
}

export function sequenceOf(item: BatchItem, epoch: number): string {
  return item.op === 'commit' ? changeSequence(item, epoch) + MARK_SUFFIX : changeSequence(item, epoch);
}
