// Stops an earlier release in the middle of a stream of four partitions, and keeps all that it stored:
//   npx tsx test/servers/upgrade/write-samples.ts NAME CHECKOUT
// CHECKOUT is a compiled copy of that release. A folder of samples never changes. It stands for users' data.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { CaptureWriter } from '../../../src/cli/capture.js';
import { Producer } from '../../../src/sandbox/producer.js';
import { startSandbox } from '../../../src/sandbox/server.js';
import { Subscription } from '../../../src/sandbox/subscription.js';
import { withSql } from '../../chaos/servers.js';
import { startMariaDb } from '../mariadb/server.js';
import { startPostgres } from '../postgres/server.js';
import { addDelivered, briefOf, SAMPLES, settingsOf, surroundingsAt } from './relay.js';
import { PARTITIONS, Stream } from './stream.js';

const stream = new Stream();
const [EARLY, BEFORE_COLUMN] = [stream.earlyTransactions, 3];
/** `seen` is how many transactions each partition had when the release read it. DDL is in partition 0. */
const STOPS = {
  'before-column': { limit: 25, seen: [BEFORE_COLUMN + 1, BEFORE_COLUMN, BEFORE_COLUMN + 2, BEFORE_COLUMN + 1] },
  'column-before-old-rows': { limit: 22, seen: [EARLY, BEFORE_COLUMN, BEFORE_COLUMN, BEFORE_COLUMN] },
  'new-rows-before-column': { limit: 70, seen: [BEFORE_COLUMN, EARLY, EARLY, EARLY] },
  'after-column': { limit: 71, seen: [EARLY, EARLY, EARLY, EARLY] },
  'new-rows-before-truncate': { limit: 100, seen: [EARLY, EARLY + 3, EARLY + 3, EARLY + 3] },
};

const [name, checkout] = process.argv.slice(2);
const { runOnce } = await import(resolve(checkout, 'dist/src/runtime/call.js'));
const { loadPlan } = await import(resolve(checkout, 'dist/src/config/load.js'));
const scratch = mkdtempSync(join(tmpdir(), 'dts-relay-'));
const [postgres, mariadb] = await Promise.all([startPostgres('samples'), startMariaDb()]);
const received = [];
const receiver = createServer(async (request, response) => {
  received.push(...(await json(request)).changes.map(briefOf));
  response.end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');

const newSubscription = () =>
  new Subscription({ format: 'tencent-protobuf', partitions: PARTITIONS, cluster: 'first' });

/** Returns the log, and the end of each partition after each transaction. */
function writeLog(rows, path) {
  const log = newSubscription();
  const producer = new Producer(log, { rows });
  const ends = stream.transactions.map((events) => {
    producer.write(events);
    return log.partitions().map((partition) => log.range(partition).end);
  });
  const writer = new CaptureWriter(path);
  for (const partition of log.partitions()) writer.write(partition, log.records(partition));
  writer.close();
  return { log, ends };
}

function dump(program, ...args) {
  const text = execFileSync(program, args, { encoding: 'utf8' });
  return text.replace(/^(?:--|SET |SELECT pg_catalog|\\|\/\*).*\n/gm, '').replace(/\n+/g, '\n');
}

async function writeSample(folder, { log, ends }, { limit, seen }) {
  mkdirSync(folder);
  await withSql(postgres, (sql) => sql('DROP SCHEMA IF EXISTS shop, public CASCADE; CREATE SCHEMA public'));
  await mariadb.query('DROP DATABASE IF EXISTS shop; DROP DATABASE IF EXISTS home; CREATE DATABASE home');
  const subscription = newSubscription();
  for (const [partition, count] of seen.entries())
    subscription.load(partition, log.records(partition).slice(0, ends[count - 1][partition]));
  const sandbox = await startSandbox(subscription);
  const file = join(scratch, 'relay.yaml');
  const settings = settingsOf({
    brokers: sandbox.address,
    statePath: join(folder, 'state.json'),
    postgresUrl: postgres.url,
    mysqlUrl: mariadb.url('home'),
    webhookUrl: `http://127.0.0.1:${receiver.address().port}/hook`,
    limit,
  });
  writeFileSync(file, stringify(settings));
  const report = await runOnce(await loadPlan(file), surroundingsAt(30));
  await sandbox.close();
  console.log(folder);
  for (const { sinks } of report.partitions)
    console.log(...sinks.map(({ status, delivered }) => `${status}:${delivered}`));

  const delivered = { counts: addDelivered({}, report), webhook: received.splice(0) };
  writeFileSync(join(folder, 'delivered.json'), `${JSON.stringify(delivered)}\n`);
  writeFileSync(join(folder, 'postgres.sql'), dump('pg_dump', '--inserts', '--no-owner', '--no-acl', postgres.url));
  const login = ['--no-defaults', '-h127.0.0.1', `-P${mariadb.port}`, '-uroot'];
  writeFileSync(join(folder, 'mysql.sql'), dump('mariadb-dump', ...login, '--compact', '--databases', 'home', 'shop'));
}

try {
  for (const rows of ['table', 'key']) {
    const folder = join(SAMPLES, `${name}-by-${rows}`);
    mkdirSync(folder, { recursive: true });
    const written = writeLog(rows, join(folder, 'capture.jsonl'));
    for (const [stop, where] of Object.entries(STOPS)) await writeSample(join(folder, stop), written, where);
  }
} finally {
  receiver.close();
  await Promise.all([postgres.stop(), mariadb.stop()]);
  rmSync(scratch, { recursive: true });
}
