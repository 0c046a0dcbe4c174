import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { exclusively } from '../../src/database/database.js';
import { openMysql } from '../../src/database/mysql.js';
import { openPostgres } from '../../src/database/postgres.js';
import { parseDatabaseUrl } from '../../src/database/url.js';
import { usePglite } from '../support/pglite.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const servers = {
  PostgreSQL: usePostgres(),
  MariaDB: useMariaDb(),
  'MySQL 8.0': useMysql('8.0'),
  'MySQL 8.4': useMysql('8.4'),
};
const pglite = usePglite();
const signal = new AbortController().signal;
const ALTER = 'ALTER TABLE home.a ADD COLUMN added int';

/** Returns a function that lends a session of its own connection. */
function connect({ type, url }) {
  const database = (type === 'mysql' ? openMysql : openPostgres)(parseDatabaseUrl(type, url, 'url'));
  onTestFinished(() => database.close());
  return (work) => database.use(signal, work);
}

const inTransaction = (server, work) => connect(server)((session) => exclusively(session, 'test', () => work(session)));

async function makeTables(server) {
  await server.reset();
  if (server.type === 'postgres') await server.sql('CREATE SCHEMA home');
  for (const name of ['a', 'b']) await server.sql(`CREATE TABLE home.${name} (id int PRIMARY KEY)`);
}

/** Reads `home.a` in a transaction that stays open until the returned function is called. */
async function holdTable(server) {
  const use = connect(server);
  await use((session) => session.query('BEGIN'));
  await use((session) => session.query('SELECT * FROM home.a'));
  return () => use((session) => session.query('COMMIT'));
}

async function untilDdlWaits(server) {
  const waiting =
    server.type === 'mysql'
      ? `SELECT 1 FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock'`
      : 'SELECT 1 FROM pg_locks WHERE NOT granted';
  while ((await server.sql(waiting)).length === 0) await sleep(20);
}

describe.each(Object.keys(servers))('DDL in %s', (name) => {
  const server = servers[name];

  it('lets readers pass while a table is held, and runs once it is free', async () => {
    await makeTables(server);
    const release = await holdTable(server);
    const altered = inTransaction(server, async (session) => {
      await session.post('INSERT INTO home.b VALUES (1)');
      await session.define(ALTER);
      await session.post('INSERT INTO home.a VALUES (2, 3)');
    });
    await untilDdlWaits(server);
    // Only the end of an attempt lets this through, since the table is held until it has returned.
    expect(await server.sql('SELECT * FROM home.a')).toEqual([]);
    await release();
    await altered;
    expect(await server.sql('SELECT a.id, added, b.id FROM home.a, home.b')).toEqual([['2', '3', '1']]);
  });

  it('gives up with a transient error, and changes nothing', async () => {
    await makeTables(server);
    const release = await holdTable(server);
    await expect(connect(server)((session) => session.define(ALTER))).rejects.toMatchObject({
      kind: 'transient',
      message: expect.stringContaining('a schema change is waiting'),
    });
    await release();
    await expect(server.sql('SELECT added FROM home.a')).rejects.toThrow(/added/);
  });

  it('leaves the long lock wait to the statements after it', async () => {
    await makeTables(server);
    const setting = server.type === 'mysql' ? '@@lock_wait_timeout' : "current_setting('lock_timeout')";
    const { rows } = await inTransaction(server, async (session) => {
      await session.define(ALTER);
      return session.query(`SELECT ${setting} AS wait`);
    });
    expect(Number.parseInt(rows[0].wait, 10)).toBe(20);
  });
});

it('does not pause in PostgreSQL while its earlier DDL keeps readers from another table', async () => {
  const server = servers.PostgreSQL;
  await makeTables(server);
  const release = await holdTable(server);
  const altered = inTransaction(server, async (session) => {
    await session.define('ALTER TABLE home.b ADD COLUMN added int');
    await session.define(ALTER);
  }).catch((error) => error);
  await untilDdlWaits(server);
  // A second attempt would find the table free, and succeed.
  await server.sql('SELECT * FROM home.a');
  await release();
  expect(await altered).toMatchObject({ kind: 'transient' });
  await expect(server.sql('SELECT added FROM home.b')).rejects.toThrow(/added/);
});

describe.each(['PostgreSQL', 'PGlite'])('DDL in a transaction of %s', (name) => {
  const server = servers[name] ?? pglite;
  beforeEach(() => makeTables(server));

  it('commits with it', async () => {
    await inTransaction(server, async (session) => {
      await session.define(ALTER);
      await session.define('ALTER TABLE home.a RENAME TO c');
      await session.post('INSERT INTO home.c VALUES ($1, $2)', [1, 2]);
    });
    expect(await server.sql('SELECT * FROM home.c')).toEqual([['1', '2']]);
  });

  it('throws the failure of a statement that was posted before it', async () => {
    const altered = inTransaction(server, async (session) => {
      await session.post('INSERT INTO home.b VALUES (1), (1)');
      await session.define(ALTER);
    });
    await expect(altered).rejects.toMatchObject({ kind: 'data' });
  });

  it('undoes the transaction when it is refused', async () => {
    const altered = inTransaction(server, async (session) => {
      await session.post('INSERT INTO home.b VALUES (1)');
      await session.define('ALTER TABLE home.a DROP COLUMN absent');
    });
    await expect(altered).rejects.toMatchObject({ kind: 'statement' });
    expect(await server.sql('SELECT * FROM home.b')).toEqual([]);
  });
});
