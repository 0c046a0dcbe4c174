import { SeededRandom } from '../../src/sandbox/seeded-random.js';

const COLUMNS = [
  { name: 'id', declared: 'bigint' },
  { name: 'n', declared: 'int' },
  { name: 'note', declared: 'varchar(40)' },
];

/** A user that may only read `live`, which stands for the source's database. Returns its URL. */
export async function readerUrl(server) {
  await server.sql('CREATE DATABASE live');
  await server.sql('DROP USER IF EXISTS reader');
  await server.sql("CREATE USER reader IDENTIFIED BY 'hunter2'");
  await server.sql('GRANT SELECT ON live.* TO reader');
  return `mysql://reader:hunter2@127.0.0.1:${new URL(server.url).port}`;
}

/** A query for the column `seq`, from 1 to `count`. MySQL has no sequence tables. */
function numbersTo(count) {
  const digits = Array.from({ length: 10 }, (_, digit) => `SELECT ${digit} AS digit`).join(' UNION ALL ');
  const places = Array.from(String(count - 1), (_, place) => place);
  const number = `1 + ${places.map((place) => `d${place}.digit * ${10 ** place}`).join(' + ')}`;
  return `SELECT ${number} AS seq FROM ${places.map((place) => `(${digits}) AS d${place}`)} WHERE ${number} <= ${count} ORDER BY seq`;
}

/** Tables in MySQL or MariaDB whose every change is also given as the event that its binlog would hold. */
export class LiveTables {
  #dice = new SeededRandom(5);
  #position = 0;

  constructor(server, names, rows, { isMinimal = false } = {}) {
    Object.assign(this, { server, rows, isMinimal });
    this.tables = names.map((name) => ({ database: 'live', name, columns: COLUMNS, key: ['id'] }));
  }

  /** Even ids, so that inserts and key changes land between them. */
  async fill() {
    for (const { name } of this.tables) {
      await this.server.sql(`CREATE TABLE live.${name} (id bigint PRIMARY KEY, n int, note varchar(40))`);
      await this.server.sql(
        `INSERT INTO live.${name} SELECT seq * 2, 0, CONCAT('订单 ', MD5(seq)) FROM (${numbersTo(this.rows)}) AS numbers`,
      );
    }
  }

  /** Makes one random change, and returns its event. */
  async change() {
    const [dice, sql] = [this.#dice, this.server.sql];
    const table = dice.pick(this.tables);
    const name = `live.${table.name}`;
    const rowAt = async (id) =>
      (await sql(`SELECT id, n, note FROM ${name} WHERE id = ${id}`)).map(([, n, note]) => ({
        id,
        n: Number(n),
        note,
      }))[0];
    const [id, other] = [0, 1].map(() => String(dice.below(2 * this.rows + 2)));
    const before = (await rowAt(id)) ?? null;
    const n = ++this.#position;
    const action = before ? dice.pick(['update', 'update', 'move', 'delete']) : 'insert';
    const changed = action === 'move' && !(await rowAt(other)) ? { id: other } : { n };
    const after = action === 'delete' ? null : before ? { ...before, ...changed } : { id, n, note: 'new' };

    if (!before) await sql(`INSERT INTO ${name} VALUES (${id}, ${n}, 'new')`);
    else
      await sql(
        after
          ? `UPDATE ${name} SET id = ${after.id}, n = ${after.n} WHERE id = ${id}`
          : `DELETE FROM ${name} WHERE id = ${id}`,
      );
    const row = this.isMinimal && before ? { before: { id }, after: after && changed } : { before, after };
    return {
      kind: 'rows',
      op: action === 'move' ? 'update' : action,
      table,
      rows: [row],
      time: Math.floor(Date.now() / 1000),
      position: n,
    };
  }

  heartbeat() {
    return { kind: 'heartbeat', time: Math.floor(Date.now() / 1000), position: this.#position };
  }

  /** Changes rows until the returned function is called, and hands over the events a little later, as DTS does. */
  churn(publish, changesInARound = 20) {
    let isRunning = true;
    const running = (async () => {
      while (isRunning) {
        const events = [];
        for (let i = 0; i < changesInARound; i++) events.push(await this.change());
        await new Promise((resolve) => setTimeout(resolve, 50));
        await publish([...events, this.heartbeat()]);
      }
    })();
    return () => {
      isRunning = false;
      return running;
    };
  }

  /** Compares every row as text, a range of ids at a time. Returns the ranges that differ. */
  async differingRanges(target, schema) {
    const ranges = [];
    for (const { name } of this.tables) {
      for (let from = 0; from <= 2 * this.rows + 2; from += 100_000) {
        const query = (of) =>
          `SELECT id, n, note FROM ${of}.${name} WHERE id >= ${from} AND id < ${from + 100_000} ORDER BY id`;
        const [ours, theirs] = await Promise.all([this.server.sql(query('live')), target.sql(query(schema))]);
        if (JSON.stringify(ours) !== JSON.stringify(theirs)) ranges.push(`${name} from ${from}`);
      }
    }
    return ranges;
  }
}
