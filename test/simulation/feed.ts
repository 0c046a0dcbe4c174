import { createEncoder } from '../../src/sandbox/encoders.js';

const GARBAGE = Buffer.alloc(12, 0xff);
/** Each restart makes records at which the next can strike, so without a limit some runs would never end. */
const MAX_RESTARTS = 20;

/** The vendor's producer for one stream in one cluster. It remembers where it put what. */
export class Feed {
  /** One for each Kafka message: its `head` and `last` offsets, and the changes from `first` up to `next`. */
  entries = [];
  /** It writes nothing before this time. */
  heldUntil = 0;
  #world;
  #vendor;
  #encoder;
  #unsent = [];
  #hasSent = false;
  /** The number of the message after the furthest that it has written. */
  #furthest = 0;

  constructor(world, vendor, stream, { from = 0, positionShift = 0 } = {}) {
    this.#world = world;
    this.#vendor = vendor;
    this.stream = stream;
    this.from = from;
    this.next = from;
    this.positionShift = positionShift;
  }

  get hasWork() {
    return this.#unsent.length > 0 || this.next < this.stream.messages.length;
  }

  get isInsideMessage() {
    return this.#unsent.length > 0;
  }

  /** It has begun again, and has not yet come back to where it was. */
  get isRepeating() {
    return this.#writing < this.#furthest;
  }

  /** The transaction or heartbeat that it is writing, or will write next. */
  get unit() {
    return this.stream.messages[this.#writing]?.unit ?? this.stream.binlog.units;
  }

  get #writing() {
    return this.next - Number(this.isInsideMessage);
  }

  /** The number of the first change that a reader who begins at `offset` gets. */
  firstFrom(offset, earliest) {
    const entry = this.entries.find(({ head, last }) => last >= offset && head >= earliest);
    const coming = this.#unsent.find((unsent) => unsent.entry.head === undefined)?.entry;
    return (entry ?? coming ?? this.stream.messages[this.next])?.first ?? this.stream.changes.length;
  }

  /** When the oldest message that is left was logged, by its own word. */
  oldestTime(earliest) {
    return this.entries.find(({ head }) => head >= earliest)?.time;
  }

  sendRecord() {
    const { faults } = this.#world;
    const { partition } = this.stream;
    const causes = this.#vendor.causes[partition];
    const isInsideRun = this.#unsent[0]?.entry.head !== undefined;
    const mayRestart = this.#vendor.restarts < MAX_RESTARTS;
    if (mayRestart && isInsideRun && faults.strikes('producer restarts inside a fragment run')) {
      this.#vendor.restartProducer(this.stream.binlog, 0);
    } else if (mayRestart && !isInsideRun && this.next > this.from && faults.strikes('producer repeats changes')) {
      this.#vendor.restartProducer(this.stream.binlog, this.#world.dice.below(3));
    } else if (!this.isInsideMessage && faults.strikes('undecodable record')) {
      causes.garbage.add(this.#append({ timestamp: 0, headers: {}, value: GARBAGE }));
    }
    if (!this.isInsideMessage) this.#encodeNext();

    const { record, entry, isLast } = this.#unsent.shift();
    // Only Tencent numbers its records, and only a record after the first can be seen to be missing.
    const isNumbered = record.headers.ps !== undefined && this.#hasSent;
    const isLost = isNumbered && !isInsideRun && isLast && faults.strikes('producer loses a record');
    if (!this.isInsideMessage) this.#furthest = Math.max(this.#furthest, this.next);
    if (isLost) {
      entry.message.wasLost = true;
      causes.lost.push(...entry.message.changes, undefined);
      return;
    }
    if (isLast) this.#vendor.lateness.noteRecord(entry.message, !this.isInsideMessage);
    const offset = this.#append(record);
    if (entry.head === undefined) this.entries.push(Object.assign(entry, { head: offset }));
    if (isLast) entry.last = offset;
    if (isLast && this.#world.trace) {
      const kinds = entry.message.events.map(({ kind, file, position }) => `${kind}@${file}:${position}`);
      const what = `changes ${entry.first}..${entry.next} (${kinds})`;
      this.#world.trace(`log ${partition}${this.stream.shard} ${entry.head}-${offset}: ${what} of ${entry.time}`);
    }
    if (isNumbered && faults.strikes('producer sends a record twice')) {
      const again = this.#append(record);
      if (!isInsideRun) Object.assign(entry, { head: again }, isLast && { last: again });
    }
    this.#hasSent = true;
  }

  #append(record) {
    return this.#vendor.append(this.stream.partition, record);
  }

  /** Goes back to the start of `unit`. Its count begins again at 1, which hides any gap just before. */
  restart(unit) {
    const causes = this.#vendor.causes[this.stream.partition];
    if (this.#unsent[0]?.entry.head !== undefined) this.entries.pop();
    const first = this.stream.messages.filter((message) => message.unit < unit).length;
    this.next = Math.max(this.from, first);
    for (const { message } of this.entries.filter((entry) => entry.message.unit >= unit)) {
      message.isRepeated = true;
      causes.hasRepeats = true;
    }
    causes.hasRestarted = true;
    this.#unsent = [];
    this.#encoder = undefined;
    this.#hasSent = false;
  }

  #encodeNext() {
    const { format, fragmentBytes } = this.#vendor;
    const message = this.stream.messages[this.next++];
    const { events, first } = message;
    this.#encoder ??= createEncoder(format, { fragmentBytes });
    const shifted = events.map((event) => ({ ...event, position: event.position + this.positionShift }));
    const records = this.#encoder.encode(shifted, this.stream.shard || undefined);

    let next = first;
    const entryOf = (count, time, kind) => {
      next += count;
      const isHeartbeat = kind === 'heartbeat' || kind === 'checkpoint';
      return { message, first: next - count, next, time, isHeartbeat, last: Number.POSITIVE_INFINITY };
    };
    if (format === 'alibaba-avro') {
      const entries = events.flatMap(
        ({ rows, time, kind }) => rows?.map(() => entryOf(1, time)) ?? entryOf(0, time, kind),
      );
      this.#unsent = records.map((record, i) => ({ record, entry: entries[i], isLast: true }));
    } else {
      const entry = entryOf(events.flatMap(({ rows = [] }) => rows).length, events.at(-1).time, events[0].kind);
      this.#unsent = records.map((record, i) => ({ record, entry, isLast: i === records.length - 1 }));
    }
  }
}
