// Writes what this release stores into a new folder: npx tsx test/stored/write-samples.ts format-2
// A folder that a release has shipped with never changes. It stands for users' data.

import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { CaptureWriter } from '../../src/cli/capture.js';
import { startDynalite } from '../../src/cli/demo/dynalite.js';
import { startPglite } from '../../src/cli/demo/pglite.js';
import { planOf } from '../../src/config/load.js';
import { systemClock } from '../../src/core/clock.js';
import { changeJob, requestLoads } from '../../src/relay/backfill/jobs.js';
import { readPartitions, requestMove, setPaused } from '../../src/relay/operations/operator.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { openStore } from '../../src/state/stores.js';
import { envelope } from '../sources/tencent-bytes.js';
import { ORDERS, Source, T0 } from '../support/source.js';
import { callAt, hookSettings, mirrorSettings, REFUSED_ID, SAMPLES } from './world.js';

const folder = join(SAMPLES, process.argv[2]);
mkdirSync(folder);
const scratch = mkdtempSync(join(tmpdir(), 'dts-relay-'));
const plan = (value) => planOf({ value, error: (_path, message) => new Error(message) }, scratch);
const save = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 1)}\n`);

function saveCapture({ format, subscription }) {
  const writer = new CaptureWriter(join(folder, `${format}.capture.jsonl`));
  writer.write(0, subscription.records(0));
  writer.close();
}

/** Leaves one sink in each standing that a partition's document can hold. */
async function runHooks(state, url) {
  const source = new Source('tencent-protobuf', { fragmentBytes: 150 });
  const sandbox = await startSandbox(source.subscription);
  const letters = join(scratch, `${state.type}.jsonl`);
  const relay = await plan(hookSettings({ brokers: sandbox.address, state, url, letters }));
  const home = {
    name: 'shop',
    topic: 'changes',
    store: await openStore(relay.state),
    clock: { ...systemClock, now: () => T0 * 1000 },
  };
  const write = (count, shard) => {
    source.time++;
    source.insert(count, { shard });
  };

  write(2, 'a');
  write(1, 'b');
  source.subscription.append(0, [
    { timestamp: source.time * 1000, headers: {}, value: envelope({ data: Buffer.from('damaged') }) },
  ]);
  await callAt(10, relay);
  const { offset } = (await readPartitions(home)).get(0).sinks.live.position.cursor;
  await requestMove(home, 0, ['live', 'paused', 'sought', 'loading'], { skip: 'message', offset, index: 0 });
  await callAt(20, relay);
  await setPaused(home, ['paused'], true);
  write(2, 'a');

  // Row 6 has begun in shard b when row 7 is complete in shard a.
  const [head, ...rest] = source.encode([source.insertEvent(1, { note: 'n'.repeat(200) })], { shard: 'b' });
  source.subscription.append(0, [head]);
  write(1, 'a');
  await callAt(400, relay);
  await requestLoads(home, 'loading', [{ database: 'shop', name: 'products', estimate: 5 }], 'load');
  await callAt(410, { ...relay, limits: { changes: '2' } });
  await changeJob(home, 'loading', (job) => ({ ...job, isPaused: true }));
  await requestMove(home, 0, ['sought'], { seek: { at: 'offsets', offsets: { 0: offset + 1 } } });

  source.subscription.append(0, rest);
  write(1, 'a');
  await Promise.all([home.store.close(), sandbox.close()]);
  return { source, letters };
}

async function runMirror({ url }) {
  const source = new Source('alibaba-avro');
  const sandbox = await startSandbox(source.subscription);
  const table = { ...ORDERS, columns: [...ORDERS.columns, { name: 'rank', declared: 'int' }] };
  const write = (body) => {
    source.time++;
    source.write([source.event(body)]);
  };
  const change = (op, before, after) => write({ kind: 'rows', op, table, rows: [{ before, after }] });

  source.insert(3);
  write({ kind: 'ddl', database: 'shop', sql: 'ALTER TABLE orders ADD `rank` INT DEFAULT 7' });
  change('update', { id: 1, note: 'n', rank: 7 }, { id: 9, note: 'moved', rank: 7 });
  await callAt(10, await plan(mirrorSettings({ brokers: sandbox.address, url })));
  change('delete', { id: 2, note: 'n', rank: 7 }, null);
  change('insert', null, { id: 4, note: 'new', rank: 1 });
  write({ kind: 'ddl', database: 'shop', sql: 'ALTER TABLE orders RENAME COLUMN note TO remark' });
  await sandbox.close();
  return source;
}

/** Statements that make the tables again, with their rows. */
async function dump({ sql }) {
  const statements = ['CREATE SCHEMA shop'];
  for (const table of ['_dts_relay_state', '_dts_relay_cursors', '_dts_relay_tables', 'shop.orders']) {
    const [[columns]] =
      await sql(`SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)) || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END, ', ' ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = '${table}'::regclass AND attnum > 0 AND NOT attisdropped`);
    statements.push(`CREATE TABLE ${table} (${columns}, PRIMARY KEY (id))`);
    for (const row of await sql(`SELECT * FROM ${table} ORDER BY id`)) {
      statements.push(
        `INSERT INTO ${table} VALUES (${row.map((cell) => (cell === null ? 'NULL' : `'${cell.replaceAll("'", "''")}'`)).join(', ')})`,
      );
    }
  }
  return statements.map((statement) => `${statement};\n`).join('');
}

const receiver = createServer(async (request, response) => {
  const { changes = [] } = JSON.parse(await text(request));
  response.writeHead(request.url === '/live' && changes.some(({ after }) => after.id === REFUSED_ID) ? 422 : 200).end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${receiver.address().port}`;

const { source, letters } = await runHooks({ type: 'file', path: join(folder, 'state.json') }, url);
saveCapture(source);
copyFileSync(letters, join(folder, 'dead-letters.jsonl'));

const dynamo = await startDynalite();
await runHooks(dynamo.state, url);
const client = new DynamoDBClient({ region: dynamo.state.region, endpoint: dynamo.state.endpoint });
save('dynamodb-items.json', (await client.send(new ScanCommand({ TableName: dynamo.state.table }))).Items);
client.destroy();
dynamo.close();

const postgres = await startPglite();
saveCapture(await runMirror(postgres));
writeFileSync(join(folder, 'postgres.sql'), await dump(postgres));
await postgres.close();
receiver.close();
rmSync(scratch, { recursive: true });
