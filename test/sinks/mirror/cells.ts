// Rows as a decoder leaves them, whose values go into a statement without becoming strings.
import { describe, expect, it } from 'vitest';
import { CellRow } from '../../../src/kernel/cell-row.js';
import { createEncoder } from '../../../src/sandbox/encoders.js';
import { format } from '../../../src/sources/tencent-protobuf/format.js';
import { startMirror } from './harness.js';
import { sourceTable } from './operator.js';

const { signal } = new AbortController();
const FOR_MYSQL = { 'timestamp(3)': 'datetime(3)', timestamptz: 'timestamp NULL', bytea: 'varbinary(8)' };

/** Returns a function that writes `[before, after]` pairs as one batch, and returns the error. */
async function startDecoded(server, declared, type) {
  const mirror = await startMirror(server, { sameServerId: 'accept' });
  const column = (server.type === 'mysql' && FOR_MYSQL[type]) || type;
  await mirror.sql('CREATE SCHEMA shop');
  await mirror.sql(`CREATE TABLE shop.t (id int PRIMARY KEY, v ${column})`);
  const table = sourceTable('t', { id: 'int', v: declared });
  const [encoder, decoder] = [createEncoder(format.name), format.createDecoder(0)];
  let [position, offset, token] = [0, 0, null];

  function decoded([before, after]) {
    const op = before ? (after ? 'update' : 'delete') : 'insert';
    const event = { kind: 'rows', op, table, rows: [{ before, after }], time: 1_767_600_000, position: ++position };
    return encoder.encode([event]).flatMap((record) => decoder.read({ ...record, offset: offset++ })?.changes ?? []);
  }

  async function write(...pairs) {
    const changes = pairs.flatMap(decoded);
    expect(changes.map((change) => change instanceof CellRow)).toEqual(pairs.map(() => true));
    const cursors = [{ partition: 0, token, after: () => ({ token: `t${offset}`, position: offset }) }];
    const { error } = await mirror.sink.write({ partition: 0, partitionCount: 1, epoch: 0, changes, cursors }, signal);
    if (!error) token = `t${offset}`;
    return error;
  }
  return { mirror, write };
}

export function mirrorCells(server) {
  const isMysql = server.type === 'mysql';

  describe("the kernel's cells", () => {
    it.each([
      ['text', 'text', ['', "it's ''", 'NULL', '{a,b}', '上海 é 😀', 'a"b\\c\n', ' x ', 'long '.repeat(40), null]],
      ['varchar(9)', 'varchar(3)', ['abc', '上海市']],
      ['int', 'smallint', [0, -999, 32_767, -32_768]],
      ['bigint', 'bigint', ['9223372036854775807', '-1']],
      ['decimal(9,4)', 'decimal(5,2)', ['999.9900', '-1.5000'], ['999.99', '-1.50']],
      ['decimal(5,2)', 'decimal(5,2)', ['999.99', '-99.01', '-999.99']],
      ['double', 'double precision', [1.5, -0.25, 100]],
      ['date', 'date', ['2026-01-28', '2024-02-29', '0001-12-31']],
      ['datetime(6)', 'timestamp(3)', ['2026-01-31T08:00:01.123000'], ['2026-01-31 08:00:01.123']],
      ['timestamp', 'timestamptz', ['2026-01-05T23:59:58Z'], [`2026-01-05 23:59:58${isMysql ? '' : '+00'}`]],
      ['varbinary(8)', 'bytea', ['YSdi'], [isMysql ? "a'b" : '\\x612762']],
    ])('of %s arrive in a column of %s, alone and among others', async (declared, type, values, stored = values) => {
      const { mirror, write } = await startDecoded(server, declared, type);
      const inserts = (first) => values.map((v, at) => [null, { id: first + at, v }]);
      for (const alone of inserts(0)) expect(await write(alone)).toBeUndefined();
      expect(await write(...inserts(100), ...inserts(200))).toBeUndefined();
      const texts = stored.map((value) => (value === null ? null : String(value)));
      expect((await mirror.rows('shop.t')).map(([, v]) => v)).toEqual([...texts, ...texts, ...texts]);
    });

    it.each([
      ['varchar(9)', 'varchar(3)', 'abc ', 'is too long'],
      ['varchar(9)', 'char(3)', 'a ', 'ends in a space'],
      ['varchar(9)', 'int', '1;2', 'is not a number'],
      ['int', 'smallint', 32_768, 'is out of range'],
      ['decimal(9,3)', 'decimal(5,2)', '1.005', 'would be rounded'],
      ['decimal(9,2)', 'decimal(5,2)', '1000.00', 'is out of range'],
      ['decimal(9,2)', 'int', '1.50', 'would be rounded'],
      ['double', 'float4', 0.123456789, 'would be rounded'],
      ['datetime(6)', 'timestamp(3)', '2026-01-05T08:00:00.123400', 'part of its fraction'],
      ['datetime', 'date', '2026-01-05T08:00:00', 'its time of day'],
      ['varbinary(8)', 'text', 'YWJj', 'is bytes'],
      ...(isMysql
        ? [
            ['int', 'int unsigned', -1, 'is out of range'],
            ['int', 'year', 70, 'another century'],
          ]
        : [
            ['text', 'text', 'a\0', 'NUL character'],
            ['date', 'date', '2026-02-29', 'impossible date'],
            ['date', 'date', '2026-00-05', 'impossible date'],
            ['datetime', 'timestamp(3)', '0000-01-01T00:00:00', 'impossible date'],
          ]),
    ])('of %s are refused by %s if %j, though the row is folded away', async (declared, type, v, reason) => {
      const { write } = await startDecoded(server, declared, type);
      const [good, bad] = [null, v].map((value) => ({ id: 1, v: value }));
      expect(await write([null, good])).toBeUndefined();
      const error = await write([good, bad], [bad, null]);
      expect(error).toMatchObject({ code: 'SINK_REFUSED', message: expect.stringContaining(reason) });
    });

    it('fold to the last values of each key, also of one that moves', async () => {
      const { mirror, write } = await startDecoded(server, 'text', 'text');
      const [a, b, c, d] = [1, 1, 2, 3].map((id, at) => ({ id, v: 'abcd'[at] }));
      expect(await write([null, a], [a, b], [null, d], [b, c], [d, null], [null, a])).toBeUndefined();
      expect((await mirror.rows('shop.t')).join(' ')).toBe('1,a 2,c');
    });
  });
}
