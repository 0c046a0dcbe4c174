import { describe, expect, it } from 'vitest';
import { createSink as createMysql } from '../../src/sinks/mysql/sink.js';
import { createSink as createPostgres } from '../../src/sinks/postgres/sink.js';
import { MemoryStore } from '../../src/state/memory.js';
import { mirrorCells } from '../sinks/mirror/cells.js';
import { ddl, insert, remove, startMirror, table, update } from '../sinks/mirror/harness.js';
import { mirrorHazards } from '../sinks/mirror/hazards.js';
import { mirrorModel } from '../sinks/mirror/model.js';
import { mirrorProjections } from '../sinks/mirror/projections.js';
import { mirrorContract, mirrorRecovery, proxied } from '../sinks/mirror/recovery.js';
import { mirrorRows } from '../sinks/mirror/rows.js';
import { mirrorSchema } from '../sinks/mirror/schema.js';
import { buildFunction } from '../support/cli.js';
import { dynamoState } from '../support/dynamo.js';
import { codes, startRig } from '../support/rig.js';
import { tableNamed } from '../support/source.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const postgres = usePostgres();
const mariadb = useMariaDb();
const [mysql80, mysql84] = [useMysql('8.0'), useMysql('8.4')];

describe.each([
  ['PostgreSQL', postgres, createPostgres],
  ['MariaDB', mariadb, createMysql],
  ['MySQL 8.0', mysql80, createMysql],
  ['MySQL 8.4', mysql84, createMysql],
])('a mirror in %s', (_, server, createSink) => {
  mirrorContract(server, createSink);
  mirrorRows(server);
  mirrorCells(server);
  mirrorSchema(server);
  mirrorHazards(server);
  mirrorProjections(server);
  mirrorModel(server, 60);
  mirrorRecovery(server);

  it('works from a bundled function, which leaves no socket open', async () => {
    await server.reset();
    const { source, sandbox } = await startRig('alibaba-avro');
    const { invoke } = await buildFunction({
      name: 'shop',
      source: { format: 'alibaba-avro', brokers: sandbox.address, topic: 't' },
      state: await dynamoState(),
      sinks: { copy: { type: server.type, url: '${URL}' } },
    });
    source.insert(3);
    expect(await invoke({ URL: server.url })).toMatchObject({ report: { problems: [] }, leftOpen: [] });
    expect(await server.sql('SELECT COUNT(*) FROM shop.orders')).toEqual([['3']]);
  });

  it('applies each change once even when two relays, with no lease between them, race', async () => {
    await server.reset();
    const { source, plan, call } = await startRig('alibaba-avro');
    plan.sinks = [{ name: 'copy', type: server.type, tables: [], options: { url: server.url } }];
    source.insert(6000, { table: tableNamed('log', []), note: 'x'.repeat(300) });
    const reports = await Promise.all([1, 2, 3].map(() => call({ store: new MemoryStore() })));
    expect(reports.flatMap(codes)).toEqual([]);
    expect(await server.sql('SELECT COUNT(*), COUNT(DISTINCT id) FROM shop.log')).toEqual([['6000', '6000']]);
  });

  it.each([
    ['a wrong password', (url) => url.replace('hunter2', 'hunter3'), /turned us away/],
    ['a server without TLS', (url) => `${url}?sslmode=verify-full`, /sslmode/],
  ])('names %s, and not the password', async (_name, spoil, says) => {
    const { sink } = await startMirror(server, { url: spoil(server.url) });
    const error = await sink.check(new AbortController().signal).catch((caught) => caught);
    expect(error).toMatchObject({ code: 'SINK_DENIED', message: expect.stringMatching(says) });
    expect(error.message).not.toContain('hunter');
  });
});

describe.each([
  ['MariaDB', mariadb],
  ['MySQL 8.4', mysql84],
])('%s, which commits DDL by itself', (_, server) => {
  const T = (name) => table(name, { id: 'int', a: 'text', b: 'text' });

  it.each([
    ['ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a', /ALTER TABLE/, [['1', 'tb', 'ta']]],
    ['RENAME TABLE t TO tmp, u TO t, tmp TO u', /RENAME TABLE/, [['1', 'ua', 'ub']]],
    ['ALTER TABLE t DROP b, ADD b varchar(3) DEFAULT "new"', /ALTER TABLE/, [['1', 'ta', 'new']]],
  ])('runs %s once, though the call dies just after it', async (sql, sent, expected) => {
    const { proxy, url } = await proxied(server);
    const mirror = await startMirror(server, { url });
    await mirror.apply([insert(T('t'), 1, 'ta', 'tb'), insert(T('u'), 1, 'ua', 'ub')]);
    const change = mirror.place([ddl(sql)]);
    proxy.swallow(sent).then(() => proxy.restore());
    expect(await mirror.offer(change)).toMatchObject({ code: 'SINK_UNAVAILABLE' });
    await mirror.reopen();
    await mirror.apply(change);
    expect(await mirror.rows('shop.t', 'id, a, b')).toEqual(expected);
    expect((await mirror.sql('SHOW TABLES FROM home')).flat()).toEqual(['_dts_relay_cursors', '_dts_relay_tables']);
  });

  it.each([/ALTER TABLE/, /RENAME TABLE/])(
    'makes both parts of one statement once, though the call dies at %s',
    async (sent) => {
      const { proxy, url } = await proxied(server);
      const mirror = await startMirror(server, { url });
      await mirror.apply([insert(T('t'), 1, 'ta', 'tb')]);
      const change = mirror.place([ddl('ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a, RENAME TO u')]);
      proxy.swallow(sent).then(() => proxy.restore());
      expect(await mirror.offer(change)).toMatchObject({ code: 'SINK_UNAVAILABLE' });
      await mirror.reopen();
      await mirror.apply(change);
      expect(await mirror.rows('shop.u', 'id, a, b')).toEqual([['1', 'tb', 'ta']]);
    },
  );

  it('applies a batch of thousands of changes in a few statements', async () => {
    const mirror = await startMirror(server);
    const of = T('t');
    await mirror.apply([insert(of, -1, '', '')]);
    const changes = Array.from({ length: 1600 }, (_, id) => [
      insert(of, id, 'a', 'b'),
      update(of, [id, 'a', 'b'], [id + 5000, 'c', 'd']),
      id % 2 ? remove(of, id + 5000, 'c', 'd') : update(of, [id + 5000], [id + 5000, 'e']),
    ]).flat();
    const asked = async () => Number((await mirror.sql("SHOW GLOBAL STATUS LIKE 'Questions'"))[0][1]);
    const before = await asked();
    await mirror.apply(changes);
    expect((await asked()) - before).toBeLessThan(30);
    expect(await mirror.sql("SELECT COUNT(*) FROM shop.t WHERE a = 'e' AND b = 'd'")).toEqual([['800']]);
  });

  it('does not let a collation merge two keys, or use a table without transactions', async () => {
    const mirror = await startMirror(server);
    await mirror.sql('CREATE SCHEMA shop');
    await mirror.sql('CREATE TABLE shop.k (id varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n int)');
    await mirror.sql('CREATE TABLE shop.t (id int PRIMARY KEY, a text, b text) ENGINE = MyISAM');
    const K = table('k', { id: 'text', n: 'int' });
    expect(await mirror.offer([insert(K, 'a', 1), insert(K, 'A', 2)])).toMatchObject({ code: 'SINK_REFUSED', done: 1 });
    expect((await mirror.offer([insert(T('t'), 1, '', '')])).message).toContain('no transactions');
  });

  it('never overwrites a row through a second unique key when the first counts by itself', async () => {
    const mirror = await startMirror(server);
    await mirror.sql('CREATE SCHEMA shop');
    await mirror.sql('CREATE TABLE shop.t (id int AUTO_INCREMENT PRIMARY KEY, a varchar(9) UNIQUE, b text)');
    expect(await mirror.offer([insert(T('t'), 0, 'x', 'first'), insert(T('t'), 2, 'x', 'second')])).toMatchObject({
      done: 1,
    });
    expect(await mirror.rows('shop.t')).toEqual([['0', 'x', 'first']]);
  });

  it.each([
    'tinyint(1) NOT NULL DEFAULT TRUE',
    'bigint unsigned DEFAULT 18446744073709551615',
    'int DEFAULT 1e3',
    'int DEFAULT 0x10',
    'int DEFAULT 1.5',
    'decimal(8,3) DEFAULT -5. NOT NULL',
    'varchar(9) DEFAULT 5.',
    'decimal(8,3) NOT NULL',
    'decimal(8,3) DEFAULT -.5',
    "decimal DEFAULT '7'",
    'double DEFAULT -1.5e-7',
    'float DEFAULT 1.1',
    'year NOT NULL',
    'year DEFAULT 26',
    "char(5) DEFAULT 'a  '",
    "varchar(5) DEFAULT 'a  '",
    'varchar(9) DEFAULT 1.50',
    'varchar(9) DEFAULT 007',
    "varchar(9) DEFAULT _utf8mb4'订' '单'",
    "varchar(9) DEFAULT 'a\\nb\\%'",
    "set('a','b','c') DEFAULT 'C,a'",
    "set('a') NOT NULL",
    "enum('x ','Y') DEFAULT 'y'",
    "binary(3) DEFAULT 'a'",
    'binary(2) NOT NULL',
    "varbinary(3) DEFAULT x'00ff'",
    "char(2) CHARACTER SET binary DEFAULT 'a'",
    'date NOT NULL',
    "time(2) DEFAULT '-100:00:00.5'",
    'time NOT NULL',
    "datetime(3) DEFAULT '2026-01-05'",
    'datetime DEFAULT 0',
    "timestamp NULL DEFAULT '2026-01-05 16:00:00'",
    'timestamp NULL DEFAULT CURRENT_TIMESTAMP',
    'datetime DEFAULT NOW() ON UPDATE NOW()',
    'int DEFAULT (5)',
    'int DEFAULT (2 + 3)',
  ])('gives old rows what the server itself gives them for %s, or halts', async (definition) => {
    const mirror = await startMirror(server, { sourceTimeZone: '+08:00' });
    await mirror.apply([insert(table('t', { id: 'int' }), 1)]);
    await mirror.sql('CREATE TABLE home.t (id int) CHARSET utf8mb4 AS SELECT 1 AS id');
    await mirror.sql(`SET time_zone = '+08:00', timestamp = 1767600000`);
    await mirror.sql(`ALTER TABLE home.t ADD n ${definition}`);
    await mirror.sql(`SET time_zone = '+00:00', timestamp = DEFAULT`);

    const error = await mirror.offer([ddl(`ALTER TABLE t ADD n ${definition}`, 'shop', { sqlMode: [] })]);
    if (/007/.test(definition)) return expect(error?.code).toBe('MIRROR_HALTED');
    expect(error).toBeUndefined();
    const exact = /char|set|enum|binary/.test(definition) ? 'HEX(a.n) = HEX(b.n)' : 'a.n = b.n';
    expect(await mirror.sql(`SELECT ${exact} FROM home.t a, shop.t b`)).toEqual([['1']]);
  });
});
