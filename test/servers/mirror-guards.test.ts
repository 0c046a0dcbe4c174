// What a mirror must refuse, and must manage, on each server of the MySQL family.
import mysql from 'mysql2/promise';
import { describe, expect, it, onTestFinished } from 'vitest';
import { mirrorGaps } from '../sinks/mirror/gaps.js';
import { ddl, insert, remove, startMirror, table, update } from '../sinks/mirror/harness.js';
import { mirrorMerges } from '../sinks/mirror/merges.js';
import { sourceTable, startOperator } from '../sinks/mirror/operator.js';
import { mirrorStates } from '../sinks/mirror/states.js';
import { useCapture } from '../support/commands.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const capture = useCapture();
const postgres = usePostgres();
const [mariadb, mysql80, mysql84] = [
  useMariaDb(['--server-id=7']),
  useMysql('8.0', ['--server-id=7']),
  useMysql('8.4', ['--server-id=7']),
];
const FAMILY = [
  ['MariaDB', mariadb],
  ['MySQL 8.0', mysql80],
  ['MySQL 8.4', mysql84],
];

describe.each([
  ['PostgreSQL', postgres],
  ['MySQL 8.4', mysql84],
])('table states in %s', (_, server) => {
  mirrorStates(server, capture);
  mirrorMerges(server, capture);
  mirrorGaps(server, capture);
});

describe.each(FAMILY)('a mirror in %s', (_, server) => {
  const A = sourceTable('a');
  const databases = async () =>
    (
      await server.sql(
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN ('shop', 'home')",
      )
    ).join(' ');
  async function startAtSource(sink, more) {
    const relay = await startOperator(server, capture, sink, more);
    await server.sql('CREATE DATABASE shop');
    await server.sql("CREATE TABLE shop.a (id int PRIMARY KEY, note text) AS SELECT 1 AS id, 'new' AS note");
    return relay;
  }

  it.each(['alibaba-avro', 'tencent-protobuf'])(
    "writes nothing to a server with the stream's id, in %s",
    async (format) => {
      const relay = await startAtSource({}, { format });
      relay.source.write([relay.source.event({ kind: 'ddl', database: 'shop', sql: 'TRUNCATE a', serverId: 7 })]);
      relay.insert(A, { id: 1, note: 'old' }, { serverId: 7 });
      const refusal = { code: 'SINK_DENIED', nextStep: expect.stringContaining('sameServerId') };
      expect([(await relay.doctor()).problem, await relay.call()]).toMatchObject([refusal, refusal]);
      expect([await databases(), await relay.rows('shop.a')]).toEqual(['shop,a', '1,new']);

      relay.edit({ into: 'copy_{database}.{table}' });
      expect([(await relay.doctor()).result, await relay.call(), await relay.rows('copy_shop.a')]).toEqual([
        'ok',
        undefined,
        '1,old',
      ]);
    },
  );

  it('writes there when told that the ids are equal by chance', async () => {
    const relay = await startAtSource({ sameServerId: 'accept' });
    relay.insert(A, { id: 1, note: 'newer' }, { serverId: 7 });
    expect([await relay.call(), await relay.rows('shop.a')]).toEqual([undefined, '1,newer']);
  });

  it('writes nothing to the server of backfill.url, under any name, id or excuse', async () => {
    const backfill = { url: server.url.replace('127.0.0.1', 'localhost') };
    const relay = await startAtSource({ sameServerId: 'accept' }, { backfill });
    relay.insert(A, { id: 1, note: 'old' });
    const refusal = { code: 'SINK_DENIED', message: expect.stringContaining('is the server of backfill.url') };
    expect([(await relay.doctor()).problem, await relay.call()]).toMatchObject([refusal, refusal]);
    expect([await databases(), await relay.rows('shop.a')]).toEqual(['shop,a', '1,new']);
  });

  const K = table('k', { id: 'text', n: 'int', m: 'int' });
  it.each([
    ['inserted and deleted', [insert(K, 'A', 2, 2), remove(K, 'A', 2, 2)]],
    ['deleted', [remove(K, 'a ', 2, 2)]],
    ['partly updated', [update(K, ['á'], ['á', 2])]],
    ['moved', [update(K, ['A'], ['b'])]],
    ['moved onto', [update(K, ['z'], ['A'])]],
  ])('refuses a key that is %s, where its collation takes it for another', async (_name, changes) => {
    const mirror = await startMirror(server);
    await mirror.sql('CREATE SCHEMA shop');
    await mirror.sql('CREATE TABLE shop.k (id varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n int, m int)');
    await mirror.apply([insert(K, 'a', 1, 1), insert(K, 'z', 1, 1)]);
    expect(await mirror.offer(changes)).toMatchObject({ code: 'SINK_REFUSED', done: 0 });
    expect((await mirror.rows('shop.k')).join(' ')).toBe('a,1,1 z,1,1');
    await mirror.apply([update(K, ['a', 1, 1], ['A', 1, 1])]);
  });

  const WIDE = [
    [290, 'decimal(10,2)', ['1.50', '12345678.25']],
    [450, 'varchar(2)', [null, '订单']],
    [80, 'varchar(255) CHARSET utf8mb3', ['a', 'b'.repeat(255)]],
    [1000, 'tinyint', [1, -128]],
    [900, 'datetime', ['2026-01-05T10:00:00', '2026-01-05T11:00:00']],
  ];
  describe.each(['its CREATE TABLE', 'declarations', 'values alone'])('that knows a table by %s', (known) => {
    it.each(WIDE)('holds %i columns of %s, as the server itself does', async (count, declared, values) => {
      const names = Array.from({ length: count }, (_name, i) => `c${i}`);
      const create = `(id int PRIMARY KEY, ${names.map((name) => `${name} ${declared}`).join(', ')})`;
      const wide = table('w', { id: 'int', ...Object.fromEntries(names.map((name) => [name, declared])) }, ['id'], {
        isDeclared: known === 'declarations',
      });
      const mirror = await startMirror(server);
      await mirror.sql(`CREATE TABLE home.w ${create}`);
      if (known === 'its CREATE TABLE') await mirror.apply([ddl(`CREATE TABLE w ${create}`)]);
      for (const [id, value] of values.entries()) await mirror.apply([insert(wide, id, ...names.map(() => value))]);
      await mirror.apply([ddl('ALTER TABLE w ADD more int DEFAULT 4')]);
      expect(await mirror.rows('shop.w', `id, c${count - 1}, more`)).toEqual(
        values.map((value, id) => [String(id), value && String(value).replace('T', ' '), '4']),
      );
    });
  });

  it.each([
    ['binary(16) NOT NULL', '00'.repeat(16)],
    ["longtext DEFAULT ('it''s 订单')", Buffer.from("it's 订单").toString('hex')],
    ["varchar(2000) DEFAULT 'a\\\\b'", Buffer.from('a\\b').toString('hex')],
    ["blob DEFAULT (x'00ff')", '00ff'],
  ])('gives old rows, and those that come late, the default of %s', async (definition, hex) => {
    const mirror = await startMirror(server, { partitionCount: 2 });
    const old = table('t', { id: 'int' });
    const add = ddl(`ALTER TABLE t ADD n ${definition}`, 'shop', { sqlMode: [] });
    await mirror.apply([insert(old, 1), add, insert(old, 2)]);
    // Here a row with the column comes first.
    await mirror.apply([
      insert(table('u', { id: 'int', n: definition }), 1, null),
      { ...add, sql: add.sql.replace(' t ', ' u ') },
      insert({ ...old, name: 'u' }, 2),
    ]);
    expect((await mirror.rows('shop.t', 'LOWER(HEX(n))')).flat()).toEqual([hex, hex]);
    expect((await mirror.rows('shop.u', 'id, LOWER(HEX(n))'))[1]).toEqual(['2', hex]);
  });

  it('lets other readers past while a reader keeps its ALTER waiting', async () => {
    const mirror = await startMirror(server);
    await mirror.apply([insert(table('t', { id: 'int' }), 1)]);
    const reader = await mysql.createConnection(server.url);
    onTestFinished(() => reader.destroy());
    await reader.query('BEGIN');
    await reader.query('SELECT * FROM shop.t');
    const altering = mirror.apply([ddl('ALTER TABLE t ADD n int')]);
    const isWaiting = async () =>
      (await server.sql("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'ALTER TABLE%'")).length > 0;
    await expect.poll(isWaiting, { timeout: 30_000, interval: 20 }).toBe(true);
    // The first reader still holds its lock, so this returns only if the ALTER steps aside.
    expect(await mirror.rows('shop.t')).toEqual([['1']]);
    await reader.query('COMMIT');
    await altering;
    expect(await mirror.rows('shop.t')).toEqual([['1', null]]);
  });
});

it('a mirror in PostgreSQL refuses a key that a collation takes for another', async () => {
  const mirror = await startMirror(postgres);
  const K = table('k', { id: 'text', n: 'int' });
  await mirror.sql('CREATE SCHEMA shop');
  await mirror.sql("CREATE COLLATION shop.loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
  await mirror.sql('CREATE TABLE shop.k (id text COLLATE shop.loose PRIMARY KEY, n int)');
  await mirror.apply([insert(K, 'a', 1)]);
  expect(await mirror.offer([insert(K, 'A', 2), remove(K, 'A', 2)])).toMatchObject({ code: 'SINK_REFUSED', done: 0 });
  expect(await mirror.rows('shop.k')).toEqual([['a', '1']]);
});

describe.each(FAMILY)("a user of %s who cannot see a table's triggers", (_, server) => {
  it('fails the check for a table that the mirror did not make, until it has the right', async () => {
    const mirror = await startMirror(server, { url: server.url.replace(/relay:.*@/, 'writer:secret@') });
    await server.sql("CREATE USER IF NOT EXISTS writer IDENTIFIED BY 'secret'");
    for (const name of ['home', 'shop'])
      await server.sql(`GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON ${name}.* TO writer`);
    const check = () => mirror.reopen().then(() => mirror.sink.check(new AbortController().signal));
    await mirror.apply([insert(table('made', { id: 'int' }), 1)]);
    await check();

    await server.sql('CREATE TABLE shop.copied (id int PRIMARY KEY)');
    await expect(check()).rejects.toMatchObject({
      code: 'SINK_DENIED',
      message: expect.stringContaining('shop.copied'),
    });
    await server.sql('GRANT TRIGGER ON shop.* TO writer');
    await check();
  });
});
