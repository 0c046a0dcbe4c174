// Schema changes that reach merged tables, or the shards of one table, one after another.
import { describe, expect, it } from 'vitest';
import { ddl, insert, startMirror, table } from './harness.js';
import { sourceTable, startOperator } from './operator.js';

const halt = (text) => ({ code: 'MIRROR_HALTED', message: expect.stringContaining(text) });
const OLD = { id: 'int', note: 'varchar(20)', extra: 'int' };
const NEW = { id: 'int', note: 'varchar(20)' };
const SHORT = { ...OLD, note: 'varchar(3)' };
const MERGING = { into: 'shop.orders', tables: ['shop.orders_*'] };

/** A part is one of the merged tables, or one shard. */
const LAYOUTS = {
  'merged tables from Tencent': { sink: MERGING, nameOf: (part) => `orders_${part}` },
  'merged tables from Alibaba': { sink: MERGING, nameOf: (part) => `orders_${part}`, format: 'alibaba-avro' },
  'the shards of one table': { sink: {}, nameOf: () => 'orders', shardOf: (part) => `set_${part}` },
};

export function mirrorMerges(server, capture) {
  const columns = async () =>
    (
      await server.sql(`SELECT column_name FROM information_schema.columns
        WHERE table_schema = 'shop' AND table_name = 'orders' ORDER BY ordinal_position`)
    ).join();

  async function start({ sink, nameOf, shardOf, format }, more = {}) {
    const relay = await startOperator(server, capture, { ...sink, ...more }, { format });
    const write = (part, body) => relay.source.write([relay.source.event(body)], { shard: shardOf?.(part) });
    const change = (part, op, shape, before, after) =>
      write(part, { kind: 'rows', op, table: sourceTable(nameOf(part), shape), rows: [{ before, after }] });
    return {
      ...relay,
      insert: (part, shape, row) => change(part, 'insert', shape, null, row),
      update: (part, shape, before, after) => change(part, 'update', shape, before, after),
      alter: (part, clause) =>
        write(part, { kind: 'ddl', database: 'shop', sql: `ALTER TABLE ${nameOf(part)} ${clause}` }),
    };
  }

  describe.each(Object.keys(LAYOUTS))('DDL on %s', (name) => {
    const layout = LAYOUTS[name];

    async function startWithRows(count = 2, more = {}) {
      const relay = await start(layout, more);
      for (let part = 0; part < count; part++) relay.insert(part, OLD, { id: part, note: 'n', extra: part });
      expect(await relay.call()).toBeUndefined();
      return relay;
    }

    it('drops a column when the last of 16 has, with rows of both shapes in between', async () => {
      const relay = await startWithRows(16);
      for (let part = 0; part < 15; part++) {
        relay.alter(part, 'DROP COLUMN extra');
        relay.insert(part, NEW, { id: 100 + part, note: 'new' });
        relay.insert(15, OLD, { id: 200 + part, note: 'old', extra: 7 });
        if (part % 4 === 2) expect(await relay.call()).toBeUndefined();
      }
      expect(await relay.rows('shop.orders WHERE id IN (15, 114, 214)')).toBe('15,n,15 114,new, 214,old,7');
      relay.alter(15, 'DROP COLUMN extra');
      expect([await relay.call(), await columns(), await relay.states()]).toEqual([undefined, 'id,note', []]);
      for (const part of [0, 15]) relay.insert(part, NEW, { id: 300 + part, note: 'last' });
      expect([await relay.call(), await relay.rows('shop.orders', 'COUNT(*)')]).toEqual([undefined, '48']);
    });

    it('brings the column back for one that was not known, until that has dropped it too', async () => {
      const relay = await startWithRows();
      for (const part of [0, 1]) relay.alter(part, 'DROP extra');
      expect([await relay.call(), await columns()]).toEqual([undefined, 'id,note']);
      relay.insert(2, OLD, { id: 2, note: 'late', extra: 9 });
      relay.insert(0, NEW, { id: 3, note: 'new' });
      expect([await relay.call(), await relay.rows('shop.orders')]).toEqual([undefined, '0,n, 1,n, 2,late,9 3,new,']);
      relay.alter(2, 'DROP extra');
      expect([await relay.call(), await columns()]).toEqual([undefined, 'id,note']);
    });

    it('adds the column again once all have dropped it', async () => {
      const relay = await startWithRows();
      for (const clause of ['DROP extra', 'ADD extra int DEFAULT 5'])
        for (const part of [0, 1]) relay.alter(part, clause);
      relay.insert(1, OLD, { id: 2, note: 'n', extra: 6 });
      expect([await relay.call(), await relay.rows('shop.orders')]).toEqual([undefined, '0,n,5 1,n,5 2,n,6']);
    });

    it.each([
      ['with DDL', (relay) => relay.alter(0, 'ADD extra int DEFAULT 5'), 'still has its old values'],
      ['without DDL', (relay) => relay.insert(0, OLD, { id: 5, note: 'n', extra: 5 }), 'has appeared'],
    ])('halts if one gets the column back %s while another has kept it', async (_, act, reason) => {
      const relay = await startWithRows();
      relay.alter(0, 'DROP extra');
      expect(await relay.call()).toBeUndefined();
      act(relay);
      expect(await relay.call()).toMatchObject(halt(reason));
    });

    it.each([
      ['4', '5'],
      ['4', 'NULL'],
      ['NULL', '5'],
    ])('halts if one adds a column with the default %s, and another with %s', async (first, second) => {
      const relay = await startWithRows();
      relay.alter(0, `ADD n int DEFAULT ${first}`);
      relay.alter(1, `ADD n int DEFAULT ${second}`);
      expect(await relay.call()).toMatchObject(halt('got another value'));
    });

    it('narrows a column when the last has, though that has longer values until then', async () => {
      const relay = await startWithRows();
      const long = { id: 2, note: 'a long note', extra: 0 };
      relay.insert(1, OLD, long);
      // Shards have no order among them, so only a call makes sure that the long value is there first.
      await relay.call();
      relay.alter(0, 'MODIFY note varchar(3)');
      relay.insert(0, SHORT, { id: 3, note: 'abc', extra: 0 });
      relay.update(1, OLD, long, { ...long, note: 'a longer note' });
      expect([await relay.call(), await relay.states()]).toEqual([undefined, [`shop.${layout.nameOf(0)}: accepted`]]);
      expect(await relay.rows('shop.orders', 'note')).toBe('a longer note abc n n');
      relay.update(1, OLD, { ...long, note: 'a longer note' }, { ...long, note: 'cut' });
      relay.alter(1, 'MODIFY note varchar(3)');
      expect([await relay.call(), await relay.states()]).toEqual([undefined, []]);
    });

    it.each([0, 1])(
      'halts at the last if the source has cut a value of part %i, and goes on after a skip',
      async (part) => {
        const relay = await startWithRows();
        relay.insert(part, OLD, { id: 2, note: 'a long note', extra: 0 });
        relay.alter(0, 'MODIFY note varchar(3)');
        relay.insert(0, SHORT, { id: 3, note: 'abc', extra: 0 });
        expect(await relay.call()).toBeUndefined();
        relay.alter(1, 'MODIFY note varchar(3)');
        expect(await relay.call()).toMatchObject(halt('alter some of its values'));
        await relay.skip();
        expect(await relay.call()).toBeUndefined();
        expect(await relay.states()).toContain(`shop.${layout.nameOf(part)}: accepted`);
      },
    );

    it('halts if the last one gets a value that is too long after the first has narrowed the column', async () => {
      const relay = await startWithRows();
      relay.alter(0, 'MODIFY note varchar(3)');
      relay.insert(1, OLD, { id: 2, note: 'a long note', extra: 0 });
      relay.insert(0, SHORT, { id: 3, note: 'abc', extra: 0 });
      relay.alter(1, 'MODIFY note varchar(3)');
      expect(await relay.call()).toMatchObject(halt('alter some of its values'));
    });

    it('keeps the digits of those that are behind when one turns a decimal into an integer', async () => {
      const relay = await start(layout);
      const shape = { id: 'int', n: 'decimal(5,2)' };
      for (const part of [0, 1]) relay.insert(part, shape, { id: part, n: '1.00' });
      relay.alter(0, 'MODIFY n int');
      relay.insert(0, { id: 'int', n: 'int' }, { id: 2, n: 3 });
      relay.insert(1, shape, { id: 3, n: '2.25' });
      expect(await relay.call()).toBeUndefined();
      expect(await relay.rows('shop.orders', 'ROUND(n, 2)')).toBe('1.00 1.00 2.25 3.00');
    });

    it("lets the user's own column be NULL while only some have it", async () => {
      const relay = await start(layout);
      await server.sql('CREATE SCHEMA shop');
      await server.sql('CREATE TABLE shop.orders (id int PRIMARY KEY, note text, extra int NOT NULL)');
      for (const part of [0, 1]) relay.insert(part, OLD, { id: part, note: 'n', extra: part });
      relay.alter(0, 'DROP extra');
      relay.insert(0, NEW, { id: 2, note: 'new' });
      expect([await relay.call(), await relay.rows('shop.orders WHERE id > 0')]).toEqual([undefined, '1,n,1 2,new,']);
      relay.alter(1, 'DROP extra');
      expect([await relay.call(), await columns()]).toEqual([undefined, 'id,note']);
    });
  });

  describe('a column that is dropped from merged tables', () => {
    const layout = LAYOUTS['merged tables from Tencent'];

    it("is followed with the table's name in the key", async () => {
      const relay = await start(layout, { select: '*, CHANGE_TABLE() AS origin', primaryKey: ['origin', 'id'] });
      for (const part of [0, 1]) relay.insert(part, OLD, { id: 1, note: 'n', extra: part });
      relay.alter(0, 'DROP extra');
      relay.insert(0, NEW, { id: 2, note: 'new' });
      relay.insert(1, OLD, { id: 2, note: 'old', extra: 2 });
      relay.alter(1, 'DROP extra');
      expect([await relay.call(), await columns()]).toEqual([undefined, 'id,note,origin']);
      expect(await relay.rows('shop.orders', 'COUNT(*)')).toBe('4');
    });

    it('stays in a target from a dump, which may have rows of tables that the stream has not shown', async () => {
      const relay = await start(layout);
      await server.sql('CREATE SCHEMA shop');
      await server.sql('CREATE TABLE shop.orders (id int PRIMARY KEY, note text, extra int)');
      await server.sql("INSERT INTO shop.orders VALUES (9, 'of orders_9', 9)");
      relay.alter(0, 'DROP extra');
      relay.insert(0, NEW, { id: 0, note: 'new' });
      relay.insert(1, OLD, { id: 1, note: 'old', extra: 1 });
      relay.alter(1, 'DROP extra');
      expect([await relay.call(), await relay.rows('shop.orders WHERE id = 9')]).toEqual([
        undefined,
        '9,of orders_9,9',
      ]);
    });

    it('is dropped when the table of another topic has dropped it too', async () => {
      const [a, b] = [await startMirror(server, { topic: 'a' }), await startMirror(server, { topic: 'b' })];
      const [old, changed] = [table('orders', OLD), table('orders', NEW)];
      await a.apply([insert(old, 1, 'n', 1)]);
      await b.apply([insert(old, 2, 'n', 2)]);
      await a.reopen();
      await a.apply([ddl('ALTER TABLE orders DROP extra'), insert(changed, 3, 'new')]);
      await b.apply([insert(old, 4, 'old', 4)]);
      expect((await a.rows('shop.orders WHERE id > 2')).join(' ')).toBe('3,new, 4,old,4');
      await b.apply([ddl('ALTER TABLE orders DROP extra')]);
      await a.apply([insert(changed, 5, 'new')]);
      expect(await columns()).toBe('id,note');
    });

    it('is not followed without a key, since rows are then told apart by all their columns', async () => {
      const mirror = await startMirror(server, MERGING);
      await mirror.apply([0, 1].map((part) => insert(table(`orders_${part}`, OLD, null), 1, 'n', part)));
      expect(await mirror.offer([ddl('ALTER TABLE orders_0 DROP extra')])).toMatchObject(halt('merged'));
    });
  });

  describe('the cursor row', () => {
    const names = (count) => Array.from({ length: count }, (_, i) => `table_${i}`);
    const CURSORS = `${server.home}._dts_relay_cursors`;

    /** The target refuses a long row, so this also sees the notes that are stored only while a statement runs. */
    const limitRow = () => server.sql(`ALTER TABLE ${CURSORS} ADD CONSTRAINT is_short CHECK (LENGTH(document) < 700)`);

    it('does not grow with the tables that a replay rebuilds', async () => {
      const mirror = await startMirror(server);
      const rows = mirror.place(names(30).map((name) => insert(table(name, { id: 'int' }, null), 1)));
      const last = mirror.place([insert(table('last', { id: 'int' }), 1)]);
      await mirror.apply(last);
      await limitRow();
      await mirror.apply(rows);
      await mirror.reopen();
      // Without a key, this would halt if the mirror had forgotten that the table began empty in this replay.
      await mirror.apply([{ ...rows[29], after: [2] }]);
      expect((await mirror.rows('shop.table_29')).join()).toBe('1,2');
    });

    it('does not grow with the tables of a database that is dropped', async () => {
      const mirror = await startMirror(server);
      await mirror.apply(names(30).map((name) => ddl(`CREATE TABLE ${name} (id int)`, 'other')));
      await limitRow();
      await mirror.apply([ddl('DROP DATABASE other')]);
    });
  });
}
