import { describe, expect, it } from 'vitest';
import { format } from '../../src/sources/alibaba-avro/format.js';
import * as a from './alibaba-bytes.js';
import { haltOf, kafkaRecord, readOne, TIME } from './records.js';

const { avro, EMPTY } = a;
const read = (parts) => readOne(format, avro(parts));
const changeOf = (parts) => read(parts).changes[0];

it.each([
  ['MySQL', undefined],
  ['DRDS', undefined],
  ['TIDB', undefined],
  ['PostgreSQL', 'postgresql'],
  ['PPAS', 'ppas'],
  ['Oracle', 'oracle'],
  ['SQLServer', 'sqlserver'],
  ['DB2', 'db2'],
  ['MongoDB', 'mongodb'],
  ['Redis', 'redis'],
])('gives rows and DDL of %s the engine %s', (sourceType, engine) => {
  expect(changeOf({ sourceType }).origin.engine).toBe(engine);
  expect(changeOf({ ...EMPTY, sourceType, operation: 'DDL', after: 'drop table t' }).origin.engine).toBe(engine);
});

describe('tables', () => {
  it.each([
    ['PostgreSQL', 'public.orders', { database: 'public', schema: 'public', name: 'orders' }],
    ['PostgreSQL', 'shop.public.a\\u002Eb', { database: 'shop', schema: 'public', name: 'a.b' }],
    ['PostgreSQL', '[a].[b]', { database: '[a]', schema: '[a]', name: '[b]' }],
    ['PPAS', 'hr.emp', { database: 'hr', schema: 'hr', name: 'emp' }],
    ['Oracle', 'HR.EMP', { database: 'HR', schema: 'HR', name: 'EMP' }],
    ['DB2', 'HR.EMP', { database: 'HR', schema: 'HR', name: 'EMP' }],
    ['SQLServer', '[shop].[dbo].[Order Lines]', { database: 'shop', schema: 'dbo', name: 'Order Lines' }],
    ['SQLServer', '[my.shop].[dbo].[a\\u002Eb]', { database: 'my.shop', schema: 'dbo', name: 'a.b' }],
    ['SQLServer', 'shop.dbo.orders', { database: 'shop', schema: 'dbo', name: 'orders' }],
    ['MongoDB', 'shop.fs.files', { database: 'shop', name: 'fs.files' }],
    ['Redis', '0', { database: '0', name: '' }],
    ['Redis', null, { database: '', name: '' }],
  ])('names %s %s', (sourceType, name, expected) => {
    const { columns: _columns, key: _key, ...names } = changeOf({ sourceType, name }).table;
    expect(names).toEqual(expected);
  });

  it.each([
    ['PostgreSQL', 'DDL', 'public', 'public', undefined],
    ['Oracle', 'DDL', 'HR.EMP', 'HR', 'EMP'],
    ['SQLServer', 'DDL', '[shop].[dbo].[t]', 'shop', 't'],
    ['MongoDB', 'COMMAND', 'shop', 'shop', undefined],
    ['MongoDB', 'COMMAND', 'shop.fs.files', 'shop', 'fs.files'],
  ])('reads a %s %s under %s as DDL', (sourceType, operation, name, database, table) => {
    const sql = '{"any": "text"}';
    const change = changeOf({ ...EMPTY, sourceType, operation, name, after: sql });
    expect(change).toMatchObject({ op: 'ddl', database, table, sql });
  });

  it('tells key columns apart by case', () => {
    const columns = ['id', 'ID'].map((name) => [name, 23]);
    const tags = { pk_uk_info: '{"PRIMARY":["ID"]}' };
    expect(changeOf({ sourceType: 'PostgreSQL', columns, after: [null, null], tags }).table.key).toEqual([1]);
  });

  it('does not carry the types of one source over to another', () => {
    const decoder = format.createDecoder(0);
    const cellOf = (sourceType) =>
      decoder.read(kafkaRecord(avro({ sourceType, columns: [['v', 16]] }))).changes[0].after[0];
    expect(['MySQL', 'PostgreSQL', 'MySQL'].map(cellOf)).toEqual(['1', true, '1']);
  });
});

describe("DTS's heartbeat table", () => {
  const name = 'public.dts_postgres_heartbeat';

  it.each(['PostgreSQL', 'PPAS'])('only moves the time in %s, whatever its values', (sourceType) => {
    const message = read({ sourceType, name, operation: 'UPDATE', after: [a.integer('x')] });
    expect(message).toEqual({ shard: '', changes: [], controls: [], time: TIME, heartbeat: undefined });
  });

  it.each([
    ['MySQL', name],
    ['PostgreSQL', `${name}_copy`],
    ['PostgreSQL', 'dts_postgres_heartbeat.orders'],
  ])('is not %s %s', (sourceType, name) => {
    expect(read({ sourceType, name }).changes).toHaveLength(1);
  });
});

describe.each(['MongoDB', 'Redis'])('%s rows that are text', (sourceType) => {
  const [OLD, NEW] = ['{"_id": 1}', '{"$set": {"n": 9007199254740993}}'];

  it.each([
    ['INSERT', null, null, NEW, { before: null, after: [NEW, undefined] }],
    ['UPDATE', null, OLD, NEW, { before: [OLD, undefined], after: [NEW, undefined] }],
    ['UPDATE', '_id', null, NEW, { before: [], after: [NEW, '_id'] }],
    ['DELETE', [['_id', 7]], OLD, null, { before: [OLD, '[{"name":"_id","dataTypeNumber":7}]'], after: null }],
  ])('passes on a %s with the fields %j', (operation, columns, before, after, expected) => {
    const change = changeOf({ sourceType, operation, columns, before, after });
    expect(change).toMatchObject({ ...expected, table: { database: 'shop', name: 'orders', key: null } });
    expect(change.table.columns.map(({ name }) => name)).toEqual(['value', 'fields']);
  });

  it.each([
    [{ operation: 'INSERT', before: OLD, after: NEW }, 'insert has two images'],
    [{ operation: 'DELETE', after: NEW }, 'delete lacks its row'],
    [{ operation: 'UPDATE', before: OLD }, 'the other a list of values'],
    [{ operation: 'UPDATE', before: [null], after: NEW }, 'image is text'],
    [{ operation: 'RDB', after: NEW }, 'row under operation 14'],
  ])('halts on %j', (parts, reason) => {
    expect(haltOf(() => read({ sourceType, ...parts })).message).toContain(reason);
  });
});

it.each([
  [{ sourceType: 'Redis', operation: 'COMMAND', after: 'SET a 1' }, 'row under operation 10'],
  [{ sourceType: 'MongoDB', operation: 'COMMAND' }, 'no statement'],
  [{ sourceType: 'PostgreSQL', after: 'id=1' }, 'image is text'],
  [{ sourceType: 'Oracle', name: 'HR' }, 'does not name'],
  [{ sourceType: 'SQLServer', name: '[shop].[dbo].[]' }, 'does not name'],
])('halts on %j', (parts, reason) => {
  expect(haltOf(() => read(parts)).message).toContain(reason);
});
