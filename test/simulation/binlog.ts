import { divideEvents } from '../../src/sandbox/division.js';

const FIRST_POSITION = 4;

/** One shard's binlog, and the messages that the vendor makes of it for each partition. */
export class Binlog {
  /** One for each partition. A stream has its `messages`, and the `changes` in them. */
  streams = [];
  changes = [];
  /** Counts the transactions and heartbeats. The vendor can begin again only at the start of one. */
  units = 0;
  /** The first unit, and the first second, of the present server. */
  server = { id: 1, firstUnit: 0, since: 0 };
  /** The first unit of each server that has the id of the one before. */
  restarts = [];
  #world;
  #file = 3;
  #position = FIRST_POSITION;
  #events = 0;
  #beatAt;

  constructor(world, shard) {
    this.#world = world;
    this.shard = shard;
  }

  get seconds() {
    return Math.floor(this.#world.scheduler.now / 1000);
  }

  addPartition(partition) {
    this.streams.push({ partition, shard: this.shard, binlog: this, messages: [], changes: [] });
    this.#beatAt = undefined;
  }

  /** The new server has its own files. One that was restored from a backup can have the old one's id. */
  switchServer() {
    const { dice } = this.#world;
    const keepsId = dice.oneIn(4);
    if (keepsId) this.restarts.push(this.units);
    this.server = { id: this.server.id + Number(!keepsId), firstUnit: this.units, since: this.seconds };
    this.#file = dice.pick([1, 2, 9]);
    this.#position = FIRST_POSITION;
    this.#world.trace?.(`${this.shard} switches to server ${this.server.id}, file ${this.#file}`);
  }

  /** At most one a second, as the vendors send them. */
  heartbeat() {
    if (this.#beatAt === this.seconds) return;
    this.#beatAt = this.seconds;
    this.#log([this.#event(this.#world.settings.heartbeat, this.seconds)], new Map());
  }

  /** Logs a transaction. Each of `statements` has an `op`, a `table` and `changes`, and becomes one event. */
  transaction(statements, time) {
    const { dice, faults, settings } = this.#world;
    const transaction = { binlog: this, changes: statements.flatMap(({ changes }) => changes), messages: [] };
    const next = (body, at = time) => {
      this.#position += 1 + dice.below(3);
      return { ...this.#event(body, at), transaction: settings.hasGtids ? this.units + 1 : undefined };
    };
    const events = [next({ kind: 'begin' })];
    for (const { op, table, changes } of statements) {
      events.push(next({ kind: 'rows', op, table, rows: changes.map(({ images }) => images) }));
      for (const change of changes) Object.assign(change, { transaction, event: this.#events });
    }
    // A binlog holds a rollback only for rows that it could not undo, so those rows count.
    events.push(next({ kind: faults.strikes('rollback') ? 'rollback' : 'commit' }, this.seconds));
    this.changes.push(...transaction.changes);
    transaction.messages = this.#log(events, new Map(transaction.changes.map((change) => [change.images, change])));
    return transaction;
  }

  #event(body, time) {
    const place = { file: this.#file, position: this.#position, serverId: this.server.id };
    return { ...body, ...place, time, number: ++this.#events };
  }

  #log(events, changeOfImages) {
    const { dice, scheduler, settings } = this.#world;
    const unit = this.units++;
    const messages = [];
    for (const [partition, share] of divideEvents(events, this.streams.length, settings.division).entries()) {
      const stream = this.streams[partition];
      while (share.length > 0) {
        const part = share.splice(0, dice.oneIn(3) ? 1 + dice.below(share.length) : share.length);
        const changes = part.flatMap(({ rows = [] }) => rows.map((images) => changeOfImages.get(images)));
        const first = stream.changes.length;
        const message = { stream, unit, events: part, changes, first, loggedAt: scheduler.now, lateMs: -1 };
        for (const change of changes) {
          const index = stream.changes.push(change) - 1;
          Object.assign(change, { stream, message, index, label: `${partition}${this.shard}#${index}` });
        }
        stream.messages.push(message);
        messages.push(message);
      }
    }
    return messages;
  }
}
