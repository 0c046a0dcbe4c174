import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { startDynalite } from '../../src/cli/demo/dynalite.js';
import { startLoneBroker } from '../servers/kafka/lone-broker.js';
import { startMariaDb } from '../servers/mariadb/server.js';
import { startPostgres } from '../servers/postgres/server.js';
import { BinlogReader } from './binlog/reader.js';
import { Wire } from './wire.js';

const SOURCE_FLAGS = ['--log-bin=binlog', '--server-id=1', '--binlog-format=ROW', '--binlog-row-metadata=FULL'];

/** Starts everything on loopback. The handlers reach each server through its wire. `onStop` is given each one's end. */
export async function startServers(onStop) {
  const wires = {};
  const kept = async (starting) => {
    const server = await starting;
    onStop(() => (server.stop ?? server.close).call(server));
    return server;
  };
  const wire = async (name, port) => {
    wires[name] = await kept(Wire.to(port));
    return wires[name].port;
  };
  const starting = [
    startLoneBroker((port) => wire('kafka', port)),
    startMariaDb([...SOURCE_FLAGS, '--debug-no-sync']),
    // Neither mirror waits for its log, so a crash also takes back its last commits.
    startMariaDb(['--debug-no-sync', '--default-time-zone=-03:00']),
    startPostgres('chaos', ['synchronous_commit=off']),
    startDynalite(),
    startWebhook(),
    (async () => new BinlogReader())(),
  ].map(kept);
  // If one fails, the others must have started before they can be stopped.
  await Promise.allSettled(starting);
  const [kafka, source, mariadb, postgres, dynamo, webhook, binlog] = await Promise.all(starting);
  await wire('mariadb', mariadb.port);
  await wire('postgres', postgres.port);
  await wire('state', Number(new URL(dynamo.state.endpoint).port));
  await wire('webhook', webhook.port);
  return { kafka, source, mariadb, postgres, dynamo, webhook, binlog, wires };
}

async function startWebhook() {
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    for (const change of body?.changes ?? []) webhook.receive(change);
    response.writeHead(body ? 200 : 400).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = { port: server.address().port, receive: undefined, stop: () => server.close().closeAllConnections() };
  return webhook;
}

/** Lends `work` a function that runs SQL, and answers with rows as lists of text. */
export async function withSql(server, work) {
  if (typeof server.url === 'string') {
    const client = new pg.Client({ connectionString: server.url, types: { getTypeParser: () => String } });
    // A server that restarts ends the connection between two queries, and the next one fails.
    client.on('error', () => {});
    await client.connect();
    return work(async (text) => (await client.query({ text, rowMode: 'array' })).rows).finally(() => client.end());
  }
  const options = { uri: server.url(), charset: 'utf8mb4', rowsAsArray: true };
  // As bytes, because the driver's own decoder drops a leading U+FEFF.
  const connection = await mysql.createConnection({
    ...options,
    typeCast: (field) => field.buffer()?.toString() ?? null,
  });
  connection.on('error', () => {});
  return work(async (text) => (await connection.query(text))[0]).finally(() => connection.destroy());
}
