// An earlier release read each partition by itself, and was stopped with each at another place: inside transactions,
// and on either side of DDL. upgrade/write-samples.ts kept what it stored.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readCapture } from '../../src/cli/capture.js';
import { skip } from '../../src/cli/skip.js';
import { loadPlan } from '../../src/config/load.js';
import { runOnce } from '../../src/runtime/call.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { Subscription } from '../../src/sandbox/subscription.js';
import { configFile, tempFile } from '../support/cli.js';
import { useCapture } from '../support/commands.js';
import { startReceiver } from '../support/receiver.js';
import { statuses } from '../support/rig.js';
import { useMariaDb, usePostgres } from './databases.js';
import { addDelivered, briefOf, SAMPLES, settingsOf, surroundingsAt } from './upgrade/relay.js';
import { PARTITIONS, Stream } from './upgrade/stream.js';

const MOST_CALLS = 30;
const MIRRORS = ['postgres', 'mysql'];
const COLUMNS = { balances: ['id', 'balance', 'grade'], orders: ['id', 'amount'], clicks: ['page'] };
const STOPS = readdirSync(SAMPLES).flatMap((log) =>
  readdirSync(join(SAMPLES, log))
    .filter((name) => !name.includes('.'))
    .map((stop) => `${log}/${stop}`),
);

const capture = useCapture();
const postgres = usePostgres();
const mariadb = useMariaDb();
const stream = new Stream();
const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();

async function reopen(stop, limit) {
  const sample = (name) => readFileSync(join(SAMPLES, stop, name), 'utf8');
  await Promise.all([postgres.reset(), mariadb.reset()]);
  await postgres.sql(sample('postgres.sql'));
  const connection = await mysql.createConnection({ uri: mariadb.url, multipleStatements: true });
  await connection.query("SET sql_mode = ''");
  await connection.query(sample('mysql.sql'));
  connection.destroy();

  const subscription = new Subscription({ format: 'tencent-protobuf', partitions: PARTITIONS, cluster: 'first' });
  for await (const record of readCapture(join(SAMPLES, stop, '../capture.jsonl')))
    subscription.load(record.partition, [record]);
  const [sandbox, receiver] = await Promise.all([startSandbox(subscription), startReceiver()]);
  onTestFinished(() => sandbox.close());
  const settings = settingsOf({
    brokers: sandbox.address,
    statePath: tempFile('state.json', sample('state.json')),
    postgresUrl: postgres.url,
    mysqlUrl: mariadb.url,
    webhookUrl: receiver.url,
    limit,
  });
  const [file, earlier] = [configFile(settings), JSON.parse(sample('delivered.json'))];
  const plan = await loadPlan(file);
  return { file, plan, limit, receiver, earlier, counts: { ...earlier.counts }, clock: { seconds: 40 } };
}

async function historyOf(server) {
  const rows = await server.sql('SELECT op, statement, source_table, row_before, row_after FROM shop.history');
  return rows.map(([op, sql, table, before, after]) =>
    briefOf({ op, sql, table, before: JSON.parse(before), after: JSON.parse(after) }),
  );
}

/** A database may store the members of JSON in another order. */
const withSortedCells = (change) =>
  change.map((part) => (part?.constructor === Object ? Object.entries(part).sort() : part));

/** Calls until no sink has more to do. Adds to `counts`, and returns the problems of the last call. */
async function callToEnd({ plan, limit, counts, clock }) {
  for (let call = 1; ; call++) {
    expect(call).toBeLessThanOrEqual(limit ? MOST_CALLS : 1);
    const report = await runOnce(plan, surroundingsAt(++clock.seconds));
    addDelivered(counts, report);
    if (statuses(report).every((status) => status === 'caught-up' || status === 'halted')) return report.problems;
    expect(report.problems.filter(({ code }) => code !== 'MIRROR_HALTED')).toEqual([]);
  }
}

/** `givenUp` is how many changes the two mirrors were told to skip. */
async function expectEnd({ plan, counts, receiver, earlier }, rows, givenUp = 0) {
  for (const server of [postgres, mariadb]) {
    for (const [table, columns] of Object.entries(COLUMNS)) {
      const wanted = rows[table].map((row) => columns.map((column) => String(row[column])));
      expect(sorted(await server.sql(`SELECT ${columns} FROM shop.${table}`)), table).toEqual(sorted(wanted));
    }
    expect(sorted((await historyOf(server)).map(withSortedCells))).toEqual(sorted(stream.changes.map(withSortedCells)));
  }
  expect(sorted([...earlier.webhook, ...receiver.changes.map(briefOf)])).toEqual(sorted(stream.changes));
  // A history absorbs a repeat, and so does a table with a key, but the report counts it.
  const countOf = (name) => stream.changes.length - (MIRRORS.includes(name) ? givenUp : 0);
  expect(counts).toEqual(Object.fromEntries(plan.sinks.map(({ name }) => [name, countOf(name)])));
}

describe.each([
  ['in one call', undefined],
  ['in calls of a few changes', 15],
])('an upgraded relay, %s,', (_, limit) => {
  const isPastTruncate = (stop) => stop.endsWith('new-rows-before-truncate');

  it.each(STOPS.filter((stop) => !isPastTruncate(stop)))(
    'goes on from %s, with nothing lost or applied twice',
    async (stop) => {
      const relay = await reopen(stop, limit);
      expect(await callToEnd(relay)).toEqual([]);
      await expectEnd(relay, stream.rows);
    },
  );

  // Nothing tells the rows that came after the TRUNCATE from the others. The earlier release halts at it too.
  it.each(STOPS.filter(isPastTruncate))(
    'halts in %s, and keeps the rows that came after the TRUNCATE',
    async (stop) => {
      const relay = await reopen(stop, limit);
      expect((await callToEnd(relay)).map(({ message }) => message)).toEqual(
        MIRRORS.map((name) =>
          expect.stringMatching(`^Sink "${name}" .* shop.orders is unproven: the source truncated it`),
        ),
      );
      expect(await capture(() => skip(relay.file, { yes: true }))).toMatchObject({ result: 0 });
      expect(await callToEnd(relay)).toEqual([]);
      await expectEnd(relay, { ...stream.rows, orders: [...stream.truncatedOrders, ...stream.rows.orders] }, 1);
    },
  );
});
