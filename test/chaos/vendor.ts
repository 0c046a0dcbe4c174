import { setImmediate as breathe } from 'node:timers/promises';
import { EventDivider } from '../../src/sandbox/division.js';
import { createEncoder } from '../../src/sandbox/encoders.js';

const FRAGMENT_BYTES = 16_384;
/** On average, every partition is brought up to date once in this many events, and gets a checkpoint once in that many. */
const EVENTS_PER = { flush: 20, checkpoint: 200 };

/** The vendor's side of a subscription: it divides binlog events among partitions, and encodes them. */
export class Vendor {
  #format;
  #dice;
  #encoders;
  #divider;
  #heldBack = [];
  /** After each of these records, all partitions have reached the same place in the binlog. */
  #flushes = new WeakSet();

  constructor({ format, partitions, division }, dice) {
    [this.#format, this.#dice] = [format, dice];
    this.#encoders = Array.from({ length: partitions }, () => createEncoder(format, { fragmentBytes: FRAGMENT_BYTES }));
    this.#divider = new EventDivider(division);
  }

  /** Answers with the Kafka records for these events, and the changes that the relay must make of them. */
  async encode(events) {
    const dice = this.#dice;
    const [records, changes] = [[], []];
    const messages = this.#encoders.map(() => []);
    const send = (partition) => {
      if (messages[partition].length === 0) return;
      const encoded = this.#encoders[partition].encode(messages[partition].splice(0));
      for (const record of encoded) records.push({ partition, ...record });
      // Tencent's producer can send a record twice. The number 1 would begin a new count.
      if (Number(encoded.at(-1).headers.ps) > 1 && dice.oneIn(50)) records.push({ ...records.at(-1) });
    };
    const add = (event) => {
      for (const [partition, share] of this.#divider.divide([event], messages.length).entries()) {
        messages[partition].push(...share);
        for (const change of share.flatMap((part) => this.#changesOf(part))) changes.push({ partition, change });
        if (share.length > 0 && dice.oneIn(3)) send(partition);
      }
    };
    const flush = () => {
      for (const partition of messages.keys()) send(partition);
      if (records.length > 0) this.#flushes.add(records.at(-1));
    };
    let place;
    for await (const event of events) {
      add(event);
      place = { time: event.time, position: event.position };
      if (dice.oneIn(EVENTS_PER.checkpoint)) add({ kind: 'checkpoint', ...place });
      if (dice.oneIn(EVENTS_PER.flush)) flush();
      // The proxies, the readers and the webhook share this process.
      await breathe();
    }
    if (place) add({ kind: 'heartbeat', ...place });
    flush();
    return { records, changes };
  }

  /**
   * What to write now. Unless `isAll`, the log is left to end inside a transaction, and a single partition also inside a
   * run of fragments. Several partitions end at one place, since the rest may stay away for longer than a merge waits.
   */
  release(records, isAll) {
    const waiting = [...this.#heldBack, ...records];
    let end = waiting.length - (isAll ? 0 : this.#dice.below(waiting.length / 10));
    while (this.#encoders.length > 1 && end < waiting.length && !this.#flushes.has(waiting[end - 1])) end++;
    this.#heldBack = waiting.splice(end);
    return waiting;
  }

  /** Divides records into those that come at once and those that come late, which are the end of one partition. */
  delayOnePartition(records) {
    const [slow, from] = [this.#dice.below(this.#encoders.length), this.#dice.below(records.length / 4)];
    const isLate = ({ partition }, index) => partition === slow && index >= from;
    return [records.filter((record, index) => !isLate(record, index)), records.filter(isLate)];
  }

  #changesOf({ kind, op, table, rows, database, sql, time: seconds, position: offset }) {
    const time = new Date(seconds * 1000).toISOString().replace('.000', '');
    const source = { position: this.#format === 'alibaba-avro' ? `${offset}@1` : `mysql-bin.000001:${offset}` };
    if (kind !== 'rows') return kind === 'ddl' ? [{ op: 'ddl', database, sql, time, source }] : [];
    return rows.map(({ promised: { before, after } }) => {
      const key =
        table.key.length > 0
          ? Object.fromEntries(table.key.map((name) => [name, after?.[name] ?? before[name]]))
          : null;
      return { op, database: table.database, table: table.name, key, before, after, time, source };
    });
  }
}
