import { changeId, changeSequence } from '../../src/core/change.js';
import { Account } from './account.js';
import { CommitMarks } from './commit-marks.js';
import { fault } from './process.js';

const WRITE_TIMEOUT_MS = 2000;

/** What may befall a write of `count` changes to any sink. */
export function writeFate(world, process, lands, count = 0, msPerChange = 0) {
  const ms = count * Math.max(msPerChange, process.msPerChange);
  if (ms > WRITE_TIMEOUT_MS) {
    world.faults.count('write times out');
    return { ms: WRITE_TIMEOUT_MS, refusal: fault('SINK_UNAVAILABLE', { isTimeout: true }) };
  }
  if (process.strikes('sink throttles'))
    return { refusal: fault('SINK_UNAVAILABLE', { retryAfterMs: world.dice.pick([undefined, 300, 8000]) }) };
  if (process.strikes('sink write lands late')) return { lands };
  if (!process.strikes('sink wrote and reported failure')) return { ms };
  return {
    reply() {
      throw fault('SINK_UNAVAILABLE');
    },
  };
}

/** A sink's dead letters. Only a change that it refuses may become one. */
export function connectDeadLetters(world, destination, send) {
  const bury = (change) => {
    const truth = world.source.find(change);
    if (!destination.refused.has(truth))
      return world.fail('lost', `${destination.name} did not refuse ${truth.label}, which became a dead letter`);
    if (truth.transaction.changes.length > 1) world.faults.count('dead letter inside a transaction');
    world.audit.onId(changeId(change), truth, change.origin.offset);
    destination.account.waive(truth);
    destination.needsLoad = true;
  };
  return { keep: (change, _epoch, _reason, signal) => send(signal, () => bury(change)), close: async () => {} };
}

/** A destination that gets each change at least once: a webhook or a queue or, if it holds changes back, a bucket. */
export class Receiver {
  isDown = false;
  refused = new Set();
  /** For each change, the highest sequence that it has come with. */
  sequences = new Map();
  /** When each change, and each loaded row, last arrived. */
  arrivals = new Map();
  /** Each loaded row, with its version and its sequence. */
  loaded = [];
  #world;

  constructor(world, name) {
    const { dice } = world;
    this.#world = world;
    this.name = name;
    this.batchSize = dice.pick([1, 3, 100, 100]);
    this.holds = dice.oneIn(5);
    this.hasDeadLetters = !this.holds && dice.oneIn(3);
    this.account = new Account(world, this, dice.oneIn(5) ? 'a' : undefined);
    this.marks = dice.oneIn(3) ? new CommitMarks(world, this) : undefined;
  }

  /** The parts of a route that one process sees. */
  connect(view) {
    const { process, name } = view;
    const { scheduler, audit } = this.#world;
    const send = (signal, effect, count) => {
      const fate = this.isDown
        ? { refusal: fault('SINK_UNAVAILABLE') }
        : writeFate(this.#world, process, (ms) => scheduler.after(ms, effect), count);
      return process.request('SINK_UNAVAILABLE', signal, effect, fate);
    };
    const held = new Map();
    const write = async (batch, signal) => {
      audit.onWrite(process, name, batch);
      if (!this.holds) return send(signal, () => this.#take(view, batch), batch.changes.length);
      held.set(batch.partition, [...(held.get(batch.partition) ?? []), batch]);
      return { durable: batch.changes.length };
    };
    const holding = {
      isFull: (partition) => held.get(partition)?.length > 2,
      flush: async (partition, signal) => {
        const batches = held.get(partition) ?? [];
        await send(signal, () => {
          for (const { changes, epoch } of batches) for (const change of changes) this.#keep(view, change, epoch);
        });
        held.delete(partition);
      },
    };
    return {
      sink: { batchSize: this.batchSize, write, close: async () => {}, holding: this.holds ? holding : undefined },
      deadLetters: this.hasDeadLetters ? connectDeadLetters(this.#world, this, send) : undefined,
      commitMarks: this.marks !== undefined,
    };
  }

  #take(view, { changes, epoch }) {
    const { process } = view;
    const { dice, source } = this.#world;
    const refusedAt = changes.findIndex((change) => this.refused.has(source.find(change)));
    let result = { durable: changes.length };
    if (refusedAt >= 0) {
      const error = fault('SINK_REFUSED');
      result = dice.oneIn(2) ? { durable: refusedAt, error, isNextRefused: true } : { durable: 0, error };
    } else if (changes.length > 1 && process.strikes('sink takes part of a batch')) {
      result = { durable: 1 + dice.below(changes.length - 1), error: fault('SINK_UNAVAILABLE') };
    }
    for (const change of changes.slice(0, result.durable)) this.#keep(view, change, epoch);
    return result;
  }

  #keep(view, change, epoch) {
    const { audit, scheduler, trace } = this.#world;
    if (change.op === 'commit') return this.marks.receive(view, change);
    const sequence = changeSequence(change, epoch);
    if (change.origin.snapshot) {
      const row = `${change.table.name}${change.after[0]}`;
      if (trace) view.process.trace(`loads ${row} v${change.after[1]} into ${this.name} at ${sequence}`);
      this.loaded.push({ row, version: change.after[1], sequence, partitionCount: view.partitionCount });
      return void this.arrivals.set(row, scheduler.now);
    }
    const truth = this.account.receive(view, change, sequence);
    if (!truth) return;
    audit.onId(changeId(change), truth, change.origin.offset);
    this.marks?.noteRow(view, truth);
    this.arrivals.set(truth, scheduler.now);
    if (sequence > (this.sequences.get(truth) ?? '')) this.sequences.set(truth, sequence);
  }
}
