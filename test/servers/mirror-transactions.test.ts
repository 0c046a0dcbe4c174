import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { inserts, startLogged, statement, updates } from '../sinks/mirror/logged.js';
import { sourceTable } from '../sinks/mirror/operator.js';
import { proxied } from '../sinks/mirror/recovery.js';
import { tempFile } from '../support/cli.js';
import { useCapture } from '../support/commands.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const capture = useCapture();
const [postgres, mariadb, mysql] = [usePostgres(), useMariaDb(), useMysql('8.4')];

const ACCOUNTS = sourceTable('accounts', { id: 'int', balance: 'int' });
const [T, U] = [sourceTable('t'), sourceTable('u')];
const LOG = sourceTable('log', undefined, []);
/** This is more than two of a mirror's batches. */
const LARGE = 10_400;

/** Rows with the ids from `first`, in events of a hundred. */
const many = (table, count, first = 1) =>
  Array.from({ length: count / 100 }, (_, event) =>
    inserts(table, ...Array.from({ length: 100 }, (_, i) => ({ id: first + 100 * event + i, note: 'n' }))),
  );

/** Returns each different answer that the query had while `work` ran, and after it. */
async function seenDuring(server, query, work) {
  const seen = new Set();
  let isRunning = true;
  const running = work().finally(() => (isRunning = false));
  while (isRunning) {
    seen.add((await server.sql(query)).join());
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  expect(await running).toBeUndefined();
  return [...seen.add((await server.sql(query)).join())];
}

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
  ['MySQL 8.4', mysql],
])('a reader of a mirror in %s', (_, server) => {
  const count = async (name) => (await server.sql(`SELECT COUNT(*) FROM shop.${name}`)).join();

  async function startWithRow(sink, top, table = T) {
    const relay = await startLogged(server, capture, sink, top);
    relay.commit(inserts(table, { id: 0, note: 'n' }));
    expect(await relay.drain()).toBeUndefined();
    return relay;
  }

  it.each([
    { format: 'alibaba-avro' },
    { partitions: 1 },
    { partitions: 8, division: { rows: 'key' } },
    { partitions: 8, division: { rows: 'key', boundaries: 'none' } },
  ])('never sees half a transfer, with %j', async (layout) => {
    const relay = await startLogged(server, capture, {}, { ...layout, limits: { changes: 7 } });
    const balances = [100, 100, 100, 100, 100];
    relay.commit(inserts(ACCOUNTS, ...balances.map((balance, id) => ({ id, balance }))));
    await relay.drain();
    function pay(id, amount) {
      balances[id] += amount;
      return updates(ACCOUNTS, { id, balance: balances[id] - amount }, { id, balance: balances[id] });
    }
    for (let i = 1; i <= 20; i++) relay.commit(pay(i % 5, -i), pay((i + 2) % 5, i));

    const sum = 'SELECT SUM(balance) FROM shop.accounts';
    const isWhole = async () => expect((await server.sql(sum)).join()).toBe('500');
    expect(await seenDuring(server, sum, () => relay.drain(isWhole))).toEqual(['500']);
    expect(await relay.rows('shop.accounts')).toBe(balances.map((balance, id) => `${id},${balance}`).join(' '));
  });

  it('sees nothing of a transaction until its COMMIT is in the log', async () => {
    const relay = await startWithRow();
    const events = relay.logged(...many(T, 100));
    relay.binlog.send(events.slice(0, -1));
    expect([await relay.call(), await count('t')]).toEqual([undefined, '1']);
    relay.binlog.send(events.slice(-1));
    expect([await relay.call(), await count('t')]).toEqual([undefined, '101']);
  });

  it('sees a transaction of several batches all at once, with a SAVEPOINT in it', async () => {
    const relay = await startWithRow();
    relay.commit(...many(T, 100), statement('SAVEPOINT `a`'), ...many(T, LARGE, 101));
    expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.t', relay.drain)).toEqual(['1', `${LARGE + 101}`]);
  });

  it('sees it all at once, though a new table and a wider column come in its middle', async () => {
    const relay = await startWithRow();
    relay.ddl('CREATE TABLE v (id int PRIMARY KEY, note varchar(2))');
    const V = sourceTable('v');
    relay.commit(inserts(V, { id: 0, note: 'n' }));
    await relay.drain();
    const late = [inserts(U, { id: 1, note: 'new' }), inserts(V, { id: 1, note: 'longer' })];
    relay.commit(...many(T, LARGE), ...late, ...many(T, 100, LARGE + 1));
    expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.t', relay.drain)).toEqual(['1', `${LARGE + 101}`]);
    expect([await relay.rows('shop.u'), await relay.rows('shop.v')]).toEqual(['1,new', '0,n 1,longer']);
  });

  it('gets each row of it once, though the connection breaks in its middle', async () => {
    const { proxy, url } = await proxied(server);
    const relay = await startWithRow({ url }, {}, LOG);
    relay.commit(...many(LOG, LARGE));
    const broken = proxy.swallow(/SAVEPOINT part/).then(() => proxy.restore());
    expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.log', relay.drain)).toEqual(['1', `${LARGE + 1}`]);
    await broken;
  });

  describe.each([100, LARGE])('when the target refuses the last of %i rows and one', (size) => {
    async function startRefused(sink) {
      const relay = await startLogged(server, capture, sink);
      await server.sql('CREATE SCHEMA shop');
      await server.sql(`CREATE TABLE shop.t (id int PRIMARY KEY, note text CHECK (note <> 'bad'))`);
      relay.commit(inserts(T, { id: 0, note: 'n' }));
      await relay.drain();
      relay.commit(...many(T, size), inserts(T, { id: -1, note: 'bad' }));
      return relay;
    }

    it('sees none of them, and after a skip all the others', async () => {
      const relay = await startRefused();
      expect([await relay.drain(), await count('t')]).toMatchObject([{ code: 'SINK_REFUSED' }, '1']);
      await relay.skip();
      expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.t', relay.drain)).toEqual(['1', `${size + 1}`]);
      expect(await relay.states()).toEqual(['shop.t: accepted']);
    });

    it('sees the others at once, if that one becomes a dead letter', async () => {
      const path = tempFile('letters.jsonl', '');
      const relay = await startRefused({ deadLetters: { type: 'file', path } });
      expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.t', relay.drain)).toEqual(['1', `${size + 1}`]);
      expect(readFileSync(path, 'utf8').trim().split('\n')).toEqual([expect.stringContaining('"bad"')]);
      expect(await relay.states()).toEqual(['shop.t: accepted']);
    });
  });

  it('sees nothing of a transaction at whose end a table halts the mirror', async () => {
    const relay = await startWithRow();
    relay.commit(inserts(U, { id: 1, note: 'n' }));
    await relay.drain();
    const wider = sourceTable('u', { id: 'int', note: 'text', more: 'int' });
    relay.commit(...many(T, LARGE), inserts(wider, { id: 2, note: 'n', more: 1 }));
    expect(await relay.drain()).toMatchObject({ code: 'MIRROR_HALTED' });
    expect([await count('t'), await relay.states()]).toEqual(['1', ['shop.u: stale']]);
    await relay.skip();
    expect(await seenDuring(server, 'SELECT COUNT(*) FROM shop.t', relay.drain)).toEqual(['1', `${LARGE + 1}`]);
    expect([await relay.rows('shop.u'), await relay.states()]).toEqual(['1,n, 2,n,1', ['shop.u: accepted']]);
  });
});

describe('a deferred foreign key in PostgreSQL', () => {
  async function start() {
    const relay = await startLogged(postgres, capture);
    await postgres.sql(`CREATE SCHEMA shop; CREATE TABLE shop.u (id int PRIMARY KEY, note text UNIQUE);
      CREATE TABLE shop.t (id int PRIMARY KEY, note text REFERENCES shop.u (note) DEFERRABLE INITIALLY DEFERRED)`);
    return relay;
  }

  it("may be met only by a large transaction's last row", async () => {
    const relay = await start();
    relay.commit(...many(T, 5200), inserts(U, { id: 1, note: 'n' }));
    expect([await relay.drain(), await relay.rows('shop.t', 'COUNT(*)')]).toEqual([undefined, '5200']);
  });

  it('halts the mirror if it is not met, and blames no single row', async () => {
    const relay = await start();
    relay.commit(...many(T, 5200));
    expect(await relay.drain()).toMatchObject({ code: 'MIRROR_HALTED', message: expect.stringContaining('deferred') });
    expect(await relay.rows('shop.t', 'COUNT(*)')).toBe('0');
  });
});
