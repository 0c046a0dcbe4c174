import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../../src/sandbox/events.js';
import { rowsAfter } from '../stream/source.js';
import { WORKLOADS } from '../stream/tables.js';
import type { Pass } from './contender.js';
import type { Mysql } from './mysql.js';
import type { Postgres } from './postgres.js';
import { Progress, steadyRates } from './progress.js';
import type { Topic } from './topic.js';

export type Server = Postgres | Mysql;

const WATCH_EVERY_MS = 10;
export const COLUMNS = {
  postgres: `id bigint PRIMARY KEY, order_no text, customer_id integer, status text, quantity integer, total numeric(12, 2),
    currency text, city text, address text, note text, placed_at timestamp, updated_at timestamptz`,
  mysql: `id bigint PRIMARY KEY, order_no varchar(32), customer_id int, status varchar(16), quantity int, total decimal(12, 2),
    currency char(3), city varchar(64), address varchar(255), note text, placed_at datetime(6), updated_at timestamp NULL`,
};
const EMPTY_SCHEMA = {
  postgres: 'DROP SCHEMA IF EXISTS shop, public CASCADE; CREATE SCHEMA shop; CREATE SCHEMA public',
  // The database stays, since a connection that has it as its default would lose that.
  mysql: `CREATE DATABASE IF NOT EXISTS shop;
    DROP TABLE IF EXISTS shop.orders, shop._dts_relay_cursors, shop._dts_relay_tables`,
};
const PLAIN_COLUMNS = 'id, order_no, customer_id, status, quantity, total, currency, city, address, note';

/** The columns of an order, spelt as in native output. */
export const AS_NATIVE = {
  postgres: `${PLAIN_COLUMNS}, to_char(placed_at, 'YYYY-MM-DD"T"HH24:MI:SS.US'), to_char(updated_at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"')`,
  mysql: `${PLAIN_COLUMNS}, DATE_FORMAT(placed_at, '%Y-%m-%dT%T.%f'), DATE_FORMAT(updated_at, '%Y-%m-%dT%TZ')`,
};

/** Many passes end with the same rows. */
let lastExpected: { readonly changes: number; readonly rows: readonly Row[] } | undefined;

export async function emptyMirror(server: Server): Promise<void> {
  await server.sql(`${EMPTY_SCHEMA[server.type]}; CREATE TABLE shop.orders (${COLUMNS[server.type]})`);
}

/**
 * Makes a pass into an empty table, checks every cell, and returns the changes a second. Progress is the highest id
 * that has been committed. A pass that reports what it delivered may have stopped at its time bound.
 */
export async function mirrorRate(server: Server, topic: Topic, makePass: () => Promise<Pass>): Promise<number> {
  await emptyMirror(server);
  const progress = new Progress(topic.changes);
  let isOver = false;
  const watch = async () => {
    for (; !isOver; await sleep(WATCH_EVERY_MS)) {
      const [[highest]] = await server.sql('SELECT coalesce(max(id), 0) FROM shop.orders');
      progress.note(topic.stream.source.insertedAt[Number(highest)]);
    }
  };
  const pass = makePass().finally(() => {
    isOver = true;
  });
  const [{ ended }] = await Promise.all([pass, watch()]);
  await requireRows(server, ended.delivered ?? topic.changes);
  return steadyRates(progress.samples).perSecond;
}

/** Checks every cell against the source's table after so many changes. */
export async function requireRows(server: Server, changes: number): Promise<void> {
  if (lastExpected?.changes !== changes) lastExpected = { changes, rows: rowsAfter(WORKLOADS.orders, changes) };
  requireSameRows(await server.sql(`SELECT ${AS_NATIVE[server.type]} FROM shop.orders ORDER BY id`), lastExpected.rows);
}

export function requireSameRows(actual: readonly string[][], expected: readonly Row[]): void {
  if (actual.length !== expected.length)
    throw new Error(`The mirror has ${actual.length} rows, not ${expected.length}.`);
  for (const [at, row] of expected.entries()) {
    const isSame = Object.values(row).every(
      (cell, column) => actual[at][column] === (cell === null ? null : `${cell}`),
    );
    if (!isSame) throw new Error(`The mirror has ${JSON.stringify(actual[at])}, not ${JSON.stringify(row)}.`);
  }
}
