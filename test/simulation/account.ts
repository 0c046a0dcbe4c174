import { SourceOrder } from './source-order.js';

const isSameImage = (a, b) => (a && b ? a.length === b.length && a.every((cell, i) => cell === b[i]) : a === b);

/** What one destination is owed: every change of the source, but for those that someone has knowingly given up. */
export class Account {
  seen = new Set();
  waived = new Set();
  /** The partitions in which an operator has moved its cursor. */
  sought = new Set();
  /** A start inside a run of fragments steps back for its head only if the log still has it. */
  headsBeforeStart = new Map();
  /** A seek has passed these in the cluster of this generation. Only there can the producer's repeat still bring them. */
  passedIn = new Map();
  /** The messages that a start or a seek has passed over, in whole or in part. */
  cut = new Set();
  #world;

  constructor(world, destination, onlyTable) {
    this.#world = world;
    this.destination = destination;
    this.onlyTable = onlyTable;
    this.order = new SourceOrder(world, this);
  }

  wants(change) {
    return this.onlyTable === undefined || change.table === this.onlyTable;
  }

  isOwed(change) {
    return this.wants(change) && !this.seen.has(change) && !this.isExcused(change);
  }

  isExcused(change) {
    // Around a load, the relay replaces a partial update with the row as it is now, or drops it if the row is gone.
    if (this.waived.has(change) || (change.isPartial && this.destination.isMirror && this.hasLoaded)) return true;
    const { vendor, settings } = this.#world;
    const { partition } = change.stream;
    const { lost, hasRestarted, wasSought, garbage, expiredBelow } = vendor.causes[partition];
    if (this.headsBeforeStart.get(change) < expiredBelow || this.passedIn.get(change) < vendor.generation) return true;
    // The vendor never wrote it. That must halt, unless something has wiped out the count that shows the gap.
    if (!lost.includes(change)) return false;
    const isLastWritten = vendor.feeds.every(
      ({ stream, entries }) => stream !== change.stream || entries.every(({ first }) => first <= change.index),
    );
    return (
      (isLastWritten && !vendor.hasHeartbeats(partition)) ||
      hasRestarted ||
      wasSought ||
      garbage.size > 0 ||
      expiredBelow > 0 ||
      vendor.generation > 0 ||
      settings.start.at !== 'earliest'
    );
  }

  waive(change) {
    this.waived.add(change);
  }

  /** No command of the operator's gave it up, so none was followed by a backfill. */
  waiveUnasked(change) {
    this.destination.needsLoad ||= this.isOwed(change);
    this.waive(change);
  }

  /** Whether the sink can tell where this transaction begins and ends, when it reads in the way of `view`. */
  seesWhole({ messages, binlog }, view) {
    const { settings, vendor } = this.#world;
    if (settings.division.boundaries === 'none' || !view.isInOrder) return false;
    if (view.isMerged && this.order.isMisled(binlog)) return false;
    const isIntact = (message) =>
      message.stream.partition < view.partitionCount &&
      !this.cut.has(message) &&
      !vendor.lateness.isLate(message) &&
      !vendor.hasLostMarkBeforeRows(message);
    return messages.every(isIntact);
  }

  cutBefore(partition, offset) {
    for (const { entries, stream, from } of this.#world.vendor.feedsOf(partition)) {
      for (const message of stream.messages.slice(0, from)) this.cut.add(message);
      for (const { head, message } of entries) if (head < offset) this.cut.add(message);
    }
  }

  /** Gives up what lies before a start or a seek, as the log stands now. Answers whether any of it was owed. */
  waiveBefore(partition, start) {
    const { vendor } = this.#world;
    const { earliest, end } = vendor.range(partition);
    const offset = { latest: end, offsets: start.offsets?.[partition] }[start.at] ?? earliest;
    let wasOwed = false;
    this.cutBefore(partition, Math.max(offset, earliest));
    for (const feed of vendor.feedsOf(partition)) {
      const { changes, messages } = feed.stream;
      for (const message of messages) if (message.events[0].time < start.time) this.cut.add(message);
      // `latest` gives up all that has been written, also where the producer has just begun to repeat it.
      const written = start.at === 'latest' ? feed.entries.filter(({ last }) => last < end) : [];
      const first = Math.max(feed.firstFrom(offset, earliest), ...written.map(({ next }) => next));
      // A time is taken for what the log holds, if that seems to reach back to it.
      const seemsWhole =
        !start.isPinned &&
        (earliest === 0 || vendor.feedsOf(partition).some((any) => !(any.oldestTime(earliest) > start.time)));
      const passed = changes.filter(({ index, time }) =>
        start.at === 'time' ? time < start.time || (seemsWhole && index < first) : index < first,
      );
      for (const entry of feed.entries.filter(
        ({ head, last }) => head >= earliest && head < offset && last >= offset,
      )) {
        for (const change of changes.slice(entry.first, entry.next)) this.headsBeforeStart.set(change, entry.head);
      }
      const reached = Math.max(0, ...feed.entries.filter(({ last }) => last < offset).map(({ next }) => next));
      for (const change of start.at === 'offsets' ? changes.slice(0, reached) : []) {
        if (!this.passedIn.has(change)) this.passedIn.set(change, vendor.generation);
      }
      for (const change of passed) {
        wasOwed ||= this.isOwed(change);
        this.waive(change);
      }
    }
    return wasOwed;
  }

  /** Checks a change that has arrived, and returns the truth about it. */
  receive(view, change, place) {
    const { process } = view;
    const world = this.#world;
    const { name, isMirror } = this.destination;
    const truth = world.source.find(change);
    if (!truth || !this.wants(truth)) return world.fail('altered', `${name} got a change that is not for it`);
    if (world.trace)
      process.trace(
        `delivers ${truth.label} to ${name} at ${place}${change.origin.outOfOrder ? ', out of order' : ''}`,
      );
    const isSame =
      change.op === truth.op &&
      change.table.name === truth.table &&
      isSameImage(change.before, truth.before) &&
      isSameImage(change.after, truth.after);
    if (!isSame && !(truth.isPartial && isMirror && this.hasLoaded))
      world.fail('altered', `${name} got ${truth.label}`);
    this.order.receive(view, truth, change.origin.outOfOrder === true);
    if (this.seen.has(truth)) return truth;
    this.seen.add(truth);
    // The whole stream's order, which implies each row's.
    const overtaken = truth.stream.changes.find((other) => other.index < truth.index && this.isOwed(other));
    if (overtaken && !this.isExcused(truth))
      world.fail('lost or reordered', `${name} got ${truth.label} without ${overtaken.label}`);
    return truth;
  }
}
