// A write that is given up must not run on in the server, where it would hold its locks.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openMysql } from '../../src/database/mysql.js';
import { openPostgres } from '../../src/database/postgres.js';
import { parseDatabaseUrl } from '../../src/database/url.js';
import { ddl, insert, startMirror, table } from '../sinks/mirror/harness.js';
import { proxied } from '../sinks/mirror/recovery.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const servers = { PostgreSQL: usePostgres(), MariaDB: useMariaDb(), 'MySQL 8.4': useMysql('8.4') };
const T = table('t', { id: 'int' });

/** Row 2 keeps the server busy for far longer than a test may run. It does not sleep, since that notices a closed socket. */
async function addSlowTrigger({ type, sql }) {
  if (type === 'mysql')
    return sql(
      'CREATE TRIGGER shop.slow BEFORE INSERT ON shop.t FOR EACH ROW WHILE NEW.id = 2 DO SET @n = 1; END WHILE',
    );
  await sql(`CREATE FUNCTION shop.slow() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN WHILE NEW.id = 2 LOOP END LOOP; RETURN NEW; END'`);
  await sql('CREATE TRIGGER slow BEFORE INSERT ON shop.t FOR EACH ROW EXECUTE FUNCTION shop.slow()');
}

async function untilRunning({ type, sql }, pattern) {
  const running =
    type === 'mysql'
      ? 'SELECT info FROM information_schema.processlist WHERE info IS NOT NULL'
      : "SELECT query FROM pg_stat_activity WHERE state = 'active'";
  while (!(await sql(running)).some(([text]) => pattern.test(text))) await sleep(20);
}

describe.each(Object.keys(servers))('a write to %s that takes too long', (name) => {
  const server = servers[name];

  it('is cancelled, frees its locks, and says that it timed out', async () => {
    const mirror = await startMirror(server, { triggers: 'accept' });
    await mirror.apply([insert(T, 1)]);
    await addSlowTrigger(server);
    const stop = new AbortController();
    const failed = mirror.offer([insert(T, 3), insert(T, 2)], { stop: stop.signal });
    await untilRunning(server, /^INSERT INTO .shop|^SET @n|^WHILE/);
    stop.abort();
    expect(await failed).toMatchObject({ code: 'SINK_UNAVAILABLE', isTimeout: true });

    // This needs the mirror's lock and the lock on row 3, which the first write held.
    await mirror.apply([insert(T, 4), insert(T, 3)]);
    expect((await mirror.rows('shop.t')).join()).toBe('1,3,4');
  });

  it('is no timeout if the server was never reached', async () => {
    const { proxy, url } = await proxied(server);
    const { sink } = await startMirror(server, { url });
    proxy.stall();
    const error = await sink.check(AbortSignal.timeout(50)).catch((caught) => caught);
    expect([error.code, error.isTimeout]).toEqual(['SINK_UNAVAILABLE', undefined]);
  });

  it('leaves no socket open if the cancel request gets no answer', async () => {
    const { proxy, url } = await proxied(server);
    const { sink } = await startMirror(server, { url });
    await sink.check(new AbortController().signal);
    proxy.stall();
    await expect(sink.check(AbortSignal.timeout(50))).rejects.toMatchObject({ isTimeout: true });
    await sink.close();
    await expect.poll(() => proxy.connections()).toBe(0);
  });
});

it.each([
  ['PostgreSQL', 'SET statement_timeout = 20', 'SELECT pg_sleep(9)'],
  ['MariaDB', 'SET max_statement_time = 0.02', 'SELECT SLEEP(9) FROM mysql.user'],
  ['MySQL 8.4', 'SET max_execution_time = 20', 'SELECT SLEEP(9) FROM mysql.user'],
])("takes the end of %s's own time limit for a timeout", async (name, limit, slow) => {
  const { type, url, reset } = servers[name];
  await reset();
  const database = (type === 'mysql' ? openMysql : openPostgres)(parseDatabaseUrl(type, url, 'url'));
  onTestFinished(() => database.close());
  const error = await database
    .use(new AbortController().signal, async (session) => {
      await session.query(limit);
      await session.query(slow);
    })
    .catch((caught) => caught);
  expect(error.constructor.name).toBe('StatementTimeout');
});

it('lets a schema change in MySQL run to its end, and goes on from there', async () => {
  const server = servers.MariaDB;
  const mirror = await startMirror(server);
  const WIDE = table('t', { id: 'int', n: 'int' });
  await mirror.apply([insert(WIDE, 0, 0)]);
  await server.sql('INSERT INTO shop.t SELECT seq, seq FROM shop.seq_1_to_200000');
  const change = mirror.place([ddl('ALTER TABLE t MODIFY n decimal(30,2)')]);
  const stop = new AbortController();
  const failed = mirror.offer(change, { stop: stop.signal });
  await untilRunning(server, /^ALTER TABLE/);
  const count = async () => (await server.sql("SHOW GLOBAL STATUS LIKE 'Com_alter_table'"))[0][1];
  const begun = await count();
  stop.abort();
  expect(await failed).toMatchObject({ code: 'SINK_UNAVAILABLE' });
  await mirror.apply(change);
  expect([await count(), await server.sql('SELECT n FROM shop.t WHERE id = 7')]).toEqual([begun, [['7.00']]]);
});
