// What a job's jdbc sink must do. `server` has the shape that test/sinks/mirror/harness.ts describes.
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { ORDERS } from '../support/source.js';
import { alibaba, jobFile, run, serve, sourceTable, table } from './support.js';

function jdbcOptions(server, query = '') {
  const { host, pathname, username, password } = new URL(server.url);
  const url = `jdbc:${server.type === 'mysql' ? 'mysql' : 'postgresql'}://${host}${pathname}${query}`;
  return { connector: 'jdbc', url, 'table-name': 'people', username, password: decodeURIComponent(password) };
}

export function jdbcJobs(server) {
  const PEOPLE = `${server.home}.people`;
  const KEYED = 'pid INT PRIMARY KEY NOT ENFORCED, label STRING';
  const rows = (columns = '*') => server.sql(`SELECT ${columns} FROM ${PEOPLE} ORDER BY 1`);
  const textOf = (address, columns, query = 'SELECT * FROM src') =>
    `${alibaba({ 'dts.server': address })}${table('dst', columns, jdbcOptions(server))}INSERT INTO dst ${query}`;
  const succeeds = async (path) => {
    const { status, stderr } = await run(path);
    expect(status, stderr).toBe(0);
    return stderr;
  };
  beforeEach(() => server.reset());

  it('upserts by the declared key and by position, and follows no DDL', async () => {
    await server.sql(`CREATE TABLE ${PEOPLE} (own int DEFAULT 7, label varchar(9), pid int PRIMARY KEY)`);
    await server.sql(`INSERT INTO ${PEOPLE} VALUES (8, 'old', 11)`);
    const { address, change, source } = await serve('alibaba-avro');
    const ddl = (sql) => source.write([source.event({ kind: 'ddl', database: 'shop', sql })]);
    ddl('ALTER TABLE orders ADD more int');
    for (const id of [1, 2, 3]) change(ORDERS, null, { id, note: 'a' });
    ddl('TRUNCATE TABLE orders');
    change(ORDERS, { id: 2, note: 'a' }, { id: 4, note: 'b' });
    change(ORDERS, { id: 3, note: 'a' }, null);
    ddl('DROP TABLE orders');
    const printed = await succeeds(jobFile(textOf(address, KEYED, 'SELECT id + 10, UPPER(note) FROM src')));
    expect(printed).toContain('may have removed or replaced rows of shop.orders');
    expect(await rows()).toEqual([
      ['7', 'B', '14'],
      ['8', 'A', '11'],
    ]);
  });

  it('adds each row once to a table without a key, even if the state is lost', async () => {
    await server.sql(`CREATE TABLE ${PEOPLE} (label varchar(9))`);
    const { address, change } = await serve('alibaba-avro');
    const path = jobFile(textOf(address, 'label STRING', 'SELECT note FROM src'));
    for (const id of [1, 2]) change(ORDERS, null, { id, note: 'a' });
    await succeeds(path);
    rmSync(join(dirname(path), '.dts-relay'), { recursive: true });
    change(ORDERS, { id: 2, note: 'a' }, { id: 2, note: 'b' });
    await succeeds(path);
    expect(await rows()).toEqual([['a'], ['b']]);
  });

  it('makes no table or column, cuts no value, and goes on once the table fits', async () => {
    const { address, change } = await serve('alibaba-avro');
    const path = jobFile(textOf(address, 'pid INT PRIMARY KEY NOT ENFORCED, label VARCHAR(2)'));
    const halts = async (words) =>
      expect(await run(path)).toMatchObject({ status: 1, stderr: expect.stringContaining(words) });
    change(ORDERS, null, { id: 1, note: 'long' });
    await halts('people does not exist');
    await server.sql(`CREATE TABLE ${PEOPLE} (pid int PRIMARY KEY)`);
    await halts('has no column label');
    await server.sql(`ALTER TABLE ${PEOPLE} ADD label varchar(2)`);
    await halts('is too long');
    await server.sql(`ALTER TABLE ${PEOPLE} DROP label, ADD label varchar(9)`);
    await succeeds(path);

    // An edited job may write fewer columns.
    change(ORDERS, null, { id: 2, note: 'b' });
    writeFileSync(path, textOf(address, 'pid INT PRIMARY KEY NOT ENFORCED', 'SELECT id FROM src'));
    await succeeds(path);
    expect(await rows()).toEqual([
      ['1', 'long'],
      ['2', null],
    ]);
  });

  it("writes times in the job's and the URL's zones, and booleans", async () => {
    const isMysql = server.type === 'mysql';
    const [wall, instant] = isMysql ? ['datetime', 'timestamp NULL'] : ['timestamp', 'timestamptz'];
    await server.sql(`CREATE TABLE ${PEOPLE} (a ${wall}, b ${wall}, c ${instant}, d ${instant}, e boolean)`);
    const { address, change } = await serve('alibaba-avro');
    const times = sourceTable('orders', { id: 'int', wall: 'datetime', instant: 'timestamp' });
    change(times, null, { id: 1, wall: '2026-07-05T08:00:00', instant: '2026-07-05T08:00:00Z' });
    const query = isMysql ? '?serverTimezone=GMT%2B8&useSSL=false' : '?options=-c%20TimeZone=Asia/Shanghai';
    const job = [
      "SET 'table.local-time-zone' = 'America/New_York';",
      alibaba({ 'dts.server': address }, 'src', 'id INT, wall TIMESTAMP(3), instant TIMESTAMP_LTZ(3)'),
      table('dst', 'a TIMESTAMP, b TIMESTAMP_LTZ, c TIMESTAMP, d TIMESTAMP_LTZ, e BOOLEAN', jdbcOptions(server, query)),
      'INSERT INTO dst SELECT wall, instant, wall, instant, id = 1 FROM src',
    ];
    await succeeds(jobFile(job.join('')));
    const [row] = await rows(`a, b, c, d, CASE WHEN e THEN 'yes' END`);
    expect(row.map((text) => text.slice(0, 19))).toEqual([
      ...['08', '16', '12', '08'].map((hour) => `2026-07-05 ${hour}:00:00`),
      'yes',
    ]);
  });
}
