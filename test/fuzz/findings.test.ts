// Inputs that once gave a wrong result. Those of record batches are in test/broker, and those of size in test/limits.
import { expect, it } from 'vitest';
import { parseCapture } from '../../src/cli/capture.js';
import { planOf } from '../../src/config/load.js';
import { YamlFile } from '../../src/config/yaml-file.js';
import { loadFormat } from '../../src/sources/formats.js';
import { parseExpression, printExpression } from '../../src/sql/expression/index.js';
import * as a from '../sources/alibaba-bytes.js';
import { haltOf, hex, kafkaRecord, readOne } from '../sources/records.js';
import * as t from '../sources/tencent-bytes.js';
import { errorOf, selectOne, wire } from '../transform/rig.js';

const [alibaba, tencent] = [await loadFormat('alibaba-avro'), await loadFormat('tencent-protobuf')];
const HEAD = 'name: a\nsource: {format: alibaba-avro, brokers: "h:1", topic: t}\n';

async function plan(text) {
  const file = new YamlFile('relay.yaml', HEAD + text);
  return planOf(file, '/');
}

it.each(['9999-12-31 22:00:00 -0400', '0000-01-01 00:00:00 +08:00'])(
  'halts on the timestamp %s, whose year in UTC has not four digits',
  (text) => {
    const value = t.whole(t.dml({ columns: [['at', 'timestamp']], rows: [{ after: [t.string(text)] }] }));
    expect(haltOf(() => readOne(tencent, value)).message).toContain('outside the years 0 to 9999');
  },
);

it.each([
  [
    alibaba,
    a.avro({
      columns: [
        ['id', 3],
        ['id', 3],
      ],
      after: [a.integer('1'), a.integer('2')],
    }),
  ],
  [
    tencent,
    t.whole(
      t.dml({
        columns: [
          ['id', 'int'],
          ['id', 'int'],
        ],
        rows: [{ after: [t.int(1), t.int(2)] }],
      }),
    ),
  ],
])('halts on two columns of one name, of which JSON would keep one', (format, value) => {
  expect(haltOf(() => readOne(format, value)).message).toContain('two columns of shop.orders have the same name');
});

it("gives a column the type of an update's after image, where the before image showed another", () => {
  const rows = [{ before: [t.string('a', 'binary')], after: [t.string('b')] }];
  const [{ table, after }] = readOne(
    tencent,
    t.whole(t.dml({ op: 'UPDATE', columns: [['c', 'char(1)']], rows })),
  ).changes;
  expect([table.columns[0].type, after]).toEqual(['text', ['b']]);
});

it('halts on damage that leaves a DML event without rows', () => {
  // The event holds one column, whose bytes are "blob".
  const data = hex('0a10 0a02 1802 120a 1208 0800 1204 626c6f62');
  expect(haltOf(() => readOne(tencent, t.envelope({ data }))).code).toBe('MESSAGE_UNDECODABLE');
});

it('gives a row of text the logical name of its own record', () => {
  const decoder = alibaba.createDecoder(0);
  const read = (l_tb_name) =>
    decoder.read(kafkaRecord(a.avro({ sourceType: 'MongoDB', columns: null, after: '{}', tags: { l_tb_name } })));
  expect(['a', 'b'].map((name) => read(name).changes[0].table.name)).toEqual(['a', 'b']);
});

it("does not print INTERVAL '+ 1', which is no interval, as one that is", () => {
  expect(printExpression(parseExpression("INTERVAL '+ 1' DAY"))).toBe("INTERVAL '+ 1' DAY");
});

it('cuts a long name short in an error, which may be stored in the state', () => {
  const { message } = errorOf(() => wire({ columns: 'id INT', select: 'i'.repeat(8000) }));
  expect(message).toMatch(/^sinks.out.select.*iii/);
  expect(message.length).toBeLessThan(1200);
});

it('refuses a sink named __proto__, instead of leaving it out', async () => {
  await expect(plan('sinks:\n  a: {type: log}\n  __proto__: {type: log}')).rejects.toThrow(
    'line 5, column 3: A key cannot be __proto__',
  );
});

it('lets 150 sinks share one anchor', async () => {
  const copies = Array.from({ length: 149 }, (_, i) => `  s${i}: *a`);
  expect((await plan(`sinks:\n  a: &a {type: log}\n${copies.join('\n')}`)).sinks).toHaveLength(150);
});

it('names an unknown key inside an item of a list', async () => {
  await expect(plan('sinks: {a: {type: log, routes: [{tables: a.b, selct: id}]}}')).rejects.toMatchObject({
    code: 'CONFIG_INVALID',
    nextStep: 'Did you mean "select"?',
  });
});

it('refuses a capture that is not UTF-8, instead of changing its headers', async () => {
  const line = Buffer.from(
    '{"partition":0,"offset":0,"timestamp":0,"headers":{"ShardId":"\xe9"},"value":null}',
    'latin1',
  );
  await expect(parseCapture([line], 'c.jsonl').next()).rejects.toThrow('c.jsonl, line 1: this is not UTF-8');
});

it('keeps the characters of a JSON column that came as a number', () => {
  const value = a.avro({ columns: [['note', 245]], after: [a.integer('1é')] });
  expect(readOne(alibaba, value).changes[0].after).toEqual(['1é']);
});

it('does not take a zone for a fraction of a second', () => {
  const value = a.avro({ columns: [['at', 7]], after: [a.zoned('.01', 2026, 1, 5, 8, 0, 0)] });
  expect(() => readOne(alibaba, value)).toThrow('a time zone is not an offset from UTC');
});

it('refuses an unknown kind of empty value in a transaction mark', () => {
  const write = a.avroWriter((schema) => {
    const images = schema.fields.find(({ name }) => name === 'beforeImages');
    images.type.at(-1).items.at(-1).symbols.push('OTHER');
  });
  const value = write({ operation: 'COMMIT', after: [{ EmptyObject: 'OTHER' }] });
  expect(() => readOne(alibaba, value)).toThrow('unknown branch');
});

it('trims and cuts by whole characters, and reads JSON of millions of escapes', () => {
  expect(selectOne("BTRIM(v, '😀a')", 'text', 'a😀😁b😀a')).toBe('😁b');
  expect(selectOne('SUBSTRING(v, 2, 2)', 'text', '😀a😁b')).toBe('a😁');
  expect(selectOne("JSON_VALUE(v, '$.b')", 'text', `{"a":"${'\\"'.repeat(1e7)}","b":"x"}`)).toBe('x');
});

it('takes a position of zero that is written out for no position, as Protobuf does', () => {
  const message = t.whole(t.entry('BEGIN', {}, { fileName: 'bin.7', position: 1 }));
  const positionOf = () => readOne(tencent, message).controls[0].position;
  expect(positionOf()).toBe('bin.7:1');
  message[message.indexOf('bin.7') + 'bin.7'.length + 1] = 0;
  expect(positionOf()).toBeNull();
});
