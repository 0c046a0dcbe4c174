import { Binlog } from './binlog.js';
import { fault } from './process.js';

const COLUMNS = [
  { name: 'id', declared: 'int', type: 'integer' },
  { name: 'version', declared: 'int', type: 'integer' },
  { name: 'note', declared: 'text', type: 'text' },
];
/** These two names go to different partitions, whether there are two or three. */
export const TABLES = ['a', 'f'].map((name) => ({ database: 'db', name, columns: COLUMNS, key: ['id'] }));
const ROWS_IN_A_SHARD = 5;

const cellsOf = (row) => row && [row.id, row.version, row.note];

/** Every version of a row is made once and replaced once, so its number names a change without any help from the log. */
const nameOf = (before, after) => (before ? -before[1] : after[1]);

/** The source database: the truth that each run is judged by. */
export class Source {
  /** One for each partition and shard. */
  streams = [];
  /** By table name and id, as cells. */
  rows = new Map();
  /** By table name and id, the changes of that row. */
  histories = new Map();
  transactions = [];
  #changes = new Map();
  #world;
  #version = 0;

  constructor(world) {
    this.#world = world;
    this.binlogs = world.settings.shards.map((shard) => new Binlog(world, shard));
  }

  addPartition(partition) {
    for (const binlog of this.binlogs) {
      binlog.addPartition(partition);
      this.streams.push(binlog.streams[partition]);
    }
    this.heartbeat();
  }

  streamsOf(partition) {
    return this.binlogs.map(({ streams }) => streams[partition]);
  }

  /** A row from before the subscription began. */
  addOldRow() {
    const { dice } = this.#world;
    const id = 10 * dice.below(this.binlogs.length) + dice.below(2 * ROWS_IN_A_SHARD);
    this.rows.set(`${dice.pick(TABLES).name}${id}`, cellsOf(this.#newRow(id)));
  }

  heartbeat() {
    for (const binlog of this.binlogs) binlog.heartbeat();
  }

  /** Returns the changes of a new transaction. */
  transact() {
    const { dice, faults } = this.#world;
    const shard = dice.below(this.binlogs.length);
    const binlog = this.binlogs[shard];
    const age = faults.strikes('source time steps back') ? dice.pick([1, 3, 30, 100]) : 0;
    const time = Math.max(binlog.seconds - age, binlog.server.since);
    const statements = [];
    const size = faults.strikes('long transaction') ? 8 + dice.below(8) : 1 + dice.below(dice.pick([1, 2, 6]));
    for (let count = size; count > 0; count--) {
      const last = statements.at(-1);
      const table = last && dice.oneIn(2) ? last.table : dice.pick(TABLES);
      const change = this.#changeRow(10 * shard, table, time);
      // One statement changes a row only once, but it can give a row the key that it took from another.
      const isSameRow = (other) => other.after && other.after[1] === change.before?.[1];
      if (last?.op === change.op && last.table === table && !last.changes.some(isSameRow)) last.changes.push(change);
      else statements.push({ op: change.op, table, changes: [change] });
    }
    if (faults.strikes('statement passes keys from row to row')) statements.push(...this.#passKeys(10 * shard, time));
    this.transactions.push(binlog.transaction(statements, time));
    return this.transactions.at(-1).changes;
  }

  /** The other changes of this change's rows. */
  relativesOf(change) {
    return change.rows.flatMap((row) => this.histories.get(row)).filter((other) => other !== change);
  }

  /** The last second in which the stream logged something with this date. */
  loggedAt({ messages }, time) {
    return Math.floor(messages.findLast(({ events }) => events[0].time === time)?.loggedAt / 1000);
  }

  /** The truth about a change that the relay has delivered. A commit mark and a loaded row have none. */
  find({ op, origin, before, after }) {
    if (op === 'commit' || origin.snapshot) return undefined;
    return this.#changes.get(nameOf(before, after));
  }

  /** The `TableSource` that one process sees. */
  connect(process) {
    const ask = (signal, effect) => {
      const fate = process.strikes('source database fails') ? { refusal: fault('SOURCE_UNAVAILABLE') } : undefined;
      return process.request('SOURCE_UNAVAILABLE', signal, effect, fate);
    };
    return {
      describe: ({ database, name }, signal) =>
        ask(signal, () => ({
          database,
          name,
          columns: COLUMNS,
          key: [0],
          estimate: 0,
          createdAt: '',
          foreignKeys: [],
        })),
      chunk: ({ name }, after, limit, signal) =>
        ask(signal, () => rowsAfter(this.rows, name, after?.[0]).slice(0, limit)),
      rows: ({ name }, keys, signal) =>
        ask(signal, () => keys.map(([id]) => this.rows.get(`${name}${id}`)).filter(Boolean)),
      parseKey: (_table, texts) => texts.map(Number),
      close: async () => {},
    };
  }

  /** As in `UPDATE t SET id = id + 1`, each row takes the key that the one before it has given up. */
  #passKeys(firstId, time) {
    const table = this.#world.dice.pick(TABLES);
    const ids = Array.from({ length: ROWS_IN_A_SHARD }, (_, i) => firstId + i);
    const taken = ids.filter((id) => this.rows.has(`${table.name}${id}`));
    const free = ids.find((id) => !taken.includes(id));
    if (free === undefined || taken.length < 2) return [];
    const changes = taken.map((id, i) => this.#changeRow(firstId, table, time, [id, taken[i - 1] ?? free]));
    return [{ op: 'update', table, changes }];
  }

  /** With `move`, the row with its first id gets its second. */
  #changeRow(firstId, table, time, move) {
    const { dice, settings } = this.#world;
    const [id, otherId] = move ?? [0, 0].map(() => firstId + dice.below(ROWS_IN_A_SHARD));
    const old = this.rows.get(`${table.name}${id}`);
    const before = old ? { id, version: old[1], note: old[2] } : null;
    const op = !old ? 'insert' : !move && dice.oneIn(4) ? 'delete' : 'update';
    const movesKey = op === 'update' && !this.rows.has(`${table.name}${otherId}`) && (!!move || dice.oneIn(2));
    const isPartial = op === 'update' && !movesKey && settings.hasPartialUpdates && dice.oneIn(2);
    const after = op === 'delete' ? null : this.#newRow(movesKey ? otherId : id);
    this.rows.delete(`${table.name}${id}`);
    if (after) this.rows.set(`${table.name}${after.id}`, cellsOf(isPartial ? { ...after, note: before.note } : after));
    if (isPartial) after.note = undefined;

    const change = {
      /** It rises with each change, and is above the version of every row that was there before. */
      number: after?.version ?? ++this.#version,
      images: { before, after },
      time,
      table: table.name,
      op,
      before: cellsOf(before),
      after: cellsOf(after),
      rows: (movesKey ? [id, otherId] : [id]).map((key) => `${table.name}${key}`),
      isPartial,
    };
    for (const row of change.rows) this.histories.set(row, [...(this.histories.get(row) ?? []), change]);
    this.#changes.set(nameOf(change.before, change.after), change);
    return change;
  }

  #newRow(id) {
    const version = ++this.#version;
    return { id, version, note: `n${version}`.padEnd(this.#world.settings.noteLength, '.') };
  }
}

/** One table's rows, in key order. */
export function rowsAfter(rows, table, id = -1) {
  const chosen = [...rows].filter(([key, cells]) => key.startsWith(table) && cells[0] > id);
  return chosen.map(([, cells]) => cells).sort((a, b) => a[0] - b[0]);
}
