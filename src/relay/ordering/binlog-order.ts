import { areFromTwoServers, type BinlogPosition, compareInBinlog } from '../../core/binlog.js';
import type { BinlogRestart, MergeKey } from '../checkpoint/ordering-state.js';

const RESTARTS_KEPT = 4;

/** Orders one shard's events, also where the source has switched servers and positions have begun again. */
export class BinlogOrder {
  /** Restarts are needed only if the new server has the old one's id, as one that was restored from a backup can. */
  constructor(public restarts: readonly BinlogRestart[] = []) {}

  /** The result is negative if `a` comes first. The positions of two servers cannot be compared, but their times can. */
  compare(a: MergeKey, b: MergeKey): number {
    return this.compareBinlogs(a, b) || compareInBinlog(a, b) || a.rank - b.rank;
  }

  /** The result is 0 unless the events are known to be from two binlogs. */
  compareBinlogs(a: BinlogPosition, b: BinlogPosition): number {
    if (areFromTwoServers(a, b)) return a.time - b.time;
    for (const restart of this.restarts) {
      const order = Number(isAfter(a, restart)) - Number(isAfter(b, restart));
      if (order !== 0) return order;
    }
    return 0;
  }

  later(a: MergeKey | undefined, b: MergeKey): MergeKey {
    return a && this.compare(a, b) > 0 ? a : b;
  }

  noteRestart(before: BinlogPosition, after: BinlogPosition): void {
    if (this.compareBinlogs(before, after) < 0) return;
    this.restarts = [...this.restarts, { before, after }].slice(-RESTARTS_KEPT);
  }
}

function isAfter(event: BinlogPosition, { before, after }: BinlogRestart): boolean {
  return event.time >= after.time || (event.time > before.time && compareInBinlog(event, before) < 0);
}
