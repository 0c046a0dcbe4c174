import { changeId, changeSequence } from '../../src/core/change.js';
import { Account } from './account.js';
import { fault } from './process.js';

/** What may befall a write to any sink. */
export function writeFate(world, process, lands) {
  if (process.strikes('sink throttles'))
    return { refusal: fault('SINK_UNAVAILABLE', world.dice.pick([undefined, 300, 8000])) };
  if (process.strikes('sink write lands late')) return { lands };
  if (!process.strikes('sink wrote and reported failure')) return undefined;
  return {
    reply() {
      throw fault('SINK_UNAVAILABLE');
    },
  };
}

/** A destination that gets each change at least once: a webhook or a queue or, if it holds changes back, a bucket. */
export class Receiver {
  isDown = false;
  refused = new Set();
  /** For each row, the change with the highest sequence: what a sink that writes conditionally would keep. */
  newest = new Map();
  /** When each change, and each loaded row, last arrived. */
  arrivals = new Map();
  #world;

  constructor(world, name) {
    const { dice } = world;
    this.#world = world;
    this.name = name;
    this.batchSize = dice.pick([1, 3, 100, 100]);
    this.holds = dice.oneIn(5);
    this.hasDeadLetters = !this.holds && dice.oneIn(3);
    this.account = new Account(world, this, dice.oneIn(5) ? 'a' : undefined);
  }

  /** The parts of a route that one process sees. */
  connect(process, name) {
    const { scheduler, audit } = this.#world;
    const send = (signal, effect) => {
      const fate = this.isDown
        ? { refusal: fault('SINK_UNAVAILABLE') }
        : writeFate(this.#world, process, (ms) => scheduler.after(ms, effect));
      return process.request('SINK_UNAVAILABLE', signal, effect, fate);
    };
    const held = new Map();
    const write = async (batch, signal) => {
      audit.onWrite(process, name, batch);
      if (!this.holds) return send(signal, () => this.#take(process, batch));
      held.set(batch.partition, [...(held.get(batch.partition) ?? []), batch]);
      return { durable: batch.changes.length };
    };
    const holding = {
      isFull: (partition) => held.get(partition)?.length > 2,
      flush: async (partition, signal) => {
        const batches = held.get(partition) ?? [];
        await send(signal, () => {
          for (const { changes, epoch } of batches) for (const change of changes) this.#keep(process, change, epoch);
        });
        held.delete(partition);
      },
    };
    const deadLetters = {
      keep: (change, _epoch, _reason, signal) => send(signal, () => this.#bury(change)),
      close: async () => {},
    };
    return {
      sink: { batchSize: this.batchSize, write, close: async () => {}, holding: this.holds ? holding : undefined },
      deadLetters: this.hasDeadLetters ? deadLetters : undefined,
    };
  }

  #take(process, { changes, epoch }) {
    const { dice, source } = this.#world;
    const refusedAt = changes.findIndex((change) => !change.origin.snapshot && this.refused.has(source.find(change)));
    let result = { durable: changes.length };
    if (refusedAt >= 0) {
      const error = fault('SINK_REFUSED');
      result = dice.oneIn(2) ? { durable: refusedAt, error, isNextRefused: true } : { durable: 0, error };
    } else if (changes.length > 1 && process.strikes('sink takes part of a batch')) {
      result = { durable: 1 + dice.below(changes.length - 1), error: fault('SINK_UNAVAILABLE') };
    }
    for (const change of changes.slice(0, result.durable)) this.#keep(process, change, epoch);
    return result;
  }

  #keep(process, change, epoch) {
    const { audit, scheduler, trace } = this.#world;
    if (change.origin.snapshot) {
      if (trace) process.trace(`loads ${change.table.name}${change.after[0]} into ${this.name}`);
      return void this.arrivals.set(`${change.table.name}${change.after[0]}`, scheduler.now);
    }
    const sequence = changeSequence(change, epoch);
    const truth = this.account.receive(process, change, sequence);
    if (!truth) return;
    audit.onId(changeId(change), truth, change.origin.offset);
    this.arrivals.set(truth, scheduler.now);
    for (const row of truth.rows) {
      if (sequence > (this.newest.get(row)?.sequence ?? '')) this.newest.set(row, { sequence, change: truth });
    }
  }

  #bury(change) {
    const truth = this.#world.source.find(change);
    if (this.refused.has(truth)) this.account.waive(truth);
    else this.#world.fail('lost', `${this.name} did not refuse ${truth.label}, which became a dead letter`);
  }
}
