import { CursorRowMoved } from '../../src/core/sink.js';
import { Account } from './account.js';
import { MirrorReader } from './mirror-reader.js';
import { fault } from './process.js';
import { connectDeadLetters, writeFate } from './receiver.js';
import { rowsAfter } from './source.js';

/** A database that moves a cursor row in the same transaction as its rows, under one lock, as the SQL sinks do. */
export class Mirror {
  isMirror = true;
  isDown = false;
  refused = new Set();
  /** All that a transaction, or a backup, covers. */
  data = { rows: new Map(), cursors: new Map(), applied: new Map(), furthest: new Map() };
  #world;
  #backup;
  /** A commit that is on its way. It holds the lock, so it lands before anything else does. */
  #lateCommit;

  constructor(world, name) {
    this.#world = world;
    this.name = name;
    this.batchSize = world.dice.pick([1, 3, 100, 100]);
    this.msPerChange = world.faults.strikes('mirror is always slow') ? 600 : 0;
    this.account = new Account(world, this);
    this.hasDeadLetters = world.dice.oneIn(3);
    // One in six stands for a custom sink that has a cursor table and knows nothing of the source's transactions.
    this.reader = world.dice.oneIn(6) ? undefined : new MirrorReader(world, this);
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

  connect(view) {
    const { process, name } = view;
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
    const change = (cursors, signal, effect, count) => {
      const isCurrent = () =>
        cursors.every(({ partition, token }) => (this.data.cursors.get(partition)?.token ?? null) === token);
      const lands = (ms) => {
        this.#land();
        if (signal.aborted || !isCurrent()) return;
        this.#lateCommit = effect;
        scheduler.after(ms, () => this.#land());
      };
      const checked = () => {
        if (!isCurrent()) throw new CursorRowMoved();
        return effect();
      };
      return send(signal, checked, writeFate(this.#world, process, lands, count, this.msPerChange));
    };
    /** By partition, the changes of the transaction that is open. */
    const open = new Map();
    const write = async (batch, signal) => {
      const { partition, changes, cursors, boundaries, continues, epoch } = batch;
      audit.onWrite(process, name, batch);
      if (open.has(partition) !== continues)
        this.#world.fail('contract', `${name} was ${continues ? '' : 'not '}told that its transaction goes on`);
      const earlier = open.get(partition) ?? [];
      open.delete(partition);
      if (continues && process.strikes('mirror loses its open transaction')) {
        const error = this.#world.dice.oneIn(2) ? fault('SINK_UNAVAILABLE') : undefined;
        return send(signal, () => ({ durable: 0, error, isRolledBack: true }));
      }
      const result = this.#resultOf(batch);
      const { durable, error } = result;
      const taken = [...earlier, ...changes.slice(0, durable)];
      const commits = (durable > 0 || !error) && (!this.reader || !boundaries || boundaries.includes(durable));
      const rows = commits ? cursors.map((cursor) => [cursor.partition, JSON.stringify(cursor.after(durable))]) : [];
      const effect = () => {
        if (commits) this.#commit(view, taken, { epoch, rows, isEmptyWrite: changes.length === 0 });
        return result;
      };
      await change(cursors, signal, effect, durable);
      if (commits || taken.length === 0) return result;
      if (!continues) this.#world.faults.count('transaction is written in parts');
      open.set(partition, taken);
      return result;
    };
    const sink = {
      batchSize: this.batchSize,
      write,
      close: async () => {
        if (open.size > 0) this.#world.fail('contract', `${name} was left with an open transaction`);
      },
      transactions: this.reader && { rollBack: async (partition) => void open.delete(partition) },
      cursorTable: {
        read: (partition, signal) => send(signal, () => this.data.cursors.get(partition)),
        replace: (partition, token, row, signal) =>
          change([{ partition, token }], signal, () => this.#setCursor(process, partition, JSON.stringify(row))),
      },
      mirror: {
        keys: ({ name }, after, limit, signal) =>
          send(signal, () => {
            const rows = rowsAfter(this.data.rows, name, after && Number(after[0])).slice(0, limit);
            const keys = rows.map(([id]) => [String(id)]);
            return { keys, last: keys.at(-1) };
          }),
        remove: ({ name }, keys, fence, signal) =>
          change([fence], signal, () => {
            if (this.#world.trace) process.trace(`removes ${keys} of ${name} from ${this.name}`);
            return keys.filter(([id]) => this.data.rows.delete(`${name}${id}`)).length;
          }),
      },
    };
    return { sink, deadLetters: this.hasDeadLetters ? connectDeadLetters(this.#world, this, send) : undefined };
  }

  /** Chooses among the answers that the contract allows. */
  #resultOf({ changes, boundaries }) {
    const { dice, source } = this.#world;
    const refusedAt = changes.findIndex((change) => this.refused.has(source.find(change)));
    if (refusedAt >= 0 && dice.oneIn(2)) return { durable: 0, error: fault('SINK_REFUSED') };
    // The real sinks too may take only part of a batch.
    const part = changes.length > 0 && dice.oneIn(4) ? 1 + dice.below(changes.length) : changes.length;
    const most = refusedAt >= 0 ? refusedAt : part;
    const durable = (this.reader && boundaries?.findLast((boundary) => boundary <= most)) ?? most;
    return durable === refusedAt ? { durable, error: fault('SINK_REFUSED'), isNextRefused: true } : { durable };
  }

  #commit(view, changes, { epoch, rows, isEmptyWrite }) {
    const truths = changes.flatMap((change) => this.#apply(view, change, epoch) ?? []);
    for (const [partition, row] of rows) this.#setCursor(view.process, partition, row);
    this.reader?.look(view, truths, isEmptyWrite);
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

  /** Returns the truth about a change of the stream. */
  #apply(view, change, epoch) {
    const { rows, applied } = this.data;
    const { table, before, after, origin } = change;
    const place = `epoch ${epoch} offset ${origin.offset}`;
    const truth = origin.snapshot ? undefined : this.account.receive(view, change, place);
    if (truth) {
      if (applied.has(truth)) this.#judgeRepeat(truth, applied.get(truth) === place);
      this.needsLoad ||= origin.outOfOrder === true || this.#isKnownToBeOvertaken(view, truth);
      applied.set(truth, place);
    } else if (this.#world.trace) view.process.trace(`loads ${table.name}${after[0]} v${after[1]} into ${this.name}`);
    const old = before && rows.get(`${table.name}${before[0]}`);
    if (before) rows.delete(`${table.name}${before[0]}`);
    if (after && after[2] !== undefined) rows.set(`${table.name}${after[0]}`, after);
    else if (after && old) rows.set(`${table.name}${after[0]}`, [after[0], after[1], old[2]]);
    return truth;
  }

  /**
   * Whether the operator's choices have put a later change of the row, in another partition, before this one. A repeat
   * in one partition alone can do that too, and only a sink that takes whole transactions is told of it.
   */
  #isKnownToBeOvertaken(view, change) {
    const { account, data } = this;
    const isUncovered = (later) =>
      !account.order.covers(view, later) ||
      (!this.reader && this.#world.vendor.lateness.isRepeatedAlone(change.message, later.message));
    return this.#world.source
      .relativesOf(change)
      .filter(({ number, stream }) => number > change.number && stream !== change.stream)
      .some((later) => account.isExcused(later) || (data.applied.has(later) && isUncovered(later)));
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

function copyOf(data) {
  return Object.fromEntries(Object.entries(data).map(([name, map]) => [name, new Map(map)]));
}
