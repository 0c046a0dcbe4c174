import { describe, expect, it } from 'vitest';
import { format } from '../../src/sources/alibaba-avro/format.js';
import * as a from './alibaba-bytes.js';
import { haltOf, hex, readOne } from './records.js';

function read(sourceType, number, cell, rest = {}) {
  const bytes = a.avro({ sourceType, columns: [['v', number]], after: [cell], ...rest });
  const [{ after, table }] = readOne(format, bytes).changes;
  return [after[0], table.columns[0].type];
}

const text = (value) => a.textObject('XTYPE', value);
const timetz = (zone, ...parts) => a.zoned(zone, null, null, null, ...parts);
const JSON_TEXT = '{"n": 9007199254740993, "名": 1.10}';

describe.each(['PostgreSQL', 'PPAS'])('%s', (source) => {
  // biome-ignore format: a row a line
  it.each([
    ['bool', true, 'boolean', 16, a.textObject('BOOL', 't')],
    ['bool', true, 'boolean', 16, a.textObject('BOOL', 'TRUE')],
    ['bool', false, 'boolean', 16, a.textObject('BOOL', 'f')],
    ['bool', false, 'boolean', 16, a.textObject('BOOL', 'False')],
    ['bool', false, 'boolean', 16, a.integer('0')],
    ['bool', null, 'boolean', 16, null],
    ['int2', -32768, 'integer', 21, a.integer('-32768')],
    ['int4', 2147483647, 'integer', 23, a.integer('2147483647')],
    ['int8', '1', 'bigint', 20, a.integer('1')],
    ['int8', '9223372036854775807', 'bigint', 20, a.integer('9223372036854775807')],
    ['numeric', '0.00000000', 'decimal', 1700, a.decimal('0E-8')],
    ['numeric', 'NaN', 'decimal', 1700, a.decimal('NaN')],
    ['float4', 0.1, 'float', 700, a.float(0.10000000149011612)],
    ['float8', 0.10000000149011612, 'double', 701, a.float(0.10000000149011612)],
    ['"char"', 'r', 'text', 18, a.character('r', 'UTF8')],
    ['text', '订单', 'text', 25, a.character('订单', '')],
    ['text', undefined, 'text', 25, a.ABSENT],
    ['bpchar', 'é  ', 'text', 1042, a.character(hex('e92020'), 'LATIN1')],
    ['varchar', '订单', 'text', 1043, a.character(hex('b6a9b5a5'), 'GBK')],
    ['bytea', 'AP8=', 'binary', 17, a.binaryObject('BYTEA', [0, 255])],
    ['json', JSON_TEXT, 'json', 114, a.textObject('JSON', JSON_TEXT)],
    ['jsonb', JSON_TEXT, 'json', 3802, a.binaryObject('BINARY', JSON_TEXT)],
    ['interval', '1 mon -2 days', 'text', 1186, text('1 mon -2 days')],
    ['bit', '0101', 'text', 1560, text('0101')],
    ['money', '$1,000.00', 'text', 790, text('$1,000.00')],
    ['uuid', null, 'text', 2950, null],
    ['point', '(1,2)', 'text', 600, { TextGeometry: { type: 'WKT', value: '(1,2)' } }],
    ['int4[]', '{1,NULL}', 'text', 1007, text('{1,NULL}')],
    ['date', '2026-01-05', 'date', 1082, a.dateTime(2026, 1, 5, 0, 0, 0, 0)],
    ['date', '5874897-12-31', 'date', 1082, a.dateTime(5874897, 12, 31)],
    ['date', '-infinity', 'date', 1082, text('-infinity')],
    ['time', '24:00:00', 'time', 1083, a.time(24, 0, 0)],
    ['timetz', '08:00:00+08:00', 'text', 1266, timetz('+08', 8, 0, 0)],
    ['timetz', '23:59:59-03:30', 'text', 1266, timetz('-03:30', 23, 59, 59)],
    ['timetz', '00:00:00+00:00', 'text', 1266, a.zoned('UTC', 0, 0, 0, 0, 0, 0, 0)],
    ['timestamp', '2026-01-05T08:00:00', 'datetime', 1114, a.dateTime(2026, 1, 5, 8, 0, 0, 0)],
    ['timestamptz', '1970-01-01T00:00:00Z', 'timestamp', 1184, a.timestamp(0)],
    ['timestamptz', '1969-12-31T23:59:59.000001Z', 'timestamp', 1184, a.timestamp(-1, 1)],
  ])('%s %j', (_declared, value, type, number, cell) => {
    expect(read(source, number, cell)).toEqual([value, type]);
  });
});

// biome-ignore format: a row a line
it.each([
  ['NUMBER', '7', 'decimal', 2, a.decimal('7')],
  ['NUMBER', '7', 'decimal', 2, a.integer('7')],
  ['NUMBER', '-0.5', 'decimal', 2, a.decimal('-.5')],
  ['NUMBER', '~', 'decimal', 2, a.decimal('~')],
  ['BINARY_FLOAT', 1.1, 'float', 100, a.float(1.100000023841858)],
  ['BINARY_DOUBLE', 1.100000023841858, 'double', 101, a.float(1.100000023841858)],
  ['VARCHAR2', '007', 'text', 1, a.character('007', 'AL32UTF8')],
  ['NCHAR', '订单', 'text', 96, a.character(hex('8ba25355'), 'AL16UTF16')],
  ['LONG', '订单', 'text', 8, a.character(hex('b6a9b5a5'), 'ZHS16GBK')],
  ['CLOB', undefined, 'text', 112, a.ABSENT],
  ['XMLTYPE', '<a/>', 'text', 58, a.character('<a/>')],
  ['RAW', 'AP8=', 'binary', 23, a.binaryObject('RAW', [0, 255])],
  ['BLOB', 'aGk=', 'binary', 113, a.binaryObject('BLOB', 'hi')],
  ['ROWID', 'AAAR3sAAEAAAACXAAA', 'text', 69, a.textObject('ROWID', 'AAAR3sAAEAAAACXAAA')],
  ['BFILE', 'DIR/a.txt', 'text', 114, a.textObject('BFILE', 'DIR/a.txt')],
  ['DATE', '2026-01-05T08:30:15', 'datetime', 12, a.dateTime(2026, 1, 5, 8, 30, 15)],
  ['DATE', '2026-01-05T00:00:00', 'datetime', 12, a.dateTime(2026, 1, 5)],
  ['DATE', '-0044-03-15T12:00:00', 'datetime', 12, a.dateTime(-44, 3, 15, 12, 0, 0)],
  ['TIMESTAMP', '2026-01-05T08:00:00.000000001', 'datetime', 180, a.dateTime(2026, 1, 5, 8, 0, 0, 1)],
  ['WITH TIME ZONE', '2026-01-05T00:00:00.123456789Z', 'timestamp', 181, a.zoned('+08:00', 2026, 1, 5, 8, 0, 0, 123456789)],
  ['WITH LOCAL TIME ZONE', '2026-01-05T13:00:00Z', 'timestamp', 231, a.zoned('-5:00', 2026, 1, 5, 8, 0, 0)],
  ['YEAR TO MONTH', 'P123Y2M', 'text', 182, a.dateTime(123, 2)],
  ['YEAR TO MONTH', 'P-1Y-2M', 'text', 182, a.dateTime(-1, -2)],
  ['YEAR TO MONTH', 'P-1Y-2M', 'text', 182, a.dateTime(-1, 2)],
  ['YEAR TO MONTH', 'PT0S', 'text', 182, a.dateTime(0, 0)],
  ['DAY TO SECOND', 'P400DT5H12M10.222000S', 'text', 183, a.dateTime(null, null, 400, 5, 12, 10, 222000000)],
  ['DAY TO SECOND', 'PT-0.000000005S', 'text', 183, a.dateTime(0, 0, 0, 0, 0, 0, -5)],
])('Oracle %s %j', (_declared, value, type, number, cell) => {
  expect(read('Oracle', number, cell)).toEqual([value, type]);
});

describe.each(['SQLServer', 'DB2', 'MongoDB', 'Redis'])('%s goes by the branch alone', (source) => {
  it.each([
    ['7', 'bigint', a.integer('7')],
    ['9.50', 'decimal', a.decimal('9.50')],
    [0.10000000149011612, 'double', a.float(0.10000000149011612)],
    ['é', 'text', a.character('é')],
    ['aGk=', 'binary', a.character('hi', '')],
    ['true', 'text', a.textObject('BOOL', 'true')],
    ['<a/>', 'text', a.binaryObject('XML', '<a/>')],
    ['AQ==', 'binary', a.binaryObject('BIT', [1])],
    ['AQ==', 'geometry', a.geometry(hex('01'))],
    ['2026-01-05', 'date', a.dateTime(2026, 1, 5)],
    ['08:00:00.123456700', 'time', a.time(8, 0, 0, 123456700)],
    ['2026-01-05T00:00:00', 'datetime', a.dateTime(2026, 1, 5, 0, 0, 0)],
    ['2026-01-04T16:00:00Z', 'timestamp', a.zoned('+08:00', 2026, 1, 5, 0, 0, 0)],
    ['08:00:00+08:00', 'text', timetz('+08:00', 8, 0, 0)],
    ['2023-11-14T22:13:20.000012Z', 'timestamp', a.timestamp(1700000000, 12)],
    [null, 'unknown', null],
  ])('%j as %s', (value, type, cell) => {
    // INT in MySQL, bool in PostgreSQL and DATE in Oracle.
    for (const number of [3, 16, 12]) expect(read(source, number, cell)).toEqual([value, type]);
  });
});

it.each([
  ['PostgreSQL', '0/16B3748', 123000, '.123000'],
  ['PostgreSQL', '0/16B3748', 123456789, '.123456789'],
  ['PostgreSQL', '1<->2', 123000, '.000123'],
  ['PPAS', '0/16B3748', 123000, '.000123'],
])('%s at %s reads the fraction %d as %s', (source, sourcePosition, fraction, digits) => {
  const at = (number, cell) => read(source, number, cell, { sourcePosition })[0];
  expect(at(1083, a.time(1, 2, 3, fraction))).toBe(`01:02:03${digits}`);
  expect(at(1184, a.zoned('+00', 2026, 1, 5, 1, 2, 3, fraction))).toBe(`2026-01-05T01:02:03${digits}Z`);
});

it.each([
  ['+08', [2026, 1, 1, 0, 0, 0], '2025-12-31T16:00:00Z'],
  ['+0545', [2026, 1, 1, 6, 0, 0], '2026-01-01T00:15:00Z'],
  ['GMT+8', [2024, 3, 1, 0, 0, 0], '2024-02-29T16:00:00Z'],
  ['UTC-03:30', [2026, 1, 1, 0, 0, 0], '2026-01-01T03:30:00Z'],
  ['+08:05:43', [1, 1, 1, 8, 5, 43], '0001-01-01T00:00:00Z'],
  ['+08', [1, 1, 1, 0, 0, 0], '0000-12-31T16:00:00Z'],
  ['-08', [9999, 12, 31, 23, 59, 59], '10000-01-01T07:59:59Z'],
  ['Asia/Shanghai', [2026, 7, 1, 8, 0, 0], '2026-07-01T00:00:00Z'],
  ['Asia/Shanghai', [1900, 1, 1, 8, 5, 43], '1900-01-01T00:00:00Z'],
  ['PRC', [1988, 7, 1, 9, 0, 0], '1988-07-01T00:00:00Z'],
  ['Europe/London', [2024, 1, 1, 0, 0, 0], '2024-01-01T00:00:00Z'],
  ['US/PACIFIC', [2024, 3, 10, 1, 59, 59], '2024-03-10T09:59:59Z'],
  ['US/Pacific', [2024, 3, 10, 3, 0, 0], '2024-03-10T10:00:00Z'],
  ['US/Pacific', [2024, 11, 3, 0, 59, 59], '2024-11-03T07:59:59Z'],
  ['US/Pacific', [2024, 11, 3, 2, 0, 0], '2024-11-03T10:00:00Z'],
])('moves %s %j to UTC', (zone, parts, utc) => {
  expect(read('PostgreSQL', 1184, a.zoned(zone, ...parts))).toEqual([utc, 'timestamp']);
});

// biome-ignore format: a row a line
it.each([
  ['PostgreSQL', 16, 'neither true nor false', text('777')],
  ['PostgreSQL', 701, 'not finite', a.float(Number.NaN)],
  ['PostgreSQL', 700, 'not a number', a.decimal('Infinity')],
  ['Oracle', 101, 'not finite', a.float(Number.NEGATIVE_INFINITY)],
  ['PostgreSQL', 3802, 'not valid UTF-8', a.binaryObject('JSON', hex('373737ff'))],
  ['PostgreSQL', 25, 'named latin1', a.character(hex('37373780'), 'LATIN1')],
  ['PostgreSQL', 25, 'SQL_ASCII is not supported', a.character('777', 'SQL_ASCII')],
  ['PostgreSQL', 17, 'not bytes', text('\\x7777')],
  ['PostgreSQL', 2950, 'came as bytes', a.binaryObject('UUID', '7777777777777777')],
  ['PostgreSQL', 23, 'came as bytes', a.geometry(hex('373737'))],
  ['PostgreSQL', 1082, 'has a time of day', a.dateTime(1777, 1, 1, 8)],
  ['PostgreSQL', 1082, 'out of range', a.dateTime(0, 0, 0)],
  ['PostgreSQL', 1082, 'came as a number', a.integer('777')],
  ['PostgreSQL', 1083, 'out of range', a.time(777, 0, 0)],
  ['PostgreSQL', 1114, 'came as an instant', a.timestamp(777)],
  ['PostgreSQL', 1114, 'came as a time with a zone', a.zoned('+08', 1777, 1, 1)],
  ['PostgreSQL', 1184, 'came as a time without a zone', a.dateTime(1777, 1, 1)],
  ['PostgreSQL', 1184, 'came as text', text('1777-01-01 00:00:00')],
  ['PostgreSQL', 1186, 'came as a time without a zone', a.dateTime(777, -1)],
  ['PostgreSQL', 1266, 'not an offset', timetz('Asia/Shanghai', 7, 7, 7)],
  ['Oracle', 181, 'not a real time', a.zoned('+08', 2777, 2, 30)],
  ['Oracle', 181, 'before the year 1', a.zoned('+08', -777, 1, 1)],
  ['Oracle', 181, 'out of range', a.zoned('+08', 777777, 1, 1)],
  ['Oracle', 181, 'out of range', a.zoned('US/Pacific', 275760, 9, 12, 23, 0, 0, 777)],
  ['Oracle', 181, 'occurs twice', a.zoned('US/Pacific', 2024, 11, 3, 1, 30, 0, 777)],
  ['Oracle', 181, 'does not exist', a.zoned('US/Pacific', 2024, 3, 10, 2, 30, 0, 777)],
  ['Oracle', 181, 'known region', a.zoned('CST', 2777, 1, 1)],
  ['Oracle', 181, 'known region', a.zoned('Mars/777', 2777, 1, 1)],
  ['Oracle', 231, 'known region', a.zoned('', 2777, 1, 1)],
  ['DB2', 1, 'out of range', a.dateTime(777)],
  ['DB2', 1, 'out of range', a.dateTime()],
])('%s type %d halts with "%s", and does not quote the value', (source, number, reason, cell) => {
  const { code, message } = haltOf(() => read(source, number, cell));
  expect(code).toBe('MESSAGE_UNDECODABLE');
  expect(message).toMatch(new RegExp(`column v of shop.orders.*${reason}`));
  expect(message).not.toContain('777');
});
