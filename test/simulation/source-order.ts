/** The rows of one event have an order only where one takes the key that another gives up. */
function comesBefore(a, b) {
  return a.event < b.event || (a.number < b.number && a.rows.some((row) => b.rows.includes(row)));
}

/** Whether the change's partition stepped back after `other` had been written. Only a SQL sink is told of that. */
function followsLaterRepeat({ stream, message }, other) {
  const earlier = stream.messages.slice(0, stream.messages.indexOf(message));
  return earlier.some(({ isRepeated, writtenAt }) => isRepeated && writtenAt > other.message.writtenAt);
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
  /** By binlog, how many units it had when the merge last began afresh. It may never read the earlier ones. */
  #begunAt = new Map();
  #partitionCount = 0;
  /** Each repeat that was flagged for a SQL sink, with the later changes of other partitions that have not come again. */
  #flaggedRepeats = new Map();

  constructor(world, account) {
    this.#world = world;
    this.#account = account;
  }

  /** After a seek, a failover that repeats changes, a new name or a call with `order: partition`, the merge begins afresh. */
  forget() {
    this.#merged.clear();
    this.#due.clear();
    if (this.#account.seen.size === 0 && this.#account.cut.size === 0) return;
    for (const binlog of this.#world.source.binlogs) this.#begunAt.set(binlog, binlog.units);
  }

  /** Whether the merge answers for the order between this change, which has arrived, and what arrives now. */
  covers(view, change) {
    return view.isMerged && this.#merged.has(change);
  }

  /**
   * A new binlog under the old server id shows only in a partition in which the merge sees the position step back, with no
   * halt on the way. Without one, the same log could come from a rotation of files and a change that is dated back.
   */
  isMisled(binlog) {
    if (binlog.restarts.length === 0) return false;
    const { vendor } = this.#world;
    const feeds = vendor.feeds.filter(({ stream }) => stream.binlog === binlog);
    const logged = ({ entries }) => entries.filter(({ isHeartbeat }) => !isHeartbeat);
    const shows = (feed, restart) => {
      const end = Math.min(...vendor.causes[feed.stream.partition].garbage);
      const since = this.#begunAt.get(binlog) ?? 0;
      const read = logged(feed).filter(({ head, message }) => head < end && message.unit >= since);
      const before = read.findLast(({ message }) => message.unit < restart)?.message.events.at(-1);
      const after = read.find(({ message }) => message.unit >= restart)?.message.events[0];
      return before && after && (after.file - before.file || after.position - before.position) < 0;
    };
    const units = feeds.flatMap(logged).map(({ message }) => message.unit);
    const isHidden = (restart) =>
      units.some((unit) => unit < restart) &&
      units.some((unit) => unit >= restart) &&
      !feeds.some((feed) => shows(feed, restart));
    if (binlog.restarts.some(isHidden)) this.#misleading.add(binlog);
    return this.#misleading.has(binlog);
  }

  receive(view, change, isFlagged) {
    const { faults, vendor } = this.#world;
    const account = this.#account;
    if (isFlagged) faults.count('change arrives out of order');
    // A partition that is new to the merge makes it begin afresh, as a seek does.
    if (view.partitionCount > this.#partitionCount && this.#partitionCount > 0) this.forget();
    this.#partitionCount = Math.max(this.#partitionCount, view.partitionCount);
    if (view.isMerged && this.isMisled(change.stream.binlog)) return this.forget();
    for (const overtakers of this.#flaggedRepeats.values()) overtakers.delete(change);
    if (isFlagged && !this.#mayBeFlagged(view, change)) this.#noteFlag(view, change);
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
      const isBehind = !isFlagged && this.#merged.has(other) && change.event < other.event;
      if (isBehind && (account.destination.reader || !followsLaterRepeat(change, other))) this.#due.set(other, change);
    }
  }

  judge() {
    for (const [later, earlier] of this.#due) {
      if (!this.#account.isExcused(later)) this.#fail(`${earlier.label} after ${later.label}, and was not told`);
    }
    // A halt can hide the rest of a repeat.
    const hadHalt = this.#world.vendor.causes.some(({ garbage, lost }) => garbage.size + lost.length > 0);
    for (const [change, overtakers] of this.#flaggedRepeats) {
      if (overtakers.size === 0 && !hadHalt)
        this.#fail(`${change.label} as out of order, though all after it came again`);
    }
  }

  /** Only the end of the run shows whether a repeat has stayed behind a later change. */
  #noteFlag(view, change) {
    const { stream, event, message } = change;
    const isOvertaker = (other) =>
      other.stream !== stream && other.stream.binlog === stream.binlog && other.event > event;
    const overtakers = new Set([...this.#account.seen].filter(isOvertaker));
    if (view.isMerged && message.isRepeated && this.#account.destination.reader && overtakers.size > 0)
      this.#flaggedRepeats.set(change, overtakers);
    else this.#fail(`${change.label} as out of order, though it came in time`);
  }

  #mayBeFlagged(view, change) {
    const { message, stream, event } = change;
    const { seen, waived } = this.#account;
    const { vendor, settings } = this.#world;
    // A later change has overtaken it, which was judged then. A new cluster may lack the replay that would have mended that.
    const isLater = (other) => other.stream.binlog === stream.binlog && other.event > event;
    const hasOvertaken = (other) =>
      isLater(other) && (other.message.isRepeated || message.isRepeated || !seen.has(change));
    if (view.isMerged && vendor.generation > 0 && [...seen, ...waived].some(hasOvertaken)) return true;
    // It is repeated after another partition's later change, which does not come again, or not within the safe wait.
    const staysAhead = (other) =>
      other.stream !== stream &&
      isLater(other) &&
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
