import { describe, expect, it } from 'vitest';
import { FORMAT_NAMES } from '../../src/core/change.js';
import type { Bookmark } from '../../src/core/format.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import { format } from '../../src/sources/alibaba-avro/format.js';
import { decodeChanges, decodeMessages } from '../sandbox/decode.js';
import { avro, EMPTY } from './alibaba-bytes.js';

const TIME = 1767600000;
const CHECKS_OFF = { Q_FLAGS2_CODE: '67108864' };
const read = (decoder, parts) => decoder.read({ offset: 0, timestamp: 0, headers: {}, value: avro(parts) });
const mark = (operation, tags = {}) => ({ ...EMPTY, operation, tags });
const ddl = (tags, version = '8.0.28') =>
  read(format.createDecoder(0), {
    ...mark('DDL', tags),
    after: 'drop table t',
    source: { sourceType: 'MySQL', version },
  }).changes[0];

describe("Alibaba's tags", () => {
  it.each([
    // The default modes of MySQL 8.0.
    [
      '1168113696',
      '8.0.28',
      'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION',
    ],
    ['1075838976', '5.6.47-log', 'STRICT_TRANS_TABLES,NO_ENGINE_SUBSTITUTION'],
    ['0', '8.0.28', ''],
    ['1048580', '8.0.28', 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'],
    ['4294967296', '8.4.3', 'TIME_TRUNCATE_FRACTIONAL'],
    ['4294967296', '10.3.39-log', 'EMPTY_STRING_IS_NULL'],
    ['17179869184', '5.5.5-10.11.6-MariaDB', 'TIME_ROUND_FRACTIONAL'],
    ['1099511627780', '8.0.28', 'ANSI_QUOTES,BIT_40'],
    ['ansi_quotes, STRICT_ALL_TABLES', '8.0.28', 'ANSI_QUOTES,STRICT_ALL_TABLES'],
  ])('give the SQL mode %s of %s', (Q_SQL_MODE_CODE, version, names) => {
    expect(ddl({ Q_SQL_MODE_CODE }, version).settings.sqlMode.join()).toBe(names);
  });

  it.each([
    ['true', true],
    ['TRUE', true],
    ['2', true],
    ['false', false],
    ['0', false],
  ])('give lowerCaseTableNames %s', (lowerCaseTableNames, foldsTableNames) => {
    expect(ddl({ lowerCaseTableNames }).settings).toEqual({ foldsTableNames });
  });

  it.each(['', 'null', '-1', '1.5', '模式', '9'.repeat(30)])('count as absent when they say %j', (text) => {
    const { settings, origin } = ddl({
      Q_SQL_MODE_CODE: text,
      Q_FLAGS2_CODE: text,
      lowerCaseTableNames: text,
      server_id: text,
    });
    expect([settings, origin.serverId, origin.skipsForeignKeys]).toEqual([undefined, undefined, undefined]);
  });

  it('mark DDL that ran without foreign key checks', () => {
    expect(ddl(CHECKS_OFF).origin.skipsForeignKeys).toBe(true);
    // Unique checks and autocommit are off.
    expect(ddl({ Q_FLAGS2_CODE: '134742016' }).origin.skipsForeignKeys).toBeUndefined();
  });

  it.each(['COMMIT', 'ROLLBACK', 'BEGIN'])('mark the rows from such a BEGIN to the next %s, across decoders', (end) => {
    const records = [mark('BEGIN', CHECKS_OFF), {}, mark('HEARTBEAT'), {}, mark(end), {}];
    let bookmark = undefined as Bookmark | undefined;
    const marked = records.flatMap((parts) => {
      const decoder = format.createDecoder(0, bookmark);
      const { changes } = read(decoder, parts);
      bookmark = JSON.parse(JSON.stringify({ stored: decoder.bookmark() })).stored;
      return changes.map(({ origin }) => origin.skipsForeignKeys);
    });
    expect(marked).toEqual([true, true, undefined]);
    expect(bookmark).toEqual(end === 'BEGIN' ? { state: { transaction: '900@12' } } : undefined);
  });

  it.each([
    [{ Q_FLAGS2_CODE: '0' }, true],
    [{ Q_FLAGS2_CODE: '' }, undefined],
    [{}, undefined],
  ])('mark the rows after a BEGIN with %j as checked: %s', (tags, isChecked) => {
    const first = format.createDecoder(0);
    read(first, mark('BEGIN', tags));
    const decoder = format.createDecoder(0, first.bookmark());
    expect(read(decoder, {}).changes[0].origin.checksForeignKeys).toBe(isChecked);
    read(decoder, mark('COMMIT'));
    expect(decoder.bookmark()).toBeUndefined();
  });
});

const insert = (column, cell) => ({
  kind: 'rows',
  op: 'insert',
  table: { database: 'd', name: 't', columns: [{ name: 'c', ...column }], key: [] },
  rows: [{ before: null, after: { c: cell } }],
});
const encode = (name, bodies, more = {}) => {
  const encoder = createEncoder(name);
  return bodies.flatMap((body) => encoder.encode([{ time: TIME, position: 4, ...more, ...body }]));
};
const ROW = insert({ declared: 'int' }, 1);
const DROP = { kind: 'ddl', database: 'd', sql: 'drop table t' };

describe.each(FORMAT_NAMES)('%s', (name) => {
  it('tells the server id of rows, DDL and heartbeats', async () => {
    const serverId = 2814094928;
    const messages = await decodeMessages(name, encode(name, [ROW, DROP, { kind: 'heartbeat' }], { serverId }));
    expect(messages.map((message) => message.serverId)).toEqual([serverId, serverId, serverId]);
    expect(messages.flatMap(({ changes }) => changes.map(({ origin }) => origin.serverId))).toEqual([
      serverId,
      serverId,
    ]);
  });

  it('takes the server id 0 for none', async () => {
    const [{ serverId, changes }] = await decodeMessages(name, encode(name, [ROW], { serverId: 0 }));
    expect([serverId, changes[0].origin.serverId]).toEqual([undefined, undefined]);
  });

  it.each([
    [{ declared: 'varbinary(4)' }, 'ff00', '/wA='],
    [{ declared: 'inet4' }, 'c0a80001', 'wKgAAQ=='],
    [{ declared: 'uuid' }, 'ff'.repeat(16), '/////////////////////w=='],
    [{ declared: 'varchar(4)', charset: 'swe7' }, '7b', 'ä'],
  ])("carries a binlog's bytes for %j", async (column, hex, cell) => {
    const [{ after }] = await decodeChanges(name, encode(name, [insert(column, Buffer.from(hex, 'hex'))]));
    expect(after).toEqual({ c: cell });
  });
});

it("the sandbox writes a session's settings as Alibaba does", async () => {
  const session = {
    sqlMode: 1n << 32n,
    serverVersion: '11.8.3-MariaDB',
    foldsTableNames: true,
    skipsForeignKeys: true,
  };
  const records = encode('alibaba-avro', [{ kind: 'begin' }, ROW, { kind: 'commit' }, DROP], session);
  const [row, drop] = (await decodeMessages('alibaba-avro', records)).flatMap(({ changes }) => changes);
  expect([row.origin.skipsForeignKeys, drop.origin.skipsForeignKeys]).toEqual([true, true]);
  expect(drop.settings).toEqual({ sqlMode: ['EMPTY_STRING_IS_NULL'], foldsTableNames: true });
});
