import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { withImages } from '../../src/core/change.js';
import { CellRow } from '../../src/kernel/cell-row.js';
import { kernel } from '../../src/kernel/kernel.js';
import { Kind } from '../../src/kernel/layout.js';
import { nativeText } from '../../src/outputs/native.js';
import { OUTPUTS } from '../../src/outputs/output.js';
import { format as alibaba } from '../../src/sources/alibaba-avro/format.js';
import { format as tencent } from '../../src/sources/tencent-protobuf/format.js';
import * as a from '../sources/alibaba-bytes.js';
import { haltOf, kafkaRecord, readOne } from '../sources/records.js';
import * as t from '../sources/tencent-bytes.js';
import { wire } from '../transform/rig.js';

const SEEDED = { seed: 1, numRuns: 1000 };

const fromAlibaba = (number, cell) => readOne(alibaba, a.avro({ columns: [['v', number]], after: [cell] })).changes[0];
const fromTencent = (declared, cell) =>
  readOne(tencent, t.whole(t.dml({ columns: [['v', declared]], rows: [{ after: [cell] }] }))).changes[0];
const afterText = (output, change) =>
  /"after":(\{.*\}),"(?:time|source)":/s.exec(OUTPUTS[output].messages(change, 0)[0].text)[1];

describe.each([
  ['alibaba-avro', (text) => fromAlibaba(253, a.character(text)), (value) => fromAlibaba(5, a.float(value))],
  [
    'tencent-protobuf',
    (text) => fromTencent('text', t.string(text, 'utf8mb4')),
    (value) => fromTencent('double', t.digits('FLOAT64', String(value))),
  ],
])('the kernel, for %s', (_format, textRow, doubleRow) => {
  it('spells any text as JSON.stringify does', () => {
    const parts = fc.oneof(fc.string({ unit: 'binary-ascii' }), fc.string({ unit: 'binary' }), fc.string());
    const property = fc.property(fc.array(parts), (some) => {
      const text = some.join('');
      const row = textRow(text);
      expect([afterText('native', row), row.after]).toEqual([JSON.stringify({ v: text }), [text]]);
    });
    fc.assert(property, SEEDED);
  });

  it('spells a double as JSON.stringify does', () => {
    const short = fc.tuple(fc.integer(), fc.nat(16)).map(([digits, scale]) => digits / 10 ** scale);
    const any = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((value) => value !== 0);
    const property = fc.property(fc.oneof(short, any), (value) => {
      const row = doubleRow(value);
      expect([afterText('native', row), row.after]).toEqual([JSON.stringify({ v: value }), [value]]);
    });
    fc.assert(property, SEEDED);
  });

  it('leaves a row as it is when later messages are read', () => {
    const rows = Array.from({ length: 300 }, (_, i) => textRow(String(i).repeat(i)));
    expect(rows.map(({ after }) => after[0])).toEqual(rows.map((_, i) => String(i).repeat(i)));
  });

  it('gives back the memory that a large message has taken', () => {
    expect(textRow('x'.repeat(40 * 2 ** 20)).after[0]).toHaveLength(40 * 2 ** 20);
    expect(kernel.bytes.length).toBeLessThan(2 ** 20);
    expect(textRow('next').after).toEqual(['next']);
  });
});

it('leaves the text of a large message to the host, since its JSON could be six times as long', () => {
  const rows = Array.from({ length: 10 }, () => ({ after: [t.string(Buffer.alloc(500_000, 1))] }));
  const { changes } = readOne(tencent, t.whole(t.dml({ columns: [['v', 'longtext']], rows })));
  expect(changes.map(({ after }) => after[0] === '\x01'.repeat(500_000))).toEqual(rows.map(() => true));
  expect(new Set(changes.map(({ slab }) => slab.bytes.length))).toEqual(new Set([128 * 1024]));
});

it('checks all the small rows of a large message at once, and decodes each when it is asked for', () => {
  const noteOf = (id) => `"${id}" `.repeat(150);
  const rows = Array.from({ length: 9000 }, (_, id) => ({ after: [t.int(id), t.string(noteOf(id))] }));
  const messageOf = (own) =>
    t.whole(
      t.dml({
        columns: [
          ['id', 'int'],
          ['note', 'text'],
        ],
        rows: own,
      }),
    );
  const { changes } = readOne(tencent, messageOf(rows));
  expect(changes.some((change) => change instanceof CellRow)).toBe(false);
  const isWrong = (change, id) =>
    !nativeText(change, 0).includes(JSON.stringify({ id, note: noteOf(id) })) || change.index !== id;
  expect([changes.length, changes.findIndex(isWrong), changes[5].after]).toEqual([9000, -1, [5, noteOf(5)]]);
  const damaged = messageOf([...rows, { after: [t.int(0), t.string(Buffer.of(0xff))] }]);
  expect(haltOf(() => readOne(tencent, damaged)).message).toContain('in column note');
});

it("keeps two partitions' rows in different slabs", () => {
  const [first, second] = [0, 1].map(() => fromTencent('int', t.int(1)));
  expect(first.slab === second.slab).toBe(false);
});

it('forgets the types that values have shown when the keys of a table change', () => {
  const decoder = alibaba.createDecoder(0);
  const typeAfter = (keys, cell) => {
    const record = kafkaRecord(a.avro({ columns: [['v', 252]], tags: { pk_uk_info: keys }, after: [cell] }));
    return decoder.read(record).changes[0].table.columns[0].type;
  };
  const types = [typeAfter('{}', a.binaryObject('BLOB', 'x')), typeAfter('{"u":["v"]}', null), typeAfter('{}', null)];
  expect(types).toEqual(['binary', 'unknown', 'unknown']);
});

describe('common values', () => {
  // biome-ignore format: a row a line
  const CASES = [
    ['int', t.int(-7), '-7'],
    ['bigint', t.digits('INT64', '-9223372036854775808'), '-9223372036854775808'],
    ['bit(1)', t.digits('INT64', '0'), 'false'],
    ['bit(1)', t.digits('INT64', '1'), 'true'],
    ['bit(9)', t.bytes([1, 1]), '257'],
    ['decimal(8,2)', t.digits('DECIMAL', '9.50'), '"9.50"'],
    ['float', t.digits('FLOAT32', '0.1'), '0.1'],
    ['varchar(9)', t.string('T "货"'), '"T \\"货\\""'],
    ['blob', t.bytes([0, 255]), '"AP8="'],
    ['date', t.string('2024-02-29'), '"2024-02-29"'],
    ['date', t.string('2023-02-29'), 'null'],
    ['datetime', t.string('2024-12-31 23:59:59'), '"2024-12-31 23:59:59"'],
    ['datetime', t.string('2024-00-31 23:59:59'), 'null'],
    ['datetime', t.NULL, 'null'],
    ['time', t.string('-838:59:59'), '"-838:59:59"'],
  ];

  it.each(CASES)('of %s need no call to the host, and Debezium output spells them its way', (declared, cell, text) => {
    const row = fromTencent(declared, cell);
    expect(row.kindOf(row.entryOf('after', 0))).not.toBe(Kind.HOST);
    expect(afterText('debezium', row)).toBe(`{"v":${text}}`);
    const texts = (change) => Object.values(OUTPUTS).map((output) => output.messages(change, 0)[0].text);
    expect(texts(row)).toEqual(texts(withImages(row)));
  });

  it('pass a filter and reach native output with no image made', () => {
    const getters = ['before', 'after'].map((side) => vi.spyOn(CellRow.prototype, side, 'get'));
    const transform = wire({ where: 'v > 5' });
    const [small, large] = [1, 9].map((value) => transform.transform(fromTencent('int', t.int(value))));
    expect([small, JSON.parse(nativeText(large, 0)).after]).toEqual([undefined, { v: 9 }]);
    expect(getters.flatMap(({ mock }) => mock.calls)).toEqual([]);
    vi.restoreAllMocks();
  });
});
