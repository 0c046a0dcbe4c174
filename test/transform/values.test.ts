import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { printName, printString } from '../../src/sql/expression/index.js';
import { ROOT } from '../support/cli.js';
import { change, errorOf, selectOne, table, wire } from './rig.js';

describe("the stream's types", () => {
  it.each([
    ['v + 1', 'integer', 4_000_000_000, 4_000_000_001],
    ['v - 1', 'bigint', '18446744073709551615', '18446744073709551614'],
    ['v = 18446744073709551614', 'bigint bigint(20) unsigned', '18446744073709551615', false],
    ["v = '9007199254740993'", 'bigint', '9007199254740992', false],
    ['v * 2', 'decimal', '9.50', '19.00'],
    ['v / 3', 'decimal', '2.00', '0.66666666666667'],
    ['v + 1', 'decimal decimal(65,0)', '9'.repeat(60), `1${'0'.repeat(60)}`],
    ['v = TRUE', 'integer tinyint(1)', 1, true],
    ["'#' || v", 'integer', 7, '#7'],
    ["v < TIMESTAMP '2026-01-05 00:00:01'", 'date', '2026-01-05', true],
    ['CAST(v AS STRING)', 'datetime', '2026-01-05T08:00:00', '2026-01-05 08:00:00.000000'],
    ["v + INTERVAL '1' SECOND", 'timestamp', '2026-01-05T08:00:00.123456789Z', '2026-01-05T08:00:01.123456789Z'],
    ['COALESCE(v + 1, 0) = 0', 'unknown', null, true],
    ['v', 'date', '0000-00-00', '0000-00-00'],
    ['v IS NULL', 'date', '0000-00-00', false],
    ['CAST(v AS STRING)', 'datetime', '0000-00-00T00:00:00', '0000-00-00 00:00:00'],
    ['TRY_CAST(v AS DATE)', 'date', '2026-02-30', null],
    ['CAST(v AS STRING)', 'time', '-838:59:59', '-838:59:59'],
    ["LPAD(v, 3, '*')", 'text', '😀', '**😀'],
    ["JSON_VALUE(v, '$.__proto__')", 'json', '{"__proto__":"a"}', 'a'],
    ["JSON_VALUE(v, '$.constructor')", 'json', '{}', null],
  ])('%s of %s %j is %j', (select, column, cell, expected) => {
    expect(selectOne(select, column, cell)).toBe(expected);
  });

  it.each([
    ['v + 1', 'integer int(11)', 2_147_483_647, 'for the output EXPR$0, a number is out of the range of INT'],
    ['YEAR(v)', 'date', '2026-02-30', 'in column v, a date is not on the calendar'],
    ['HOUR(v)', 'time', '25:17:43', 'in column v, a TIME is not a time of day'],
    ['v + 1', 'decimal', 'NaN', 'in column v, a value is not a number'],
    ['v > 1', 'text', 'hunter2', 'in column v, a value is not a number'],
    ['CAST(v AS DATE)', 'text', 'hunter2', 'in column v, a value is not a DATE'],
    ['FROM_BASE64(v)', 'text', 'hunter2!', 'text is not base64'],
    ["REPEAT('x', v)", 'integer', 2_000_000_000, 'a string would be longer than'],
    ["DATE '2026-01-05' + v * INTERVAL '1' YEAR", 'integer', 987_654_321, 'outside the years 0 to 9999'],
  ])('%s of %s %j halts, and does not show the value', (select, column, cell, reason) => {
    const error = errorOf(() => selectOne(select, column, cell));
    expect(error).toMatchObject({ code: 'TRANSFORM_FAILED', offset: 1042, message: expect.stringContaining(reason) });
    expect(inspect(error)).not.toContain(String(cell));
  });
});

describe('declared columns', () => {
  const read = (type, column, cell, format = undefined) =>
    selectOne('v', column, cell, { columns: `v ${type}`, timeZone: 'Asia/Shanghai' }, format);

  it.each([
    ['BIGINT', 'integer', 4294967295, '4294967295'],
    ['INT', 'text', '42', 42],
    ['INT', 'decimal', '9.00', 9],
    ['DECIMAL(20, 0)', 'bigint', '18446744073709551615', '18446744073709551615'],
    ['DECIMAL(10, 3)', 'float', 1.1, '1.100'],
    ['DOUBLE', 'decimal', '9.50', 9.5],
    ['BOOLEAN', 'integer', -1, true],
    ['BOOLEAN', 'bit', '0', false],
    ['BOOLEAN', 'text', 't', true],
    ['VARCHAR(2)', 'text', 'longer', 'longer'],
    ['STRING', 'text', null, null],
    ['STRING', 'double', 1, '1.0'],
    ['STRING', 'binary', 'AP8=', '00FF'],
    ['STRING', 'datetime', '2026-01-05T08:00:00', '2026-01-05 08:00:00'],
    ['STRING', 'timestamp', '2026-01-05T08:00:00Z', '2026-01-05 16:00:00'],
    ['BYTES', 'text', 'Hi', 'SGk='],
    ['DATE', 'date', '0000-00-00', '0000-00-00'],
    ['DATE', 'datetime', '2026-01-05T00:00:00', '2026-01-05'],
    ['TIME', 'time', '-838:59:59.500000', '-838:59:59.500000'],
    ['TIMESTAMP(3)', 'timestamp', '2026-01-05T08:00:00.123456Z', '2026-01-05T08:00:00.123456'],
    ['TIMESTAMP(3)', 'bigint', '1767600000120', '2026-01-05T08:00:00.120000'],
    ['TIMESTAMP(3)', 'text', '2026-01-05 08:00:00', '2026-01-05T08:00:00'],
    ['TIMESTAMP_LTZ(3)', 'datetime', '2026-01-05T08:00:00', '2026-01-05T08:00:00Z'],
  ])('%s takes %s %j as %j', (type, column, cell, expected) => {
    expect(read(type, column, cell)).toBe(expected);
  });

  it("reads bytes and a TIMESTAMP as Tencent's own text", () => {
    expect(read('STRING', 'binary', 'SGk=', 'tencent-protobuf')).toBe('Hi');
    expect(read('STRING', 'timestamp', '2021-05-17T07:22:42Z', 'tencent-protobuf')).toBe('2021-05-17 07:22:42 +00:00');
  });

  it.each([
    ['INT', 'integer', 4294967295, 'out of the range of INT'],
    ['BIGINT', 'bigint', '18446744073709551615', 'out of the range of BIGINT'],
    ['INT', 'decimal', '9.50', 'more digits after the point'],
    ['DECIMAL(10, 1)', 'decimal', '9.55', 'more digits after the point'],
    ['DECIMAL(3, 2)', 'decimal', '10.00', 'out of the range of DECIMAL(3, 2)'],
    ['FLOAT', 'double', 1e300, 'not finite'],
    ['DATE', 'datetime', '2026-01-05T08:00:00', 'has a time of day'],
    ['INT', 'date', '2026-01-05', 'cannot be read as INT'],
  ])('%s halts on %s %j', (type, column, cell, reason) => {
    expect(errorOf(() => read(type, column, cell)).message).toMatch(/in column v, /);
    expect(errorOf(() => read(type, column, cell)).message).toContain(reason);
  });

  it('makes NULL of one that the table lacks, unless something depends on it', () => {
    const columns = 'v INT, gone INT, later AS gone + 1';
    expect(selectOne('later', 'integer', 1, { columns })).toBeNull();
    for (const settings of [{ where: 'later IS NULL' }, { changed: ['gone'] }, { primaryKey: ['later'] }]) {
      expect(errorOf(() => selectOne('later', 'integer', 1, { columns, ...settings })).message).toContain(
        `${Object.keys(settings)[0]} needs column gone, which the table does not have`,
      );
    }
  });
});

describe("the machine's zone", () => {
  afterEach(() => vi.unstubAllEnvs());

  it.each(['Pacific/Kiritimati', 'America/St_Johns'])('changes nothing when it is %s', (zone) => {
    vi.stubEnv('TZ', zone);
    expect(new Date(0).getTimezoneOffset()).not.toBe(0);
    const select = "CONCAT_WS('|', v, CAST(v AS DATE), FROM_UNIXTIME(0), UNIX_TIMESTAMP('1970-01-02 00:00:00'))";
    expect(selectOne(select, 'timestamp timestamp', '2026-01-05T23:00:00Z')).toBe(
      '2026-01-05 23:00:00|2026-01-05|1970-01-01 00:00:00|86400',
    );
  });
});

describe('large input', () => {
  const terms = (write, joiner) => Array.from({ length: 10_000 }, (_, i) => write(i)).join(joiner);

  it.each([
    ['OR', terms((i) => `v = ${i}`, ' OR '), true],
    ['AND', terms((i) => `v <> ${i}`, ' AND '), false],
    ['IN', `v IN (${terms((i) => `${i}.0`, ', ')})`, true],
    ['CASE', `CASE v ${terms((i) => `WHEN ${i} THEN ${i % 2}`, ' ')} END`, 1],
    ['a literal of 1 MB', `CHAR_LENGTH('${'x'.repeat(1 << 20)}')`, 1 << 20],
    ['the deepest nesting', `${'-('.repeat(198)}v${')'.repeat(198)}`, 9999],
  ])('evaluates %s', (_, select, expected) => {
    expect(selectOne(select, 'integer', 9999)).toBe(expected);
  });

  it('matches a LIKE that a backtracking search would never finish', () => {
    expect(selectOne(`v LIKE '${'%a'.repeat(50)}b'`, 'text', 'a'.repeat(10_000))).toBe(false);
  });

  it('takes JSON nested 10,000 deep for no JSON, as Flink does', () => {
    expect(selectOne("JSON_QUERY(v, '$')", 'json', '['.repeat(10_000) + ']'.repeat(10_000))).toBeNull();
  });
});

describe("users' text stays text", () => {
  const scripts = ['");globalThis.ran=1;("', "');globalThis.ran=1;//", '`${globalThis.ran=1}`', '__proto__', '\\\n*/'];

  it('as a name, an alias, a literal and a value', () => {
    const staysText = (text: string) => {
      const source = { ...table(['v text']), columns: [{ name: text, type: 'text' }] };
      const select = `${printName(text)} || ${printString(text)} AS ${printName(text)}`;
      const where = `${printName(text)} = ${printString(text)}`;
      const result = wire({ select, where }).transform(change(null, [text], source));
      expect([result.table.columns[0].name, result.after]).toEqual([text, [text + text]]);
    };
    fc.assert(fc.property(fc.string({ minLength: 1 }), staysText), { examples: scripts.map((text) => [text]) });
    expect(globalThis).not.toHaveProperty('ran');
  });

  it('since nothing here can run text', () => {
    const sources = ['src/transform', 'src/sql/expression'].flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true })
        .filter((file) => file.endsWith('.ts'))
        .map((file) => join(ROOT, folder, file)),
    );
    expect(sources.length).toBeGreaterThan(30);
    const runsText = /\beval\b|\bFunction\b|node:vm|\bimport\(|\brequire\(|\.constructor\b/;
    // The time limit for patterns needs one script, whose text is fixed.
    const timeLimit = join(ROOT, 'src/transform/regex/time-limit.ts');
    expect(sources.filter((file) => runsText.test(readFileSync(file, 'utf8')))).toEqual([timeLimit]);
    expect(
      readFileSync(timeLimit, 'utf8').match(
        /.*node:vm.*|new Script.*|\beval\b|\bFunction\b|\bimport\(|\brequire\(|\.constructor\b/g,
      ),
    ).toEqual(["import { type Context, createContext, Script } from 'node:vm';", "new Script('work()');"]);
  });
});
