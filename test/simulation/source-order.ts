/** The rows of one event have an order only where one takes the key that another gives up. */
function comesBefore(a, b) {
  return a.event < b.event || (a.number < b.number && a.rows.some((row) => b.rows.includes(row)));
}

/** Checks that a merged sink gets each shard's changes in the source's order, or is told where it does not. */
export class SourceOrder {
  #world;
  #account;
  /** What has arrived by the merge since anything last made its memory void. */
  #merged = new Set();
  /** These came before an earlier change that had no flag, so they must come again. Each has that earlier change. */
  #due = new Map();
  /** The positions in these binlogs have begun again at a time when nothing showed it. */
  #misleading = new Set();

  constructor(world, account) {
    this.#world = world;
    this.#account = account;
  }

  /** After a seek, a failover that repeats changes, a new name or a call with `order: partition`, the merge begins afresh. */
  forget() {
    this.#merged.clear();
    this.#due.clear();
  }

  /** Whether the merge answers for the order between this change, which has arrived, and what arrives now. */
  covers(view, change) {
    return view.isMerged && this.#merged.has(change);
  }

  /**
   * A new binlog under the old server id shows only in a partition that has events from before and after. Without one,
   * the same log could come from a rotation of files and a change that is dated back.
   */
  isMisled(binlog) {
    const feeds = this.#world.vendor.feeds.filter(({ stream }) => stream.binlog === binlog);
    const unitsOf = ({ entries }) =>
      entries.filter(({ isHeartbeat }) => !isHeartbeat).map(({ message }) => message.unit);
    const spans = (units, restart) => units.some((unit) => unit < restart) && units.some((unit) => unit >= restart);
    const isHidden = (restart) =>
      spans(feeds.flatMap(unitsOf), restart) && !feeds.some((feed) => spans(unitsOf(feed), restart));
    if (binlog.restarts.some(isHidden)) this.#misleading.add(binlog);
    return this.#misleading.has(binlog);
  }

  receive(view, change, isFlagged) {
    const { faults, vendor } = this.#world;
    const account = this.#account;
    if (isFlagged) faults.count('change arrives out of order');
    if (view.isMerged && this.isMisled(change.stream.binlog)) return this.forget();
    if (isFlagged && !this.#mayBeFlagged(view, change))
      this.#fail(`${change.label} as out of order, though it came in time`);
    if (!view.isMerged) return this.forget();

    this.#due.delete(change);
    this.#merged.add(change);
    if (account.seen.has(change) || account.isExcused(change)) return;
    for (const other of change.stream.binlog.changes) {
      if (other.stream === change.stream) continue;
      const isOvertaken =
        comesBefore(other, change) && account.isOwed(other) && other.stream.partition < view.partitionCount;
      // An earlier copy can stand in the way of an earlier change. If it goes first, it is due again.
      const mayGoFirst = change.message.isRepeated || vendor.lateness.isLate(other.message);
      if (isOvertaken && !mayGoFirst) this.#fail(`${change.label} without ${other.label}`);
      if (!isFlagged && this.#merged.has(other) && change.event < other.event) this.#due.set(other, change);
    }
  }

  judge() {
    for (const [later, earlier] of this.#due) {
      if (!this.#account.isExcused(later)) this.#fail(`${earlier.label} after ${later.label}, and was not told`);
    }
  }

  #mayBeFlagged(view, { message, stream, event }) {
    const { vendor, settings } = this.#world;
    // An early copy has overtaken it, and a new cluster may lack the replay that would have mended that.
    const isEarlyCopy = (other) =>
      other.stream.binlog === stream.binlog && other.event > event && other.message.isRepeated;
    if (view.isMerged && vendor.generation > 0 && [...this.#merged, ...this.#account.waived].some(isEarlyCopy))
      return true;
    // It is repeated after another partition's later change, which does not come again, or not within the safe wait.
    const staysAhead = (other) =>
      other.stream !== stream &&
      other.stream.binlog === stream.binlog &&
      other.event > event &&
      (vendor.lateness.isRepeatedAlone(message, other.message) || vendor.lateness.hadSlowRepeat(stream.binlog));
    const isRepeatForSql = view.isMerged && message.isRepeated && this.#account.destination.reader;
    if (isRepeatForSql && [...this.#merged].some(staysAhead)) return true;
    // A call does not read a partition that has appeared since it began.
    return view.isMerged && (vendor.lateness.isLate(message) || stream.partition >= settings.partitions);
  }

  #fail(detail) {
    this.#world.fail('source order', `${this.#account.destination.name} got ${detail}`);
  }
}
