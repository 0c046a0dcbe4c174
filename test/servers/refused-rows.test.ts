import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { insert, remove, startMirror, table, update } from '../sinks/mirror/harness.js';
import { tempFile } from '../support/cli.js';
import { startRig } from '../support/rig.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const [postgres, mariadb, mysql] = [usePostgres(), useMariaDb(), useMysql('8.4')];

/** Each looks like the end of a server's message. The last also holds the names of a real column and key. */
const PLANTED = [
  'planted',
  "x' for key 'planted'",
  "x' for column 'planted' at row 1",
  'for column `planted` at row 1',
  'x" constraint "planted"',
  "planted' for key 'PRIMARY' column 'id' `id`",
];
const T = table('t', { id: 'int', note: 'text', amount: 'int' });
const create = (rest) => `CREATE TABLE shop.t (id int PRIMARY KEY, ${rest})`;
const PLAIN = 'note varchar(60), amount int';

async function start(server, statements) {
  const mirror = await startMirror(server, { triggers: 'accept' });
  for (const sql of ['CREATE SCHEMA shop', ...statements]) await mirror.sql(sql);
  return mirror;
}

/** `changesOf` returns changes of which the last is refused. */
async function expectRefusals(mirror, changesOf, message, nextStep, code = 'SINK_REFUSED') {
  for (const [i, value] of PLANTED.entries()) {
    const changes = changesOf(value, 10 * (i + 1));
    const error = await mirror.offer(changes);
    expect(error).toMatchObject({
      code,
      message: expect.stringMatching(message),
      nextStep: expect.stringMatching(nextStep),
    });
    expect(error.done).toBe(changes.length - 1);
    expect(JSON.stringify(error).replace(/127.0.0.1:\d+/, '')).not.toMatch(/planted|41337/);
  }
}

const one = (amount) => (value, id) => [insert(T, id, value, amount)];
const FOREIGN_KEY = [
  'CREATE TABLE shop.p (id int PRIMARY KEY)',
  create(`${PLAIN}, CONSTRAINT to_parent FOREIGN KEY (amount) REFERENCES shop.p (id)`),
];
const P = table('p', { id: 'int' });

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
  ['MySQL', mysql],
])('a row that %s refuses', (_, server) => {
  const isPostgres = server === postgres;
  it.each([
    ['NULL', [create(`${PLAIN} NOT NULL`)], one(null), /may not be NULL \(target shop.t, column amount,/, /Allow NULL/],
    [
      'a unique value, in an insert',
      [create(`${PLAIN}, CONSTRAINT one_note UNIQUE (note)`)],
      (value, id) => [insert(T, id, value, 1), insert(T, id + 1, value, 1)],
      isPostgres ? /would repeat \(target shop.t, constraint one_note,/ : /would repeat \(target shop.t, column note,/,
      /unique index/,
    ],
    [
      'a unique value, in a partial update',
      [create(`${PLAIN}, CONSTRAINT one_note UNIQUE (note)`)],
      (value, id) => [insert(T, id, value, 1), insert(T, id + 1, null, 1), update(T, [id + 1], [id + 2, value])],
      /would repeat \(target shop.t, constraint one_note,/,
      /unique index/,
    ],
    [
      'a missing parent',
      FOREIGN_KEY,
      one(41337),
      /foreign key would be broken \(.*constraint to_parent,/,
      /parent row/,
    ],
    [
      'a parent that has children',
      FOREIGN_KEY,
      (value, id) => [insert(P, id), insert(T, id, value, id), remove(P, id)],
      /foreign key would be broken \(.*constraint to_parent,/,
      /still refer/,
    ],
    [
      'a check',
      [create(`${PLAIN}, CONSTRAINT is_small CHECK (amount < 9)`)],
      one(41337),
      /check would fail \(target shop.t, constraint is_small,/,
      /loosen that check/,
    ],
    ['a long value', [create('note varchar(3), amount int')], one(1), /shop.t.note is too long/, /./],
    [
      'a large number',
      [create('note varchar(60), amount smallint')],
      one(41337),
      /shop.t.amount is out of range/,
      /Widen/,
    ],
    [
      'a large number that the target computes',
      [create(`${PLAIN}, small smallint GENERATED ALWAYS AS (amount) STORED`)],
      one(41337),
      // PostgreSQL does not say which expression has failed.
      isPostgres ? /out of range \(target shop.t, SQLSTATE/ : /out of range \(target shop.t, column small,/,
      /wider range/,
    ],
    [
      'an unknown label',
      isPostgres
        ? ["CREATE TYPE shop.kind AS ENUM ('a')", create('note shop.kind, amount int')]
        : [create(`note enum('${'a'.repeat(60)}'), amount int`)],
      one(1),
      /does not suit its column \(target shop.t, column note,/,
      /a type that takes/,
    ],
    [
      'no partition',
      [`${create(PLAIN)} PARTITION BY RANGE (id)${isPostgres ? '' : ' (PARTITION low VALUES LESS THAN (0))'}`],
      one(1),
      /no partition takes the row \(target shop.t,/,
      /Add a partition/,
    ],
  ])('for %s is explained without its values', async (_name, statements, changesOf, message, nextStep) => {
    await expectRefusals(await start(server, statements), changesOf, message, nextStep);
  });

  const trigger = (body) =>
    isPostgres
      ? [
          `CREATE FUNCTION shop.f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; END $$`,
          'CREATE TRIGGER guard BEFORE INSERT ON shop.t FOR EACH ROW EXECUTE FUNCTION shop.f()',
        ]
      : [`CREATE TRIGGER shop.guard BEFORE INSERT ON shop.t FOR EACH ROW ${body}`];
  const RAISED = [/a trigger or function raised an error \(target shop.t, (error|SQLSTATE) \w+\)/, /trigger/];
  const signal = (state, errno) => `SIGNAL SQLSTATE '${state}' SET MESSAGE_TEXT = NEW.note, MYSQL_ERRNO = ${errno}`;
  it.each(
    isPostgres
      ? [
          ["RAISE '%', NEW.note", ...RAISED],
          ["RAISE '%', NEW.note USING ERRCODE = 'U0001'", ...RAISED],
          ["RAISE '%', NEW.note USING ERRCODE = '42501'", ...RAISED],
          ['RAISE unique_violation USING COLUMN = NEW.note, CONSTRAINT = NEW.note, TABLE = NEW.note', ...RAISED],
          ["RAISE '%', NEW.note USING ERRCODE = '40001'", /SQLSTATE 40001/, /./, 'SINK_UNAVAILABLE'],
          [
            "EXECUTE format('TABLE %I', NEW.note)",
            /trigger or function failed with SQLSTATE 42P01/,
            /./,
            'MIRROR_HALTED',
          ],
        ]
      : [
          [signal('45000', 1644), ...RAISED],
          [signal('45000', 5001), ...RAISED],
          [signal('45000', 1142), ...RAISED],
          [signal('23000', 1062), /would repeat/, /./],
          [signal('HY000', 5001), /error 5001/, /./, 'MIRROR_HALTED'],
        ],
  )('by a trigger with %s is explained without its values', async (body, message, nextStep, code = undefined) => {
    await expectRefusals(await start(server, [create(PLAIN), ...trigger(body)]), one(1), message, nextStep, code);
  });

  it('in the middle of a transaction names its source table and column, and spoils no other row', async () => {
    const mirror = await start(server, [
      ...(isPostgres ? ["CREATE TYPE shop.kind AS ENUM ('n')"] : []),
      `CREATE TABLE shop.orders (id int PRIMARY KEY, note ${isPostgres ? 'shop.kind' : "enum('n')"})`,
    ]);
    const { source, plan, drain } = await startRig('alibaba-avro');
    const path = tempFile('letters.jsonl', '');
    const deadLetters = { type: 'file', path };
    plan.sinks = [{ name: 'copy', type: server.type, tables: [], deadLetters, options: { url: server.url } }];
    const event = source.insertEvent(5);
    event.rows[2].after.note = 'x';
    source.write([source.event({ kind: 'begin' }), event, source.event({ kind: 'commit' })]);
    expect((await drain()).problems).toEqual([]);
    expect(JSON.parse(readFileSync(path, 'utf8')).reason.message).toMatch(
      /^The change is an insert into shop.orders. The database at \S+ refused it: a value does not suit its column \(target shop.orders, column note, (error 1265|SQLSTATE 22P02)\).$/,
    );
    expect((await mirror.rows('shop.orders', 'id')).flat()).toEqual(['1', '2', '4', '5']);
  });
});

it('PostgreSQL: a value that its type calls a syntax error is not quoted', async () => {
  const mirror = await start(postgres, [create('note tsquery, amount int')]);
  await expectRefusals(mirror, (value, id) => [insert(T, id, `${value} &`, 1)], /does not suit.*column note,/, /type/);
});

it.each([
  ['MariaDB', mariadb],
  ['MySQL', mysql],
])("%s: a value outside its column's charset is not quoted", async (_, server) => {
  const mirror = await start(server, [create('note varchar(60) CHARACTER SET latin1, amount int')]);
  await expectRefusals(mirror, (value, id) => [insert(T, id, `订${value}`, 1)], /charset.*column note,/, /charset/);
});
