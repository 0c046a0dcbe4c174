import { expect, it } from 'vitest';
import { lostStatementWarning, watchSchemas } from '../../src/sinks/left-out.js';
import { NoticingSink } from '../../src/sinks/noticing-sink.js';
import { ddlChange, rowChange, tableOf } from '../support/changes.js';

it.each([
  ['TRUNCATE orders', 'shop.orders'],
  ['DROP TABLE sessions, orders', 'shop.orders'],
  ['DROP TABLE a, b, c, d', 'shop.a, shop.b, shop.c and others'],
  ['DROP DATABASE shop', 'shop.*'],
  ['ALTER TABLE orders DROP PARTITION p1', 'shop.orders'],
  ['RENAME TABLE orders TO kept, fresh TO orders', 'shop.orders, shop.kept, shop.fresh'],
  ['RENAME TABLE orders TO _orders_del, _orders_gho TO orders', undefined],
  ['TRUNCATE sessions', undefined],
  ['ALTER TABLE orders ADD note TEXT', undefined],
  ['CREATE TABLE orders (id INT)', undefined],
  ['INSERT INTO mysql.ha_health_check VALUES (1)', undefined],
])('a sink that is not given "%s" warns of %s', (sql, names) => {
  const warning = lostStatementWarning(ddlChange(sql), ({ name }) => name !== 'sessions', 'sinks.out');
  expect(warning?.match(/rows of (.*), and this sink/)[1]).toBe(names);
});

it('warns only when a second schema has a table of the same name', () => {
  const watch = watchSchemas();
  const warns = ([schema, name]) => watch(rowChange({ table: { ...tableOf(name), schema } })) !== undefined;
  const tables = ['dbo.orders', 'dbo.orders', 'sales.people', 'sales.orders'].map((name) => name.split('.'));
  expect(tables.map(warns)).toEqual([false, false, false, true]);
});

it("saves a notice before the next write, also after a failure, and keeps the sink's own warnings", async () => {
  let [stored, isDown, writes] = [[], true, 0];
  const edit = async (change) => {
    if (isDown) throw new Error('down');
    stored = change(stored);
    return stored;
  };
  const inner = { warnings: ['Its own.'], write: async () => ({ durable: ++writes }), close: async () => {} };
  const sink = new NoticingSink(inner, edit, { now: () => 0 });
  sink.note('An event.');
  await expect(sink.write({})).rejects.toThrow('down');
  isDown = false;
  expect(await sink.write({})).toEqual({ durable: 1 });
  await sink.close();
  await sink.write({});
  expect(sink.warnings).toEqual(['Its own.', 'An event.']);
});
