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

  /** A partition's events up to this time were all in the binlog that `after` follows. */
  noteOldUntil(time: number, after: BinlogPosition): void {
    this.restarts = this.restarts.map((restart) =>
      time > restart.before.time && time < restart.after.time && isAfter(after, restart)
        ? { ...restart, before: { ...restart.before, time } }
        : restart,
    );
  }

  /**
   * `next` follows `last` in one partition. If it is dated before the first known event of a new binlog, but later than
   * all that the old one had, it is no replay. The new binlog began earlier than was known.
   */
  noteNext(last: BinlogPosition, next: BinlogPosition): void {
    if (this.restarts.length === 0 || areFromTwoServers(last, next)) return;
    const beganEarlier = (restart: BinlogRestart): boolean =>
      isAfter(last, restart) && !isAfter(next, restart) && next.time > restart.before.time;
    if (compareInBinlog(next, last) > 0)
      this.restarts = this.restarts.map((restart) => (beganEarlier(restart) ? { ...restart, after: next } : restart));
  }
}

function isAfter(event: BinlogPosition, { before, after }: BinlogRestart): boolean {
  return event.time >= after.time || (event.time > before.time && compareInBinlog(event, before) < 0);
}
