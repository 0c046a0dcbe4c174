import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Producer } from '../../src/sandbox/producer.js';
import { cli, configFile, jsonLines, startCli } from '../support/cli.js';
import { isRising, startRig } from '../support/rig.js';
import { useMariaDb, usePostgres } from './databases.js';
import { LiveTables, readerUrl } from './live-source.js';

const postgres = usePostgres();
const mariadb = useMariaDb();
const mirrorIn = (server, more) => ({ type: server.type, url: server.url, into: 'copy_{database}.{table}', ...more });

async function start(sink, { format = 'alibaba-avro', partitions = 1, backfill, ...more } = {}) {
  await Promise.all([postgres.reset(), mariadb.reset()]);
  const rig = await startRig(format, { partitions });
  const source = { format, brokers: rig.sandbox.address, topic: 't' };
  const sinks = { copy: sink ?? { type: 'webhook', url: rig.hook.url } };
  const config = configFile({
    name: 'shop',
    source,
    backfill: { url: await readerUrl(mariadb), ...backfill },
    sinks,
    ...more,
  });
  const producer = new Producer(rig.source.subscription);
  let position = 0;
  const command = async (name, ...flags) => cli([name, config, ...flags]);
  const succeed = async (...args) => {
    const result = await command(...args);
    expect(result.status, result.stderr).toBe(0);
    return result;
  };
  const job = async () => JSON.parse((await command('status', '--json')).stdout).backfills[0];
  return {
    ...rig,
    config,
    command,
    succeed,
    job,
    publish: (events) =>
      producer.write(events.map((event) => ({ time: Math.floor(Date.now() / 1000), position: ++position, ...event }))),
    async load(tables = 'live.*') {
      await succeed('backfill', '--tables', tables, '--yes');
      while (!(await succeed('run', '--once')).stderr.includes('backfill → copy: done'));
    },
  };
}

async function run(...statements) {
  for (const sql of statements) await mariadb.sql(sql);
}

describe('a backfill', () => {
  it('gives every column type the value that the stream gives it', async () => {
    const values = [
      ['int unsigned zerofill PRIMARY KEY', '7', 7],
      ['bigint unsigned', '18446744073709551615', '18446744073709551615'],
      ['bit(64)', '18446744073709551615', '18446744073709551615'],
      ['year', '0', 0],
      ['decimal(30,2) zerofill', '9.5', '9.50'],
      ['float', '16777215', 16777215],
      ['float(7,3)', '1.1', 1.1],
      ['double', '0.1e0 + 0.2e0', 0.30000000000000004],
      ['varchar(9) CHARACTER SET gbk', "'订单 '", '订单 '],
      ['varchar(9) CHARACTER SET latin1', "'€'", '€'],
      ["set('a','b')", "'b,a'", 'a,b'],
      ['json', `'{"n": 18446744073709551616}'`, '{"n": 18446744073709551616}'],
      ['blob', "x'00ff'", 'AP8='],
      ['point', 'POINT(0, 0)', Buffer.from(`00000000${'0101000000'}${'00'.repeat(16)}`, 'hex').toString('base64')],
      ['date', "'0000-00-00'", '0000-00-00'],
      ['time(3)', "'-838:59:58.5'", '-838:59:58.500000'],
      ['datetime(6)', "'2026-01-05 08:00:00'", '2026-01-05T08:00:00'],
      ['timestamp(2) NULL', "'2026-01-05 08:00:00.12'", '2026-01-05T08:00:00.120000Z'],
      ['text', 'NULL', null],
    ];
    const { hook, load } = await start();
    const names = values.map((_, i) => (i === 1 ? '__proto__' : `c${i}`));
    await run(
      `CREATE TABLE live.t (${values.map(([type], i) => `${names[i]} ${type}`)})`,
      `INSERT INTO live.t VALUES (${values.map(([, sql]) => sql)})`,
    );
    await load();
    expect(hook.changes).toMatchObject([
      { op: 'insert', database: 'live', table: 't', key: { c0: 7 }, source: { snapshot: true } },
    ]);
    expect(Object.entries(hook.changes[0].after)).toEqual(values.map(([, , cell], i) => [names[i], cell]));
  });

  it('pages through composite, text and binary keys, within limits.changes, through the filter', async () => {
    const { hook, config, succeed, job } = await start(undefined, { limits: { changes: 70 } });
    await run(
      'CREATE TABLE live.t (name varchar(9) COLLATE utf8mb4_general_ci, raw varbinary(4), at datetime(3), big bigint, n int, PRIMARY KEY (name, raw, at, big))',
      `INSERT INTO live.t SELECT ELT(seq % 4 + 1, 'a', 'B', 'it''s', '订'), CHAR(seq % 3, 255), '2026-01-05' + INTERVAL seq % 2 SECOND, 9007199254740992 + seq, seq FROM live.seq_1_to_300`,
    );
    writeFileSync(
      config,
      readFileSync(config, 'utf8').replace(
        'type: webhook',
        'type: webhook\n    where: n <= 250\n    select: name, raw, at, big, n + 1 AS next',
      ),
    );
    await succeed('backfill', '--tables', 'live.t', '--yes');
    await succeed('run', '--once');
    expect(hook.changes).toHaveLength(70);
    expect(await job()).toMatchObject({ status: 'loading', table: 'live.t', secondsLeft: expect.any(Number) });
    for (let i = 0; i < 3; i++) await succeed('run', '--once');

    expect(await job()).toMatchObject({ status: 'done', rows: 300 });
    expect(hook.changes.map(({ after }) => Number(after.next)).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 250 }, (_, i) => i + 2),
    );
    expect(new Set(hook.changes.map(({ id }) => id)).size).toBe(250);
    expect(isRising(hook.changes.map(({ sequence }) => sequence))).toBe(true);
  });

  it('can be paused, limited in rate and cancelled, while the stream flows', async () => {
    const { hook, source, succeed, job } = await start(undefined, { limits: { seconds: 1.5 } });
    await new LiveTables(mariadb, ['t'], 1000).fill();
    await succeed('backfill', '--tables', 'live.*', '--rate', '20', '--yes');
    await succeed('backfill', '--pause');
    source.insert(1);
    await succeed('run', '--once');
    expect([hook.ids(), (await job()).status]).toEqual([[1], 'paused']);
    await succeed('backfill', '--resume');
    await succeed('run', '--once');
    expect([21, 41]).toContain(hook.changes.length);
    await succeed('backfill', '--cancel', '--yes');
    const count = hook.changes.length;
    await succeed('run', '--once');
    expect(hook.changes).toHaveLength(count);
  });

  it('refuses by name a table without a key, one with cascades from outside the sink, and a misspelt one', async () => {
    const { command } = await start(mirrorIn(postgres, { tables: ['!live.parent'] }));
    await run(
      'CREATE TABLE live.bare (n int)',
      'CREATE TABLE live.parent (id int PRIMARY KEY)',
      'CREATE TABLE live.child (id int PRIMARY KEY, p int, CONSTRAINT owner FOREIGN KEY (p) REFERENCES live.parent (id) ON DELETE CASCADE)',
    );
    for (const [tables, says] of [
      ['live.bare', /live.bare cannot be loaded: it has no primary key/],
      ['live.child', /live.child cannot be loaded: through owner.*backfill.cascades/s],
      ['live.nope', /No table matches "live.nope"/],
    ]) {
      expect(await command('backfill', '--tables', tables, '--yes')).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(says),
      });
    }
  });

  const keyed = (name) => ({ database: 'live', name, key: ['id'], columns: [{ name: 'id', declared: 'int' }] });
  const change = (op, name, id) => ({
    kind: 'rows',
    op,
    table: keyed(name),
    rows: [op === 'insert' ? { before: null, after: { id } } : { before: { id }, after: null }],
  });
  const FAMILY = [
    'CREATE TABLE live.parent (id int PRIMARY KEY)',
    'CREATE TABLE live.child (id int PRIMARY KEY, CONSTRAINT owner FOREIGN KEY (id) REFERENCES live.parent (id) ON DELETE CASCADE)',
  ];

  it.each(['alibaba-avro', 'tencent-protobuf'])('makes a cascade that only the source shows, in %s', async (format) => {
    const { publish, succeed, load } = await start(mirrorIn(postgres), { format });
    await run(...FAMILY, 'INSERT INTO live.parent VALUES (1), (2)', 'INSERT INTO live.child VALUES (1), (2)');
    await load();
    await run('DELETE FROM live.parent WHERE id = 1');
    publish([change('delete', 'parent', 1)]);
    await succeed('run', '--once');
    expect(await postgres.sql('SELECT id FROM copy_live.child')).toEqual([['2']]);
  });

  it('makes no cascade for Tencent where the source still has the children', async () => {
    const { publish, succeed, load } = await start(mirrorIn(postgres), { format: 'tencent-protobuf' });
    await run(...FAMILY, 'INSERT INTO live.parent VALUES (1)', 'INSERT INTO live.child VALUES (1)');
    await load();
    await run('SET STATEMENT foreign_key_checks = 0 FOR DELETE FROM live.parent');
    publish([change('delete', 'parent', 1)]);
    expect((await succeed('run', '--once')).stderr).toContain('live.child is not proven');
    expect(await postgres.sql('SELECT id FROM copy_live.child')).toEqual([['1']]);
  });

  it("leaves a child stale whose parent's changes it does not get, until the drift is accepted", async () => {
    const sink = mirrorIn(postgres, { tables: ['live.child'] });
    const { config, publish, succeed } = await start(sink, { backfill: { cascades: 'refuse' } });
    await run(...FAMILY, 'INSERT INTO live.parent VALUES (1)', 'INSERT INTO live.child VALUES (1)');
    publish([change('insert', 'child', 1)]);
    expect((await succeed('run', '--once')).stderr).toMatch(/live.child is stale.*when live.parent changes/);
    writeFileSync(config, readFileSync(config, 'utf8').replace('refuse', 'accept'));
    await succeed('run', '--once');
    expect(await postgres.sql('SELECT id FROM copy_live.child')).toEqual([['1']]);
  });

  it('makes an accepted table follow again, by the command that is printed', async () => {
    const { publish, command, succeed } = await start(mirrorIn(postgres));
    const tables = async () => JSON.parse((await command('status', '--json')).stdout).tables;
    const runPrinted = async (line) =>
      expect(await cli([...line.split(' ').slice(1), '--yes'])).toMatchObject({ status: 0 });
    await run('CREATE TABLE live.t (id int PRIMARY KEY, n int)', 'INSERT INTO live.t VALUES (2, 5)');
    publish([change('insert', 't', 2)]);
    await succeed('run', '--once');
    await run('UPDATE live.t SET n = 6');
    publish([change('insert', 't', 1)]);
    await succeed('seek', '--to', 'latest', '--yes');
    await succeed('run', '--once');
    expect(await tables()).toMatchObject([{ sink: 'copy', table: 'live.t', state: 'accepted' }]);

    await runPrinted((await tables())[0].command);
    expect(await tables()).toMatchObject([{ state: 'loading' }]);
    while (!(await succeed('run', '--once')).stderr.includes('backfill → copy: done'));
    expect([await tables(), await postgres.sql('SELECT * FROM copy_live.t')]).toEqual([[], [['2', '6']]]);
  });

  it.each([
    ['is read-only', 'SET GLOBAL read_only = 1', 'SET GLOBAL read_only = 0'],
    ['has replicated', "SET GLOBAL gtid_slave_pos = '0-9-9'", "SET GLOBAL gtid_slave_pos = ''"],
  ])('refuses a source that %s', async (says, makeReplica, undo) => {
    const { command } = await start();
    await run('CREATE TABLE live.t (id int PRIMARY KEY)', makeReplica);
    onTestFinished(() => run(undo));
    const { status, stderr } = await command('backfill', '--tables', 'live.t', '--yes');
    expect([status, stderr.includes(says), stderr.includes('hunter2')]).toEqual([1, true, false]);
  });
});

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('a backfill into %s', (_, server) => {
  const table = (columns) => ({
    database: 'live',
    name: 't',
    key: ['id'],
    columns: Object.entries(columns).map(([name, declared]) => ({ name, declared })),
  });
  const inserting = (of, after) => ({ kind: 'rows', op: 'insert', table: of, rows: [{ before: null, after }] });

  it.each([
    { name: 'whole images', format: 'tencent-protobuf', partitions: 4, isMinimal: false },
    { name: 'partial images', format: 'alibaba-avro', partitions: 1, isMinimal: true },
  ])('equals its source after changes with $name all through it', async ({ isMinimal, format, partitions }) => {
    const { publish, succeed, load } = await start(mirrorIn(server), { format, partitions, limits: { changes: 900 } });
    const live = new LiveTables(mariadb, ['a', 'b', 'c'], 1000, { isMinimal });
    await live.fill();
    // Slowly enough that a call's 900 changes leave room for the load, however busy the machine.
    const stop = live.churn(publish, 5);
    await load().finally(stop);
    for (let i = 0; i < 2; i++) await succeed('run', '--once');
    expect(await live.differingRanges(server, 'copy_live')).toEqual([]);
  });

  it('is found right under load, and wrong in one cell, one missing row and one extra, which --repair mends', async () => {
    const { config, publish, command, succeed, load, job } = await start(mirrorIn(server));
    const live = new LiveTables(mariadb, ['t'], 3000);
    await live.fill();
    await run("INSERT INTO live.t VALUES (-1, 0, 'a'), (-2, 0, 'b')");
    await load();
    const running = startCli(['run', config]);
    const stop = live.churn(publish);
    onTestFinished(stop);
    expect((await succeed('verify')).stdout).toBe('');

    for (const sql of [
      "UPDATE copy_live.t SET note = 'A' WHERE id = -1",
      'DELETE FROM copy_live.t WHERE id = -2',
      "INSERT INTO copy_live.t VALUES (-3, 0, 'c')",
    ])
      await server.sql(sql);
    const { status, stdout } = await command('verify', '--repair');
    expect([status, stdout.split('\n').sort()]).toEqual([
      1,
      ['', 'live.t {"id":"-1"} differs', 'live.t {"id":"-2"} missing', 'live.t {"id":"-3"} extra'],
    ]);
    await vi.waitFor(async () => expect(await job()).toMatchObject({ status: 'done', rows: 2, removed: 1 }), 30_000);
    expect((await succeed('verify')).stdout).toBe('');
    running.child.kill();
    await running.ended;
  });

  it('removes the rows that the source no longer has, by exact key, and takes its exact types', async () => {
    const { load, job } = await start(mirrorIn(server));
    await run(
      'CREATE TABLE live.t (name varchar(9) COLLATE utf8mb4_general_ci, raw varbinary(90), at timestamp, price decimal(6,2), n smallint, PRIMARY KEY (name, raw, at, price))',
      `INSERT INTO live.t SELECT ELT(seq % 3 + 1, 'a', 'B', '订'), REPEAT(CHAR(seq % 200), 80), '2026-01-05', seq / 4, seq FROM live.seq_1_to_2500`,
    );
    await load();
    await run('DELETE FROM live.t WHERE n % 100 = 0', "UPDATE live.t SET name = 'A' WHERE n = 3");
    await load();
    expect(await job()).toMatchObject({ removed: 26 });
    const query = (schema) => `SELECT n, name FROM ${schema}.t ORDER BY n`;
    expect(await server.sql(query('copy_live'))).toEqual(await mariadb.sql(query('live')));
    const types = `SELECT data_type, character_maximum_length, numeric_scale FROM information_schema.columns WHERE table_schema = 'copy_live' AND column_name IN ('name', 'price', 'n') ORDER BY ordinal_position`;
    expect(await server.sql(types)).toEqual([
      [expect.stringMatching(/var/), '9', null],
      [expect.stringMatching(/numeric|decimal/), null, '2'],
      ['smallint', null, '0'],
    ]);
  });

  it("removes none of another table's rows from a merged table", async () => {
    const { load } = await start(mirrorIn(server, { into: 'copy_live.merged' }));
    await run(
      'CREATE TABLE live.a (id int PRIMARY KEY) SELECT 1 AS id',
      'CREATE TABLE live.b (id int PRIMARY KEY) SELECT 2 AS id',
    );
    await load();
    await load('live.a');
    expect(await server.sql('SELECT id FROM copy_live.merged ORDER BY id')).toEqual([['1'], ['2']]);
  });

  it('repairs columns that change with no DDL, in place of a halt', async () => {
    const { publish, succeed, load } = await start(mirrorIn(server));
    await run('CREATE TABLE live.t (id int PRIMARY KEY, old int, note varchar(2)) SELECT 1 AS id');
    await load();
    await run(
      'ALTER TABLE live.t DROP old, MODIFY note varchar(9), ADD n int DEFAULT 4',
      "INSERT INTO live.t (id, note, n) VALUES (2, 'longer', 5)",
    );
    publish([inserting(table({ id: 'int', note: 'varchar(9)', n: 'int' }), { id: 2, note: 'longer', n: 5 })]);
    expect((await succeed('run', '--once')).stderr).toContain('loads it afresh');
    expect(await server.sql('SELECT id, note, n FROM copy_live.t ORDER BY id')).toEqual([
      ['1', null, '4'],
      ['2', 'longer', '5'],
    ]);
  });

  it("waits for the DDL that explains a loaded row's columns", async () => {
    const { config, publish, succeed, load, job } = await start(mirrorIn(server));
    await run('CREATE TABLE live.t (id int PRIMARY KEY, a int) SELECT 1 AS id, 7 AS a');
    await load();
    await run('ALTER TABLE live.t RENAME COLUMN a TO b');
    await succeed('backfill', '--tables', 'live.t', '--yes');
    const running = startCli(['run', config, '--once']);
    await vi.waitFor(
      () =>
        expect(readFileSync(config.replace('relay.yaml', '.dts-relay/shop.json'), 'utf8')).toContain('differsSince'),
      20_000,
    );
    publish([{ kind: 'ddl', database: 'live', sql: 'ALTER TABLE t RENAME COLUMN a TO b' }]);
    expect((await running.ended).status).toBe(0);
    expect([(await job()).status, await server.sql('SELECT id, b FROM copy_live.t')]).toEqual(['done', [['1', '7']]]);
  });

  it("rereads a dead letter's row in place of its old value", async () => {
    const { config, publish, succeed } = await start(
      mirrorIn(server, { deadLetters: { type: 'file', path: 'dead.jsonl' } }),
    );
    await run('CREATE TABLE live.t (id int PRIMARY KEY, n int) SELECT 1 AS id, 2 AS n');
    await server.sql('CREATE SCHEMA copy_live');
    await server.sql('CREATE TABLE copy_live.t (id int PRIMARY KEY, n int NOT NULL)');
    publish([inserting(table({ id: 'int', n: 'int' }), { id: 1, n: null })]);
    await succeed('run', '--once');
    expect(jsonLines(readFileSync(config.replace('relay.yaml', 'dead.jsonl'), 'utf8'))).toHaveLength(1);
    await succeed('redrive', '--yes');
    await succeed('run', '--once');
    expect(await server.sql('SELECT * FROM copy_live.t')).toEqual([['1', '2']]);
  });
});
