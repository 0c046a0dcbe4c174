import { LedgerMoved } from '../../src/core/sink.js';
import { Account } from './account.js';
import { fault } from './process.js';
import { writeFate } from './receiver.js';
import { rowsAfter } from './source.js';

/** A database that moves a cursor row in the same transaction as its rows, under one lock, as the SQL sinks do. */
export class Mirror {
  isMirror = true;
  isDown = false;
  refused = new Set();
  /** All that a transaction, or a backup, covers. */
  data = { rows: new Map(), cursors: new Map(), applied: new Map() };
  #world;
  #backup;
  /** A commit that is on its way. It holds the lock, so it lands before anything else does. */
  #lateCommit;

  constructor(world, name) {
    this.#world = world;
    this.name = name;
    this.batchSize = world.dice.pick([1, 3, 100, 100]);
    this.account = new Account(world, this);
    this.backUp();
  }

  backUp() {
    this.#backup = copyOf(this.data);
  }

  restore() {
    this.#land();
    this.data = copyOf(this.#backup);
    this.wasRestored = true;
  }

  connect(process, name) {
    const { scheduler, audit } = this.#world;
    const send = (signal, effect, fate) => {
      // A transaction takes several round trips, so one whose connection is cut is rolled back.
      const transact = () => {
        this.#land();
        if (signal.aborted || process.state === 'dead') throw fault('SINK_UNAVAILABLE');
        return effect();
      };
      const refusal = this.isDown ? { refusal: fault('SINK_UNAVAILABLE') } : undefined;
      return process.request('SINK_UNAVAILABLE', signal, transact, refusal ?? fate);
    };
    const change = (partition, token, signal, effect) => {
      const isCurrent = () => (this.data.cursors.get(partition)?.token ?? null) === token;
      const lands = (ms) => {
        this.#land();
        if (signal.aborted || !isCurrent()) return;
        this.#lateCommit = effect;
        scheduler.after(ms, () => this.#land());
      };
      const checked = () => {
        if (!isCurrent()) throw new LedgerMoved();
        return effect();
      };
      return send(signal, checked, writeFate(this.#world, process, lands));
    };
    const sink = {
      batchSize: this.batchSize,
      write: (batch, signal) => {
        audit.onWrite(process, name, batch);
        // The real sinks too may take only part of a batch.
        const count = this.#world.dice.oneIn(4)
          ? 1 + this.#world.dice.below(batch.changes.length)
          : batch.changes.length;
        const row = JSON.stringify(batch.cursors[0].after(count));
        return change(batch.partition, batch.cursors[0].token, signal, () => {
          for (const each of batch.changes.slice(0, count)) this.#apply(process, each, batch.epoch);
          this.#setCursor(process, batch.partition, row);
          return { durable: count };
        });
      },
      close: async () => {},
      ledger: {
        read: (partition, signal) => send(signal, () => this.data.cursors.get(partition)),
        replace: (partition, token, row, signal) =>
          change(partition, token, signal, () => this.#setCursor(process, partition, JSON.stringify(row))),
      },
      mirror: {
        keys: ({ name }, after, limit, signal) =>
          send(signal, () => {
            const rows = rowsAfter(this.data.rows, name, after && Number(after[0])).slice(0, limit);
            const keys = rows.map(([id]) => [String(id)]);
            return { keys, last: keys.at(-1) };
          }),
        remove: ({ name }, keys, { partition, token }, signal) =>
          change(partition, token, signal, () => {
            if (this.#world.trace) process.trace(`removes ${keys} of ${name} from ${this.name}`);
            return keys.filter(([id]) => this.data.rows.delete(`${name}${id}`)).length;
          }),
      },
    };
    return { sink };
  }

  #land() {
    const commit = this.#lateCommit;
    this.#lateCommit = undefined;
    commit?.();
  }

  #setCursor(process, partition, text) {
    if (this.#world.trace) process.trace(`sets ${this.name}'s row ${partition} to ${text}`);
    this.data.cursors.set(partition, JSON.parse(text));
  }

  #apply(process, change, epoch) {
    const { rows, applied } = this.data;
    const { table, before, after, origin } = change;
    if (origin.snapshot) {
      if (this.#world.trace) process.trace(`loads ${table.name}${after[0]} v${after[1]} into ${this.name}`);
    } else {
      const truth = this.account.receive(process, change, `epoch ${epoch} offset ${origin.offset}`);
      if (!truth) return;
      const place = `${epoch} ${origin.offset}`;
      if (applied.has(truth)) this.#judgeRepeat(truth, applied.get(truth) === place);
      applied.set(truth, place);
    }
    const old = before && rows.get(`${table.name}${before[0]}`);
    if (before) rows.delete(`${table.name}${before[0]}`);
    if (after && after[2] !== undefined) rows.set(`${table.name}${after[0]}`, after);
    else if (after && old) rows.set(`${table.name}${after[0]}`, [after[0], after[1], old[2]]);
  }

  #judgeRepeat({ label, stream }, isSameMessage) {
    const { vendor } = this.#world;
    const hasCause =
      vendor.causes[stream.partition].hasRepeats ||
      vendor.causes[stream.partition].lost.length > 0 ||
      vendor.hasMovedPositions ||
      this.account.sought.has(stream.partition);
    if (isSameMessage || !hasCause) this.#world.fail('applied twice', `${this.name} applied ${label} again`);
  }
}

function copyOf({ rows, cursors, applied }) {
  return { rows: new Map(rows), cursors: new Map(cursors), applied: new Map(applied) };
}
