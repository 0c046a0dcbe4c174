import { describe, expect, it } from 'vitest';
import { format } from '../../src/sources/tencent-protobuf/format.js';
import { haltOf, hex, kafkaRecord, readOne, TIME } from './records.js';
import { ABSENT, ddl, dml, entries, entry, envelope, insert, int, NULL, string, whole } from './tencent-bytes.js';

const read = (...items) => readOne(format, whole(...items));
const columns = [
  ['id', 'int', true],
  ['__proto__', 'text'],
];
const row = (id, note = 'a') => [int(id), string(note)];

describe('rows', () => {
  it.each([
    ['INSERT', { after: row(1) }, { op: 'insert', before: null, after: [1, 'a'] }],
    ['INSERT', { before: [ABSENT, ABSENT], after: [NULL, NULL] }, { before: null, after: [null, null] }],
    ['UPDATE', { before: row(1), after: row(2, '') }, { op: 'update', before: [1, 'a'], after: [2, ''] }],
    [
      'UPDATE',
      { before: [int(1), ABSENT], after: [ABSENT, NULL] },
      { before: [1, undefined], after: [undefined, null] },
    ],
    ['UPDATE', { after: row(1) }, { before: [], after: [1, 'a'] }],
    ['DELETE', { before: row(1), after: [NULL, NULL] }, { op: 'delete', before: [1, 'a'], after: null }],
  ])('%s, case %#', (op, images, expected) => {
    const table = { database: 'shop', name: 'orders', key: [0], columns: [{ name: 'id' }, { name: '__proto__' }] };
    expect(read(dml({ op, columns, rows: [images] })).changes).toMatchObject([{ ...expected, table }]);
  });

  it('keeps every row of every entry, in order', () => {
    const { changes } = read(entry('BEGIN'), insert(1, 2, 3), ddl('TRUNCATE t'), insert(), insert(4), entry('COMMIT'));
    expect(changes.map(({ index, row, after, sql }) => [index, row, after?.[0] ?? sql])).toEqual([
      [0, 0, 1],
      [1, 1, 2],
      [2, 2, 3],
      [3, undefined, 'TRUNCATE t'],
      [4, 0, 4],
    ]);
  });

  it('says where a change stands', () => {
    const position = { low: -1, high: -1, unsigned: true };
    const value = whole(dml({ gtid: 'uuid:7', fileName: 'mysql-bin.000005', position, sourceType: 3 }));
    const { shard, changes } = format.createDecoder(3).read(kafkaRecord(value, { headers: { ShardId: 'set_1' } }));
    expect(shard).toBe('set_1');
    expect(changes[0].origin).toEqual({
      ...{ format: 'tencent-protobuf', partition: 3, offset: 40, checksum: expect.any(Number), time: TIME },
      ...{ transaction: 'uuid:7', position: 'mysql-bin.000005:18446744073709551615', shard: 'set_1', snapshot: false },
      timestamp: TIME * 1000,
    });
    expect(read(insert(1)).changes[0].origin).toMatchObject({ transaction: null, position: null, shard: '' });
  });

  it("gives DDL the session's database and no table", () => {
    const [change] = read(ddl('DROP TABLE other.`表`', 'shop')).changes;
    expect(change).toMatchObject({ op: 'ddl', database: 'shop', table: undefined, sql: 'DROP TABLE other.`表`' });
  });

  it('keeps one table object until a name, a declaration or the key changes', () => {
    const shapes = [
      ['id', 'int', true],
      ['id', 'int', true],
      ['id', 'int'],
      ['id', 'bigint'],
      ['no', 'bigint'],
    ];
    const tables = read(...shapes.map((column) => dml({ columns: [column] }))).changes.map(({ table }) => table);
    expect(tables[1]).toBe(tables[0]);
    expect(tables.slice(1)).toMatchObject([
      { key: [0], columns: [{ name: 'id', type: 'integer', declared: 'int' }] },
      { key: null },
      { columns: [{ name: 'id', type: 'bigint' }] },
      { columns: [{ name: 'no' }] },
    ]);
  });

  it("is not stopped by an ENUM's labels in another charset", () => {
    const declared = Buffer.concat([Buffer.from("enum('"), hex('d6d0'), Buffer.from("')")]);
    const { changes } = read(dml({ columns: [['v', declared]], rows: [{ after: [string(hex('d6d0'), 'gbk')] }] }));
    expect(changes[0].after).toEqual(['中']);
  });

  it('passes over fields that it does not know', () => {
    const properties = hex('7a06 0a016b 120176');
    const value = Buffer.concat([envelope({ data: Buffer.concat([entries(insert(1)), properties]) }), properties]);
    expect(readOne(format, value).changes).toMatchObject([{ after: [1] }]);
  });
});

describe('entries that are not changes', () => {
  const beat = (epoch) => entry('HEARTBEAT', { heartbeatEvent: { epoch } }, { timestamp: 0 });

  it.each([
    [
      'a transaction',
      [entry('BEGIN'), entry('COMMIT', {}, { timestamp: TIME + 1 })],
      TIME + 1,
      undefined,
      [
        ['begin', TIME],
        ['end', TIME + 1],
      ],
    ],
    ['a rollback', [entry('ROLLBACK')], TIME, undefined, [['end', TIME]]],
    ['an unknown type', [entry(9)], TIME, undefined, []],
    ['a DML event without rows', [dml({ columns: [], rows: [] })], TIME, undefined, []],
    [
      'two heartbeats',
      [entry('HEARTBEAT'), beat(TIME + 5)],
      TIME + 5,
      TIME,
      [
        ['heartbeat', TIME],
        ['heartbeat', TIME + 5],
      ],
    ],
    ['a heartbeat that is not in seconds', [beat(TIME * 1000)], undefined, undefined, [['heartbeat', 0]]],
    ['a checkpoint', [entry('CHECKPOINT')], TIME, TIME, [['heartbeat', TIME]]],
    [
      'a checkpoint without a time',
      [entry('CHECKPOINT', {}, { timestamp: 0 })],
      undefined,
      undefined,
      [['heartbeat', 0]],
    ],
    ['no entries', [], undefined, undefined, []],
  ])('%s', (_name, items, time, heartbeat, events) => {
    const controls = events.map(([kind, time]) => ({ kind, time, index: 0, position: null, transaction: null }));
    expect(read(...items)).toEqual({ shard: '', changes: [], controls, time, heartbeat });
  });
});

it.each([
  ['version 2, not 1', envelope({ version: 2, data: entries(insert(1)) })],
  ['version 0, not 1', hex('')],
  ['fragment 3 of 2', envelope({ total: 2, index: 2 })],
  ['holds no entry', envelope({ data: whole(insert(1)) })],
  ['has no header', whole({ event: insert(1).event })],
  ['lacks the event', whole(entry('DML'))],
  ['lacks the event', whole(entry('DDL', insert(1).event))],
  ['type 0 holds a change', whole(entry('BEGIN', insert(1).event))],
  ['type 9 holds a change', whole(entry(9, ddl('DROP TABLE t').event))],
  ['unknown operation 3', whole(dml({ op: 3 }))],
  ['does not name its table', whole(dml({ tableName: '' }))],
  ['1 values for 2 columns', whole(dml({ columns }))],
  ['0 values for 1 columns', whole(dml({ op: 'DELETE' }))],
  ['source is PostgreSQL', whole(dml({ sourceType: 2 }))],
  ['not valid UTF-8', whole(ddl(hex('d6d0')))],
])('halts with "%s"', (reason, value) => {
  const error = haltOf(() => readOne(format, value));
  expect(error).toMatchObject({ code: 'MESSAGE_UNDECODABLE', offset: 40, message: expect.stringContaining(reason) });
});

it('logs in, seeks and commits as a plain Kafka client does', () => {
  expect(format.mechanism).toBe('scram-sha-512');
  expect(format.loginName('account-subs-1-reader', 'consumer-grp-subs-1-a')).toBe('account-subs-1-reader');
  expect(format.timeIndexKeys(TIME)).toEqual([1700000000000]);
  expect([format.commitMetadata(undefined), format.committedTime('1700000000')]).toEqual(['dts-relay', undefined]);
});
