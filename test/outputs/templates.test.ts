import { expect, it } from 'vitest';
import { nativeText } from '../../src/outputs/native.js';
import { format as tencent } from '../../src/sources/tencent-protobuf/format.js';
import { readOne } from '../sources/records.js';
import * as t from '../sources/tencent-bytes.js';
import { origin, rowChange, tableOf } from '../support/changes.js';

function rowOf(names) {
  const rows = [{ after: names.map((_, at) => t.int(at)) }];
  return readOne(tencent, t.whole(t.dml({ columns: names.map((name) => [name, 'int']), rows }))).changes[0];
}

const imageOf = (names) => Object.fromEntries(names.map((name, at) => [name, at]));

it('writes a table whose template is larger than the room for all templates', () => {
  const names = Array.from({ length: 3000 }, (_, at) => `${'列'.repeat(64)}${at}`);
  expect(JSON.parse(nativeText(rowOf(names), 0)).after).toEqual(imageOf(names));
});

it('writes tables in turns whose templates do not fit together', () => {
  const tables = Array.from({ length: 12 }, (_, table) =>
    Array.from({ length: 500 }, (_, at) => `${'c'.repeat(90)}${table}_${at}`),
  );
  const rows = tables.map(rowOf);
  const images = [...rows, ...rows].map((row) => JSON.parse(nativeText(row, 0)).after);
  expect(images).toEqual([...tables, ...tables].map(imageOf));
});

it.each(
  ['plain', 'a"b\\c\n', '分片', 'x'.repeat(252), 'x'.repeat(253), 'x'.repeat(70_000)].map((text) => [
    text.slice(0, 9),
    text,
  ]),
)('writes a transaction, a position and a shard like %j', (_, text) => {
  const change = rowChange({
    table: tableOf('t', ['id'], null),
    origin: { ...origin, transaction: text, position: text, shard: text },
  });
  expect(JSON.parse(nativeText(change, 0)).source).toMatchObject({ transaction: text, position: text, shard: text });
});
