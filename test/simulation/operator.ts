import { requestLoads } from '../../src/relay/backfill/jobs.js';
import { requestMove } from '../../src/relay/operations/operator.js';
import { Mirror } from './mirror.js';
import { Process } from './process.js';
import { Receiver } from './receiver.js';
import { TABLES } from './source.js';

const NEEDS_SKIP = ['SINK_REFUSED', 'MESSAGE_UNDECODABLE'];
const WAITS_FOR_NEW_LOG = /Waiting for the new log|^No message from/;
const NEEDS_EARLIEST = ['POSITION_EXPIRED', 'FAILOVER_UNPROVEN', 'MIRROR_POSITION_LOST', 'START_OUT_OF_RANGE'];

export function orderOf({ order, destination }) {
  return order ?? (destination.isMirror ? 'source' : 'partition');
}

/** The person who edits the configuration and follows the runbook, with the commands' own functions. */
export class Operator {
  /** The configuration. A call keeps the list that it began with. */
  sinks = [];
  /** By every name that a sink has had. */
  destinations = new Map();
  #world;
  #home;
  #removed = [];
  #commands = Promise.resolve();
  #unfinished = 0;
  #loads = 0;

  constructor(world) {
    const process = new Process(world, 'operator', { isReliable: true });
    this.#world = world;
    this.#home = { name: 'sim', topic: 'topic', store: world.store.connect(process), clock: process.clock };
  }

  addSink({ needsRows }) {
    const { dice, trace } = this.#world;
    const name = `sink${this.destinations.size}`;
    const Destination = dice.oneIn(2) ? Mirror : Receiver;
    const sink = (dice.oneIn(2) && this.#removed.pop()) || {
      name,
      destination: new Destination(this.#world, name),
      order: dice.pick([undefined, undefined, 'source', 'source', 'partition']),
    };
    this.destinations.set(sink.name, sink.destination);
    this.sinks = [...this.sinks, sink];
    trace?.(`adds ${sink.name}, a ${sink.destination.isMirror ? 'mirror' : 'receiver'}, in ${orderOf(sink)} order`);
    if (needsRows && sink.destination.isMirror) this.backfill(sink);
  }

  /** Takes a chance at each thing that an operator may do for reasons of their own. */
  meddle(isCallRunning) {
    const { dice, faults, store, trace } = this.#world;
    if (this.sinks.length < 3 && faults.strikes('sink added')) this.addSink({ needsRows: true });
    const sink = dice.pick(this.sinks);
    const { destination } = sink;
    if (this.sinks.length > 1 && faults.strikes('sink removed')) {
      trace?.(`removes ${sink.name}`);
      this.sinks = this.sinks.filter((other) => other !== sink);
      this.#removed.push(sink);
    } else if (!destination.isMirror && faults.strikes('sink renamed')) {
      const name = `sink${this.destinations.size}`;
      trace?.(`renames ${sink.name} to ${name}`);
      this.destinations.set(name, destination);
      this.sinks = this.sinks.map((other) => (other === sink ? { name, destination, order: sink.order } : other));
    } else if (faults.strikes('order edited')) {
      sink.order = orderOf(sink) === 'source' ? 'partition' : 'source';
      trace?.(`gives ${sink.name} ${sink.order} order`);
    } else if (destination.isMirror && faults.strikes('mirror restored from a backup')) {
      trace?.(`restores ${sink.name}`);
      destination.restore();
      if (destination.account.hasLoaded) this.backfill(sink);
    } else if (store.peek('relay') && faults.strikes('seek')) {
      if (isCallRunning) faults.count('seek during a call');
      const partition = Number(dice.pick(Object.keys(store.peek('relay').topics.topic)));
      this.#seek(sink, partition, this.#anyStart(partition));
    } else if (faults.strikes('backfill')) {
      if (isCallRunning) faults.count('backfill during a call');
      this.backfill(sink);
    } else if (destination.isMirror && dice.oneIn(4)) destination.backUp();
  }

  /** Does what the runbook says for each halt that `status` shows. */
  resolveHalts({ isCalm = false } = {}) {
    const { store, vendor } = this.#world;
    if (this.#unfinished > 0) return;
    for (const partition of vendor.partitions) {
      const document = store.peek('partition', partition);
      for (const sink of this.sinks) {
        const { problem, move, position, haltedAt, waiting = '' } = document?.sinks[sink.name] ?? {};
        // Without heartbeats, nothing may ever show whether a new log is complete.
        const waitsInVain =
          isCalm && vendor.generation > 0 && !vendor.hasHeartbeats(partition) && WAITS_FOR_NEW_LOG.test(waiting);
        if (waitsInVain && !move && !document.requests?.length) this.#seek(sink, partition, { at: 'earliest' });
        if (
          !problem ||
          (move && (move.seek || problem.code !== 'MIRROR_POSITION_LOST')) ||
          document.requests?.some((request) => request.sink === sink.name)
        )
          continue;
        if (NEEDS_SKIP.includes(problem.code) && position.cursor) this.#skip(sink, partition, position, haltedAt);
        else if (problem.code === 'MESSAGE_LOST') {
          const offset = Number(/--to \d+=(\d+)/.exec(problem.nextStep)[1]);
          this.#seek(sink, partition, { at: 'offsets', offsets: { [partition]: offset } });
        } else if (NEEDS_EARLIEST.includes(problem.code) && !problem.message.includes('was dropped')) {
          this.#seek(sink, partition, { at: 'earliest' });
        }
      }
    }
  }

  backfill(sink) {
    const { dice, scheduler, source } = this.#world;
    const tables = TABLES.filter(({ name }) => sink.destination.account.wants({ table: name }));
    const requests = tables.map(({ database, name }) => ({ database, name, estimate: 0 }));
    sink.destination.account.hasLoaded = true;
    sink.destination.needsLoad = false;
    this.#command(`backfills ${sink.name}`, async () => {
      sink.load = { at: scheduler.now, rows: new Map(source.rows) };
      await requestLoads(this.#home, sink.name, requests, `load${this.#loads++}`, {
        rate: dice.pick([undefined, undefined, 3]),
      });
    });
  }

  #anyStart(partition) {
    const { dice, vendor, scheduler, startedAt } = this.#world;
    const { earliest, end } = vendor.range(partition);
    return dice.pick([
      { at: 'earliest' },
      { at: 'latest' },
      { at: 'time', time: Math.ceil((startedAt + dice.below(scheduler.now - startedAt + 2000)) / 1000) },
      { at: 'offsets', offsets: { [partition]: earliest + dice.below(end - earliest + 1) } },
    ]);
  }

  #seek(sink, partition, start) {
    this.#move(sink, partition, { seek: start });
    if (sink.destination.isMirror) this.backfill(sink);
  }

  /** It may give up a change that the sink refuses, and no other. */
  #skip(sink, partition, { epoch, cursor: { offset, index } }, at) {
    const { account, refused } = sink.destination;
    for (const change of refused) if (change.stream.partition === partition) account.waive(change);
    if (at) this.#world.faults.count('skip inside a transaction');
    this.#move(sink, partition, { skip: 'change', offset, index, epoch, at });
    if (sink.destination.isMirror && refused.size > 0) this.backfill(sink);
  }

  #move(sink, partition, move) {
    const { scheduler } = this.#world;
    this.#command(`moves ${sink.name} in ${partition}: ${JSON.stringify(move)}`, () => {
      sink.lastMoves = { ...sink.lastMoves, [partition]: { move, at: scheduler.now } };
      return requestMove(this.#home, partition, [sink.name], move);
    });
  }

  /** One after another, as at a terminal, while calls go on. */
  #command(text, work) {
    this.#unfinished++;
    this.#commands = this.#commands
      .then(() => {
        this.#world.trace?.(`operator ${text}`);
        return work();
      })
      .catch((error) => this.#world.fail('stuck', `the operator could not finish "${text}": ${error.message}`))
      .finally(() => this.#unfinished--);
  }
}
