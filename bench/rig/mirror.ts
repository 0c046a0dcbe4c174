import { setTimeout as sleep } from 'node:timers/promises';
import { rowsAfter } from '../stream/source.js';
import { WORKLOADS } from '../stream/tables.js';
import type { Pass } from './contender.js';
import type { Postgres } from './postgres.js';
import { Progress, steadyRates } from './progress.js';
import type { Topic } from './topic.js';

const WATCH_EVERY_MS = 10;
const EMPTY_TABLE = `
  DROP SCHEMA IF EXISTS shop, public CASCADE; CREATE SCHEMA shop; CREATE SCHEMA public;
  CREATE TABLE shop.orders (
    id bigint PRIMARY KEY, order_no text, customer_id integer, status text, quantity integer, total numeric(12, 2),
    currency text, city text, address text, note text, placed_at timestamp, updated_at timestamptz
  )`;
const AS_NATIVE = `
  SELECT id, order_no, customer_id, status, quantity, total, currency, city, address, note,
    to_char(placed_at, 'YYYY-MM-DD"T"HH24:MI:SS.US'), to_char(updated_at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
  FROM shop.orders ORDER BY id`;

export async function emptyMirror(postgres: Postgres): Promise<void> {
  await postgres.sql(EMPTY_TABLE);
}

/**
 * Makes a pass into an empty table, checks every cell, and returns the changes a second. Progress is the highest id
 * that has been committed. A pass that reports what it delivered may have stopped at its time bound.
 */
export async function mirrorRate(postgres: Postgres, topic: Topic, makePass: () => Promise<Pass>): Promise<number> {
  await emptyMirror(postgres);
  const progress = new Progress(topic.changes);
  let isOver = false;
  const watch = async () => {
    for (; !isOver; await sleep(WATCH_EVERY_MS)) {
      const [[highest]] = await postgres.sql('SELECT coalesce(max(id), 0) FROM shop.orders');
      progress.note(topic.stream.source.insertedAt[Number(highest)]);
    }
  };
  const pass = makePass().finally(() => {
    isOver = true;
  });
  const [{ ended }] = await Promise.all([pass, watch()]);
  await requireRows(postgres, ended.delivered ?? topic.changes);
  return steadyRates(progress.samples).perSecond;
}

/** Checks every cell against the source's table after so many changes. */
export async function requireRows(postgres: Postgres, changes: number): Promise<void> {
  const actual = await postgres.sql(AS_NATIVE);
  const expected = rowsAfter(WORKLOADS.orders, changes);
  if (actual.length !== expected.length)
    throw new Error(`The mirror has ${actual.length} rows, not ${expected.length}.`);
  for (const [at, row] of expected.entries()) {
    const isSame = Object.values(row).every(
      (cell, column) => actual[at][column] === (cell === null ? null : `${cell}`),
    );
    if (!isSame) throw new Error(`The mirror has ${JSON.stringify(actual[at])}, not ${JSON.stringify(row)}.`);
  }
}
