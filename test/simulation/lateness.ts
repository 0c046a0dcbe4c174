/** The relay promises order while the vendor writes no partition later than this after another. */
const SAFE_WAIT_MS = 5000;
/** A wait can begin by one call's clock and end by another's. */
const TRUSTED_SKEW_MS = 1400;

const isHeartbeat = ({ events: [{ kind }] }) => kind === 'heartbeat' || kind === 'checkpoint';

/** Knows from the producers' own notes which messages were written too late, and which repeats took too long. */
export class Lateness {
  #world;
  /** For each message in the present cluster, when its first and its last record became readable. */
  #written = new Map();
  /** By binlog, since when its producer has been repeating, and how long its longest repeat has taken. */
  #repeatingSince = new Map();
  #longestRepeatMs = new Map();

  constructor(world) {
    this.#world = world;
  }

  noteRecord(message, isLast) {
    if (isHeartbeat(message)) return;
    message.writtenAt = this.#world.scheduler.now;
    const times = this.#written.get(message) ?? { first: this.#world.scheduler.now };
    this.#written.set(message, times);
    if (!isLast || times.isWhole) return;
    this.#measure(message);
    times.isWhole = true;
  }

  noteNewCluster() {
    for (const { messages } of this.#world.source.transactions) for (const message of messages) this.#measure(message);
    this.#written.clear();
  }

  noteRestart(binlog) {
    if (!this.#repeatingSince.has(binlog)) this.#repeatingSince.set(binlog, this.#world.scheduler.now);
  }

  noteRepeats() {
    const { vendor, scheduler } = this.#world;
    for (const [binlog, since] of this.#repeatingSince) {
      this.#longestRepeatMs.set(binlog, Math.max(this.#longestRepeatMs.get(binlog) ?? 0, scheduler.now - since));
      if (!vendor.feeds.some((feed) => feed.stream.binlog === binlog && feed.isRepeating))
        this.#repeatingSince.delete(binlog);
    }
  }

  /** Whether a later event was readable in another partition for the whole safe wait before this message was. */
  isLate(message) {
    this.#measure(message);
    return message.wasLost || message.lateMs >= this.#safeWaitMs;
  }

  /**
   * Whether only the first of two partitions' messages is repeated, and the other could be released before that showed:
   * the repeat was written later, or lies behind a halt. In a new cluster, each partition can go on from another copy.
   */
  isRepeatedAlone(message, other) {
    const { garbage, lost } = this.#world.vendor.causes[message.stream.partition];
    const wasHidden = message.writtenAt > other.writtenAt || garbage.size > 0 || lost.length > 0;
    const isAlone = (!other.isRepeated && wasHidden) || this.#world.vendor.generation > 0;
    return message.isRepeated && message.stream !== other.stream && isAlone;
  }

  /** Whether some repeat of this binlog has taken longer than the safe wait. */
  hadSlowRepeat(binlog) {
    this.noteRepeats();
    return this.#longestRepeatMs.get(binlog) >= this.#safeWaitMs;
  }

  get #safeWaitMs() {
    const { faults } = this.#world;
    if (faults.hadWrongClock) return 0;
    return SAFE_WAIT_MS - (faults.counts['clock skew'] ? TRUSTED_SKEW_MS : 0);
  }

  #measure(message) {
    if (this.#written.get(message)?.isWhole) return;
    const { stream, events } = message;
    for (const [other, { first }] of this.#written) {
      if (other.stream === stream || other.stream.binlog !== stream.binlog) continue;
      if (other.events.at(-1).number >= events[0].number)
        message.lateMs = Math.max(message.lateMs, this.#world.scheduler.now - first);
    }
  }
}
