import { describe, expect, it } from 'vitest';
import { format } from '../../src/sources/alibaba-avro/format.js';
import * as a from './alibaba-bytes.js';
import { haltOf, hex, kafkaRecord, readOne, TIME } from './records.js';

const { avro, EMPTY, integer } = a;
const read = (value) => readOne(format, value);
const changeOf = (parts) => read(avro(parts)).changes[0];
const columns = [
  ['id', 3],
  ['note', 253],
];
const row = (id, note = 'a') => [integer(String(id)), a.character(note)];
const fieldNamed = (schema, name) => schema.fields.find((field) => field.name === name);

describe('rows', () => {
  it.each([
    ['INSERT', null, row(1), { op: 'insert', before: null, after: [1, 'a'] }],
    ['INSERT', [null, null], row(1), { op: 'insert', before: null, after: [1, 'a'] }],
    ['UPDATE', row(1), row(2, 'b'), { op: 'update', before: [1, 'a'], after: [2, 'b'] }],
    ['UPDATE', [integer('1'), a.ABSENT], [a.ABSENT, null], { before: [1, undefined], after: [undefined, null] }],
    ['UPDATE', null, row(1), { op: 'update', before: [], after: [1, 'a'] }],
    ['DELETE', row(1), null, { op: 'delete', before: [1, 'a'], after: null }],
    ['DELETE', row(1), [], { op: 'delete', before: [1, 'a'], after: null }],
    ['INIT', null, row(1), { op: 'insert', after: [1, 'a'], origin: { snapshot: true } }],
  ])('%s, case %#', (operation, before, after, expected) => {
    expect(changeOf({ operation, columns, before, after })).toMatchObject(expected);
  });

  it('says where a change stands', () => {
    expect(read(avro())).toMatchObject({ shard: '', time: TIME, heartbeat: undefined });
    expect(changeOf({}).origin).toEqual({
      ...{ format: 'alibaba-avro', partition: 3, offset: 40, checksum: expect.any(Number), time: TIME },
      ...{ transaction: null, position: '900@12', shard: '', snapshot: false, timestamp: TIME * 1000 },
    });
    expect(changeOf({ sourceTxid: '81', sourcePosition: '' }).origin).toMatchObject({
      transaction: '81',
      position: null,
    });
    expect(changeOf({ after: [integer('2')] }).origin.checksum).not.toBe(changeOf({}).origin.checksum);
  });

  it.each([
    [{ columns: null }, 'no list of columns'],
    [{ columns: 'id' }, 'no list of columns'],
    [{ after: 'id=1' }, 'image is text'],
    [{ after: null }, 'insert lacks its row'],
    [{ operation: 'DELETE' }, 'delete lacks its row'],
    [{ columns }, 'fewer values than columns'],
    [{ after: row(1) }, 'more values than columns'],
    [{ name: null }, 'does not name its database and table'],
    [{ name: 'shop' }, 'does not name its database and table'],
    [{ sourceTimestamp: TIME * 1000 }, 'outside the years'],
    [{ sourceType: 'HBASE' }, 'type hbase, which is not supported'],
    [{ sourceType: 'FILE', operation: 'DDL', after: 'drop table t' }, 'type file, which is not supported'],
    [{ ...EMPTY, operation: 'DDL' }, 'no statement'],
    [{ operation: 'FILL' }, 'row under operation 11'],
  ])('halts on %j', (parts, reason) => {
    expect(haltOf(() => changeOf(parts)).message).toContain(reason);
  });
});

describe('tables', () => {
  it.each([
    ['my\\u002Eshop.a\\u002Eb\\u002Ec', {}, { database: 'my.shop', name: 'a.b.c' }],
    ['商店.a\\b', {}, { database: '商店', name: 'a\\b' }],
    ['db.dbo.t', {}, { database: 'db', schema: 'dbo', name: 't' }],
    ['shop_0005.orders_x_11', { l_db_name: 'shop', l_tb_name: 'a.b' }, { database: 'shop', name: 'a.b' }],
    ['shop_0005.orders', { l_db_name: 'shop', l_tb_name: '' }, { database: 'shop', name: 'orders' }],
  ])('names %s', (name, tags, expected) => {
    const { columns: _columns, key: _key, ...names } = changeOf({ name, tags }).table;
    expect(names).toEqual(expected);
  });

  it.each([
    ['{"PRIMARY":["id"]}', [0]],
    ['{"uk":["note"], "PRIMARY": ["note", "ID"]}', [1, 0]],
    ['{"uk":["note"]}', null],
    ['{"u"k":["no\\te"],"PRIMARY":["id","note"]}', [0, 1]],
    ['{"PRIMARY":["a"b"],"uk":["id"]}', [2]],
    ['{"PRIMARY":["a\\b"]}', [3]],
    ['{"PRIMARY":["__proto__"]}', [4]],
    ['{"PRIMARY":["id","hidden"]}', null],
    ['{"PRIMARY":[]}', null],
    ['null', null],
    ['', null],
  ])('takes the key from %s', (keyInfo, key) => {
    const names = ['id', 'note', 'a"b', 'a\\b', '__proto__'];
    const parts = { columns: names.map((name) => [name, 3]), after: names.map(() => null) };
    const { table } = changeOf({ ...parts, tags: { thread_id: '4', pk_uk_info: keyInfo } });
    expect(table.key).toEqual(key);
    expect(table.columns.map(({ name }) => name)).toEqual(names);
  });

  it('keeps one table object until its columns, key or logical name change', () => {
    const decoder = format.createDecoder(0);
    const tableOf = (parts) => decoder.read(kafkaRecord(avro(parts))).changes[0].table;
    const first = tableOf({});
    tableOf({ name: 'shop.other' });
    expect(tableOf({ after: [integer('2')] })).toBe(first);
    expect(tableOf({ columns: [['id', 8]] }).columns).toEqual([{ name: 'id', type: 'bigint' }]);
    expect(tableOf({ columns, after: row(1) }).columns).toHaveLength(2);
    expect(tableOf({}).key).toBeNull();
    expect(tableOf({ tags: { pk_uk_info: '{"PRIMARY":["id"]}' } }).key).toEqual([0]);
    expect(tableOf({ tags: { pk_uk_info: '{"PRIMARY":["id"]}', l_tb_name: 'all' } }).name).toBe('all');
  });

  it('learns from the values whether a column is text, without changing earlier rows', () => {
    const decoder = format.createDecoder(0);
    const changes = [null, a.character('hi'), null, a.character('hi', 'binary')].map(
      (cell) => decoder.read(kafkaRecord(avro({ columns: [['v', 253]], after: [cell] }))).changes[0],
    );
    expect(changes.map(({ table }) => table.columns[0].type)).toEqual(['unknown', 'text', 'text', 'binary']);
    expect(changes.map(({ after }) => after[0])).toEqual([null, 'hi', null, 'aGk=']);
  });

  it.each([
    ['shop', 'shop', undefined],
    ['my\\u002Eshop.t', 'my.shop', 't'],
    [null, '', undefined],
  ])('reads DDL under the name %s', (name, database, table) => {
    const sql = 'ALTER TABLE t ADD `备注` text';
    expect(changeOf({ ...EMPTY, operation: 'DDL', name, after: sql })).toMatchObject({
      op: 'ddl',
      database,
      table,
      sql,
    });
  });
});

describe('records that are not changes', () => {
  it.each([[null], [hex('')], [hex('ff')], [hex('ffff')]])('passes over the filler %j', (value) => {
    expect(read(value)).toBeUndefined();
  });

  it.each([
    ['BEGIN', 'begin', '900@12'],
    ['COMMIT', 'end', null],
    ['ROLLBACK', 'end', null],
    ['ABORT', 'end', null],
    ['HEARTBEAT', 'heartbeat', null],
  ])('takes the time and the position from %s', (operation, kind, transaction) => {
    const heartbeat = operation === 'HEARTBEAT' ? TIME : undefined;
    const controls = [{ kind, index: 0, time: TIME, position: '900@12', transaction }];
    expect(read(avro({ ...EMPTY, operation }))).toEqual({ shard: '', changes: [], controls, time: TIME, heartbeat });
  });

  it.each(['NOOP', 'CHECKPOINT', 'COMMAND', 'FILL', 'FINISH', 'CONTROL', 'RDB'])('takes none from %s', (operation) => {
    expect(read(avro({ ...EMPTY, operation }))).toBeUndefined();
  });

  it('does not judge what a heartbeat holds', () => {
    const after = [
      ...[null, integer('x'), a.character([0xff], 'what'), a.decimal(''), a.float(Number.NaN), a.timestamp(-1)],
      ...[a.dateTime(1, 99), a.zoned('Mars', null, 1), a.geometry(hex('00')), a.binaryObject('TEXT', [0xff])],
      ...[{ TextGeometry: { type: 'WKT', value: '' } }, a.textObject('', ''), a.ABSENT],
    ];
    const bytes = avro({ operation: 'HEARTBEAT', columns: 'any', before: after, after: 'end' });
    expect(read(bytes).heartbeat).toBe(TIME);
  });

  it('does not take a short record for a filler', () => {
    const bytes = avro({ name: 'd.t', sourcePosition: '', safeSourcePosition: '', bornTimestamp: 0 });
    expect(bytes.length).toBeLessThanOrEqual(48);
    expect(read(bytes).changes[0].after).toEqual([1]);
  });
});

describe('other writers', () => {
  const older = a.avroWriter((schema) => schema.fields.pop());
  const newer = a.avroWriter((schema) => {
    schema.fields.push({ name: 'added', type: 'string', default: 'later' });
    fieldNamed(schema, 'operation').type.symbols.push('ADDED');
    fieldNamed(schema, 'source').type.fields[0].type.symbols.push('ADDED');
  });

  it.each([
    ['no bornTimestamp', older()],
    ['an appended field', newer()],
    ['an unknown source type', newer({ sourceType: 'ADDED' })],
    ['an old version number', avro({ version: 123456789, processTimestamps: { array: [1, 2] } })],
    ['the largest id', Buffer.concat([hex('00 feffffffffffffffff01'), avro().subarray(2)])],
    // After the tags: the columns and the image as blocks of count -1 with their sizes.
    [
      'sized blocks',
      Buffer.concat([
        older({ columns: null, after: null }).subarray(0, -3),
        hex('04 0108 04696406 00  00  04 0108 02080231 00'),
      ]),
    ],
  ])('reads a row with %s', (_name, bytes) => {
    expect(read(bytes).changes).toMatchObject([{ op: 'insert', table: { columns: [{ name: 'id' }] }, after: [1] }]);
  });

  it('passes over an unknown operation, unless it holds a row', () => {
    expect(read(newer({ ...EMPTY, operation: 'ADDED' }))).toBeUndefined();
    expect(haltOf(() => read(newer({ operation: 'ADDED' }))).message).toContain('row under operation 17');
  });
});

describe('the group', () => {
  it.each([
    ['reader', 'dtsabc', 'reader-dtsabc'],
    ['reader-dtsabc', 'dtsabc', 'reader-dtsabc'],
    ['reader-dtsother', 'dtsabc', 'reader-dtsother'],
    ['reader', undefined, 'reader'],
    ['reader-', 'mine', 'reader'],
  ])('logs %s of %s in as %s', (user, group, login) => {
    expect(format.loginName(user, group)).toBe(login);
  });

  it('commits the seconds alone, and nothing without a time', () => {
    expect([format.commitMetadata(TIME), format.commitMetadata(undefined)]).toEqual(['1700000000', undefined]);
  });

  it.each([
    ['1700000000', TIME],
    ['1700000000|note', TIME],
    ['1700000000@42', TIME],
    ['1700000000000', undefined],
    ['0', undefined],
    ['', undefined],
  ])('reads the commit text %j', (metadata, seconds) => {
    expect(format.committedTime(metadata)).toBe(seconds);
  });

  it('seeks in seconds before milliseconds', () => {
    expect(format.timeIndexKeys(TIME)).toEqual([1700000000, 1700000000000]);
  });
});
