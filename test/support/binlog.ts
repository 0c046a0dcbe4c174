import { CursorRowMoved } from '../../src/core/sink.js';
import { divideEvents } from '../../src/sandbox/division.js';
import { tableNamed } from './source.js';

export const TABLES = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => tableNamed(name));

/** Logs transactions as a source would, and hands them to the partitions of a rig's `Source` as a vendor would. */
export class Binlog {
  /** The id of each row in the order logged, and how many there were after each transaction. */
  ids = [];
  ends = [];
  position = 100;
  /** It is added to every event, as `serverId` or `file`. */
  server = {};
  #transactions = 0;

  constructor(source, division = {}, shard = undefined, firstId = 1) {
    Object.assign(this, { source, division, shard, nextId: firstId });
  }

  event(body) {
    this.position += 10;
    return { time: this.source.time, position: this.position, ...this.server, ...body };
  }

  /** Returns the events of one transaction, in which each row is an event of the next table. */
  transaction(rows, note = 'n') {
    const transaction = ++this.#transactions;
    const events = [this.event({ kind: 'begin', transaction })];
    for (let i = 0; i < rows; i++) {
      const id = this.nextId++;
      this.ids.push(id);
      const images = [{ before: null, after: { id, note } }];
      events.push(
        this.event({ kind: 'rows', op: 'insert', table: TABLES[id % TABLES.length], rows: images, transaction }),
      );
    }
    this.ends.push(this.ids.length);
    return [...events, this.event({ kind: 'commit', transaction })];
  }

  checkpoint(more = {}) {
    const kind = this.source.format === 'alibaba-avro' ? 'heartbeat' : 'checkpoint';
    return { time: this.source.time, position: this.position, ...this.server, kind, ...more };
  }

  /** Returns each partition's events. */
  divide(events) {
    return divideEvents(events, this.source.subscription.partitions().length, this.division);
  }

  send(events, only = () => true) {
    for (const [partition, share] of this.divide(events).entries()) {
      if (only(partition)) this.sendTo(partition, share);
    }
  }

  /** Each event becomes a message. */
  sendTo(partition, events) {
    for (const event of events) this.source.write([event], { partition, shard: this.shard });
  }

  write(transactions, rows) {
    const events = Array.from({ length: transactions }, () => this.transaction(rows)).flat();
    this.send([...events, this.checkpoint()]);
    return events;
  }
}

/** A sink that commits as a SQL sink does. `commits` has the ids that each commit added. */
export function transactionalSink({ batchSize = 100, onWrite = () => undefined } = {}) {
  const rows = new Map();
  let open;
  const sink = {
    batchSize,
    commits: [],
    largestWrite: 0,
    ids: () => sink.commits.flat(),
    /** Returns a function that restores the backup. */
    backUp() {
      const [kept, count] = [[...rows], sink.commits.length];
      return () => {
        for (const [partition, row] of kept) rows.set(partition, row);
        sink.commits.length = count;
      };
    },
    async write(batch) {
      const { changes, boundaries, cursors, continues } = batch;
      if (cursors.some(({ partition, token }) => (rows.get(partition)?.token ?? null) !== token))
        throw new CursorRowMoved();
      if (continues !== (open !== undefined)) throw new Error('the relay is wrong about the open transaction');
      const answer = await onWrite(batch);
      if (answer) return answer;
      const durable = boundaries?.at(-1) ?? changes.length;
      sink.largestWrite = Math.max(sink.largestWrite, changes.length);
      open = [...(open ?? []), ...changes.slice(0, durable).map(({ after, sql }) => sql ?? after[0])];
      if (boundaries && !boundaries.includes(durable)) return { durable };
      sink.commits.push(open);
      open = undefined;
      for (const { partition, after } of cursors) rows.set(partition, JSON.parse(JSON.stringify(after(durable))));
      return { durable };
    },
    transactions: {
      async rollBack() {
        open = undefined;
      },
    },
    cursorTable: {
      read: async (partition) => rows.get(partition),
      replace: async (partition, _token, row) => void rows.set(partition, JSON.parse(JSON.stringify(row))),
    },
    async close() {
      if (open) throw new Error('a transaction was left open');
    },
  };
  return sink;
}

/** Makes `sink` the rig's only one, and returns a function that makes a call. */
export function useSink(rig, sink, settings = {}) {
  rig.plan.sinks = [{ name: 'sql', type: 'model', tables: [], options: {}, ...settings }];
  return (options) => rig.call({ sinkTypes: { model: { createSink: () => sink } }, ...options });
}
