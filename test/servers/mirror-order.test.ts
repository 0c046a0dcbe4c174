import { describe, expect, it } from 'vitest';
import { deletes, inserts, startLogged, updates } from '../sinks/mirror/logged.js';
import { sourceTable } from '../sinks/mirror/operator.js';
import { useCapture } from '../support/commands.js';
import { useMariaDb, usePostgres } from './databases.js';

const capture = useCapture();
const halt = (text) => ({ code: 'MIRROR_HALTED', message: expect.stringContaining(text) });
const CARTS = sourceTable('carts');
const ITEMS = sourceTable('items', { id: 'int', cart: 'int' });
const row = (id, note = 'n') => ({ id, note });
const range = (count) => Array.from({ length: count }, (_, i) => i + 1);

describe.each([
  ['PostgreSQL', usePostgres()],
  ['MariaDB', useMariaDb()],
])('a mirror of eight partitions in %s', (_, server) => {
  const start = (division, sink, top) => startLogged(server, capture, sink, { partitions: 8, division, ...top });
  const tables = async () =>
    (
      await server.sql(`SELECT table_name FROM information_schema.tables WHERE table_schema = 'shop' ORDER BY 1`)
    ).join();
  const partitionOf = (relay, body) => relay.binlog.divide([body]).findIndex((share) => share.length > 0);

  async function makeTarget(action = '') {
    await server.sql('CREATE SCHEMA shop');
    await server.sql('CREATE TABLE shop.carts (id int PRIMARY KEY, note text)');
    await server.sql(
      `CREATE TABLE shop.items (id int PRIMARY KEY, cart int, FOREIGN KEY (cart) REFERENCES shop.carts (id) ${action})`,
    );
  }

  describe.each(['table', 'key'])('that are divided by %s', (rows) => {
    it("lands every row, though the target has the source's foreign key", async () => {
      const relay = await start({ rows }, {}, { limits: { changes: 150 } });
      await makeTarget();
      for (const id of range(200))
        for (const body of [inserts(CARTS, row(id)), inserts(ITEMS, { id, cart: id })]) relay.commit(body);
      expect([await relay.drain(), await relay.rows('shop.items', 'COUNT(*)')]).toEqual([undefined, '200']);
    });

    it.each(['target', 'mirror'])('keeps the item of a cart that is made again, when the %s cascades', async (who) => {
      const relay = await start({ rows }, { cascades: 'follow' });
      if (who === 'target') await makeTarget('ON DELETE CASCADE');
      relay.ddl(
        'CREATE TABLE carts (id int PRIMARY KEY, note text)',
        'CREATE TABLE items (id int PRIMARY KEY, cart int, FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE)',
      );
      for (const id of range(8)) {
        relay.commit(inserts(CARTS, row(id)), inserts(ITEMS, { id, cart: id }));
        relay.commit(deletes(CARTS, row(id)));
        relay.commit(inserts(CARTS, row(id)), inserts(ITEMS, { id: 10 + id, cart: id }));
      }
      expect([await relay.drain(), await relay.states()]).toEqual([undefined, []]);
      expect(await relay.rows('shop.items', 'id')).toBe('11 12 13 14 15 16 17 18');
    });
  });

  describe('whose key changes in one statement could have two orders', () => {
    const moves = (...pairs) => ({
      ...inserts(CARTS),
      op: 'update',
      rows: pairs.map(([before, after]) => ({ before, after })),
    });
    const twice = (middle, last) => moves([row(1), middle], [middle, last]);
    const shift = (last) => moves([row(2), last], [row(1), row(2)]);
    async function play(first, statement) {
      const relay = await start({ rows: 'key' });
      expect(new Set(statement.rows.map((one) => partitionOf(relay, { ...statement, rows: [one] }))).size).toBe(2);
      relay.commit(inserts(CARTS, ...first));
      relay.commit(statement);
      return (await relay.drain()) ?? relay.rows('shop.carts');
    }

    it.each([
      ['one row that is replaced twice', [row(1)], twice(row(2, 'a'), row(3, 'b')), '3,b'],
      ['one row that is replaced twice with its own values', [row(1)], twice(row(2), row(7)), '7,n'],
      ['two equal rows that are shifted', [row(1), row(2)], shift(row(3)), '2,n 3,n'],
    ])('follows %s', async (_name, first, statement, expected) => {
      expect(await play(first, statement)).toBe(expected);
    });

    it.each([
      ['one row that moves as two shifted ones would', [row(1)], twice(row(2), row(3))],
      ['two equal rows that move as one would', [row(1), row(2)], shift(row(7))],
    ])('halts at %s', async (_name, first, statement) => {
      expect(await play(first, statement)).toMatchObject(halt('in an order that the partitions do not tell'));
    });
  });

  describe.each(['first', 'all'])('whose DDL goes to %s partitions', (ddl) => {
    const WIDE = sourceTable('carts', { id: 'int', note: 'varchar(9)', extra: 'int' });
    const wide = (id) => ({ id, note: '7', extra: id });
    const shaped = (columns, name = 'carts') => sourceTable(name, { id: 'int', ...columns });

    it.each([
      ['ALTER TABLE carts DROP extra', shaped({ note: 'varchar(9)' }), row(9), '1,7 2,7 3,7 9,n'],
      [
        'ALTER TABLE carts RENAME COLUMN extra TO more',
        shaped({ note: 'varchar(9)', more: 'int' }),
        { ...row(9), more: 0 },
        '1,7,1 2,7,2 3,7,3 9,n,0',
      ],
      [
        'ALTER TABLE carts MODIFY note int',
        shaped({ note: 'int', extra: 'int' }),
        { id: 9, note: 8, extra: 0 },
        '1,7,1 2,7,2 3,7,3 9,8,0',
      ],
      ['TRUNCATE carts', WIDE, wide(9), '9,7,9'],
      ['RENAME TABLE carts TO baskets', { ...WIDE, name: 'baskets' }, wide(9), '1,7,1 2,7,2 3,7,3 9,7,9'],
      ['RENAME TABLE unsubscribed TO other', WIDE, wide(9), '1,7,1 2,7,2 3,7,3 9,7,9'],
    ])("follows %s, in the call that has the table's first rows", async (sql, after, next, expected) => {
      const relay = await start({ rows: 'key', ddl });
      relay.ddl('CREATE TABLE carts (id int PRIMARY KEY, note varchar(9), extra int)');
      relay.commit(inserts(WIDE, ...range(3).map(wide)));
      relay.ddl(sql);
      relay.commit(inserts(after, next));
      expect([await relay.drain(), await relay.states(), await tables()]).toEqual([undefined, [], after.name]);
      expect(await relay.rows(`shop.${after.name}`)).toBe(expected);
    });

    it('drops a table whose first rows are in other partitions', async () => {
      const relay = await start({ rows: 'key', ddl });
      relay.commit(inserts(CARTS, ...range(8).map((id) => row(id))));
      relay.ddl('DROP TABLE carts');
      expect([await relay.drain(), await tables()]).toEqual([undefined, '']);
    });
  });

  it.each([1, 2, 5])(
    'keeps a transaction whole if a checkpoint after row %i precedes a copy of its BEGIN',
    async (at) => {
      const relay = await start({ rows: 'key', boundaries: 'rows' }, {}, { limits: { changes: 1 } });
      for (const first of [0, 10, 20]) {
        const events = relay.logged(...range(6).map((id) => inserts(CARTS, row(first + id))));
        const { time, position } = events[at];
        relay.binlog.send(events.toSpliced(at + 1, 0, { kind: 'checkpoint', time, position }));
      }
      const counts = new Set();
      expect(await relay.drain(async () => counts.add(await relay.rows('shop.carts', 'COUNT(*)')))).toBeUndefined();
      expect([...counts]).toEqual(['6', '12', '18']);
    },
  );

  /** Moves each of eight rows up through the keys, and gives its old key to a new row. */
  function changeKeys(relay) {
    relay.commit(inserts(CARTS, ...range(8).map((id) => row(id, 'old'))));
    for (const id of range(8)) {
      relay.commit(updates(CARTS, row(id, 'old'), row(10 + id, 'moved')));
      relay.commit(inserts(CARTS, row(id, 'new')));
    }
    return [...range(8).map((id) => `${id},new`), ...range(8).map((id) => `${10 + id},moved`)].join(' ');
  }

  it('follows key changes in a table that is spread by key', async () => {
    const relay = await start({ rows: 'key' }, {}, { limits: { changes: 5 } });
    const expected = changeKeys(relay);
    expect([await relay.drain(), await relay.rows('shop.carts')]).toEqual([undefined, expected]);
  });

  it('halts at them with order: partition, and names the setting', async () => {
    const relay = await start({ rows: 'key' }, { order: 'partition' });
    changeKeys(relay);
    expect(await relay.drain()).toMatchObject(halt('order: source'));
  });

  it('converges when all partitions are sought back over key changes', async () => {
    const relay = await start({ rows: 'key' });
    const expected = changeKeys(relay);
    await relay.drain();
    await relay.seek('earliest');
    expect([await relay.drain(), await relay.rows('shop.carts')]).toEqual([undefined, expected]);
  });

  it('applies each row once while order is edited back and forth, and then follows DDL again', async () => {
    const relay = await start({}, {}, { limits: { changes: 7 } });
    const logs = ['a', 'b', 'c'].map((name) => sourceTable(name, undefined, []));
    for (const id of range(20)) relay.commit(...logs.map((log) => inserts(log, row(id))));
    relay.binlog.send([relay.binlog.checkpoint()]);
    for (const order of ['partition', 'source', 'partition', 'source']) {
      relay.edit({ order });
      expect(await relay.call()).toBeUndefined();
    }
    relay.ddl('TRUNCATE c');
    expect([await relay.drain(), await relay.states()]).toEqual([undefined, []]);
    const counts = [];
    for (const { name } of logs) counts.push(await relay.rows(`shop.${name}`, 'COUNT(*)'));
    expect(counts).toEqual(['20', '20', '0']);
  });

  it('halts at a change that comes after later ones, and after a skip applies it to an accepted table', async () => {
    const relay = await start({});
    relay.commit(inserts(CARTS, row(1)), inserts(ITEMS, { id: 1, cart: 1 }));
    await relay.drain();
    const slow = partitionOf(relay, inserts(CARTS, row(2)));
    const early = relay.logged(inserts(CARTS, row(2)));
    relay.binlog.send([...early, ...relay.logged(inserts(ITEMS, { id: 2, cart: 1 }))], (one) => one !== slow);
    relay.binlog.send([relay.binlog.checkpoint()], (one) => one !== slow);
    await relay.call();
    relay.wait(40);
    expect([await relay.call(), await relay.rows('shop.items', 'id')]).toEqual([undefined, '1 2']);

    relay.binlog.send(early, (one) => one === slow);
    expect([await relay.drain(), await relay.states()]).toMatchObject([halt('after later'), ['shop.carts: stale']]);
    await relay.skip();
    expect([await relay.drain(), await relay.states()]).toEqual([undefined, ['shop.carts: accepted']]);
    expect(await relay.rows('shop.carts', 'id')).toBe('1 2');
  });
});
