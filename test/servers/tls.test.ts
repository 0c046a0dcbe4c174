import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openMysql } from '../../src/database/mysql.js';
import { openPostgres } from '../../src/database/postgres.js';
import { parseDatabaseUrl } from '../../src/database/url.js';
import { cli, configFile, jsonLines, ROOT, startNode, tempFolder } from '../support/cli.js';
import { startRig } from '../support/rig.js';
import { useCertificates } from './certificates.js';
import { useMariaDb, useMysql, usePostgres } from './databases.js';

const certificates = useCertificates();
const authority = certificates.authority('Ours');
const stranger = certificates.authority('Theirs');
const forAddresses = certificates.issue(authority, 'IP:127.0.0.1,IP:::1');
const forName = certificates.issue(authority, 'DNS:localhost');
const PEM = readFileSync(authority.cert, 'utf8');
const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === '::1'));
const signal = new AbortController().signal;

const mysqlFlags = ({ cert, key }) => [`--ssl-cert=${cert}`, `--ssl-key=${key}`];
const USES = {
  PostgreSQL: ({ cert, key }) => usePostgres(['ssl=on', `ssl_cert_file=${cert}`, `ssl_key_file=${key}`]),
  'MySQL 8.0': (certificate) => useMysql('8.0', mysqlFlags(certificate)),
  'MySQL 8.4': (certificate) => useMysql('8.4', mysqlFlags(certificate)),
  MariaDB: (certificate) => useMariaDb(mysqlFlags(certificate)),
};

function open({ type }, url) {
  const database = (type === 'mysql' ? openMysql : openPostgres)(parseDatabaseUrl(type, url, 'url'));
  onTestFinished(() => database.close());
  return database;
}

/** Asks the server itself. */
async function isEncrypted(server, url) {
  const sql =
    server.type === 'mysql'
      ? "SHOW SESSION STATUS LIKE 'Ssl_version'"
      : 'SELECT version AS "Value" FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
  const { rows } = await open(server, url).use(signal, (session) => session.query(sql));
  return /^TLS/.test(rows[0].Value);
}

async function expectRefusal(server, url, words) {
  await expect(isEncrypted(server, url)).rejects.toMatchObject({
    kind: 'access',
    message: expect.stringContaining(words),
  });
}

/** The server's URL by way of another loopback address. `join` is given both ends of each connection. */
async function urlThrough(host, { url }, join = (client, server) => client.pipe(server).pipe(client)) {
  const moved = new URL(url);
  const port = Number(moved.port);
  const relay = createServer((client) => {
    const ends = [client, connect(port, '127.0.0.1')];
    for (const end of ends) end.on('error', () => {}).on('close', () => ends.map((each) => each.destroy()));
    join(...ends);
  });
  await once(relay.listen(0, host), 'listening');
  onTestFinished(() => void relay.close());
  moved.host = `${host.includes(':') ? `[${host}]` : host}:${relay.address().port}`;
  return moved.href;
}

describe.each(Object.keys(USES))('TLS to %s', (name) => {
  const server = USES[name](forAddresses);
  const named = USES[name](forName);
  const trusting = (url, more = '') => `${url}?sslrootcert=${authority.cert}${more}`;
  const byName = ({ url }) => url.replace('127.0.0.1', 'localhost');

  it('is off on loopback, unless the URL asks for it', async () => {
    await Promise.all([server.reset(), named.reset()]);
    expect(await isEncrypted(server, server.url)).toBe(false);
    expect(await isEncrypted(server, `${server.url}?sslmode=require`)).toBe(true);
  });

  it('checks the certificate against an IP address', async () => {
    expect(await isEncrypted(server, trusting(server.url))).toBe(true);
    await expectRefusal(named, trusting(named.url), 'not for the host');
    await expectRefusal(server, trusting(await urlThrough('127.0.0.2', server)), 'not for the host');
  });

  it.skipIf(!hasIpv6)('checks the certificate against an IPv6 address', async () => {
    expect(await isEncrypted(server, trusting(await urlThrough('::1', server)))).toBe(true);
    await expectRefusal(named, trusting(await urlThrough('::1', named)), 'not for the host');
  });

  it('checks the certificate against a name', async () => {
    expect(await isEncrypted(named, trusting(byName(named)))).toBe(true);
    await expectRefusal(server, trusting(byName(server)), 'not for the host');
  });

  it('refuses another authority, and a private one that is not given', async () => {
    for (const query of [
      `sslrootcert=${stranger.cert}`,
      `sslrootcert=${stranger.cert}&sslmode=verify-ca`,
      'sslmode=verify-full',
    ])
      await expectRefusal(server, `${server.url}?${query}`, 'not from a trusted authority');
  });

  it('carries the request that cancels a statement', async () => {
    const busy = server.type === 'mysql' ? 'SELECT BENCHMARK(1e12, MD5(1))' : 'SELECT pg_sleep(999)';
    const list =
      server.type === 'mysql'
        ? 'SELECT info FROM information_schema.processlist'
        : "SELECT query FROM pg_stat_activity WHERE state = 'active'";
    const isRunning = async () => (await server.sql(list)).flat().includes(busy);
    const stop = new AbortController();
    const failed = open(server, trusting(server.url))
      .use(stop.signal, (session) => session.query(busy))
      .catch(() => {});
    await expect.poll(isRunning, { timeout: 10_000 }).toBe(true);
    stop.abort();
    await failed;
    await expect.poll(isRunning, { timeout: 10_000 }).toBe(false);
  });

  it('takes any name with verify-ca', async () => {
    expect(await isEncrypted(named, trusting(named.url, '&sslmode=verify-ca'))).toBe(true);
  });

  it('refuses a wrong password', async () => {
    await expectRefusal(server, trusting(server.url.replace('hunter2', 'hunter3')), 'relay');
  });

  it('takes a connection that breaks in the handshake for an outage', async () => {
    const TLS_HANDSHAKE = Buffer.from([0x16, 0x03]);
    const url = await urlThrough('127.0.0.1', server, (client, upstream) => {
      upstream.pipe(client);
      client.on('data', (data) => (data.includes(TLS_HANDSHAKE) ? client.destroy() : upstream.write(data)));
    });
    await expect(isEncrypted(server, trusting(url))).rejects.toMatchObject({ kind: 'transient' });
  });

  it('connects again after an abort, and after the server has ended the session', async () => {
    const database = open(server, trusting(server.url));
    const [own, end, sleep] =
      server.type === 'mysql'
        ? ['CONNECTION_ID()', 'KILL ', 'SLEEP(600)']
        : ['pg_backend_pid()', 'SELECT pg_terminate_backend', 'pg_sleep(600)'];
    const id = async () => (await database.use(signal, (session) => session.query(`SELECT ${own} AS id`))).rows[0].id;
    const first = await id();
    const sleeping = database.use(AbortSignal.timeout(200), (session) => session.query(`SELECT ${sleep}`));
    await expect(sleeping).rejects.toMatchObject({ kind: 'transient' });
    const second = await id();
    expect(second).not.toBe(first);
    await server.sql(`${end}(${second})`);
    await vi.waitFor(async () => expect(await id()).not.toBe(second), 10_000);
    await server.sql(`${end}(${first})`).catch(() => {});
  });

  /** A relay with its state, a mirror, a jdbc sink and, in MySQL, its source in this server. */
  async function newRelay(url, jdbcQuery) {
    await server.reset();
    await server.sql(`CREATE TABLE ${server.home}.people (id bigint PRIMARY KEY)`);
    const { source, sandbox } = await startRig('alibaba-avro');
    source.insert(3);
    const { host, pathname, username } = new URL(server.url);
    const config = configFile({
      name: 'shop',
      source: { format: 'alibaba-avro', brokers: sandbox.address, topic: 't', start: 'earliest' },
      state: { type: server.type, url },
      sinks: {
        copy: { type: server.type, url, into: 'copy.{table}' },
        people: {
          type: 'jdbc',
          url: `jdbc:${server.type === 'mysql' ? 'mysql' : 'postgresql'}://${host}${pathname}?${jdbcQuery}`,
          username,
          password: '${PASSWORD}',
          table: 'people',
          key: 'id',
          select: 'id',
        },
      },
    });
    return { config, folder: dirname(config) };
  }

  const PASSWORD = () => decodeURIComponent(new URL(server.url).password);
  const withoutPassword = () => server.url.replace(new URL(server.url).password, '${ESCAPED}');
  const environment = (more) => ({ PASSWORD: PASSWORD(), ESCAPED: encodeURIComponent(PASSWORD()), ...more });

  async function expectDelivered() {
    const counts = ['copy.orders', `${server.home}.people`].map((table) => `(SELECT COUNT(*) FROM ${table})`);
    expect(await server.sql(`SELECT ${counts.join(', ')}`)).toEqual([['3', '3']]);
    expect(await server.sql(`SELECT id FROM ${server.home}._dts_relay_state`)).not.toEqual([]);
  }

  /** Builds a function, and removes the project. Returns a function that calls it once. */
  async function deploy({ config, folder }) {
    const out = tempFolder();
    const { status, stderr } = await cli(['build', config, '--out', out]);
    expect(status, stderr).toBe(0);
    rmSync(folder, { recursive: true });
    const args = [join(ROOT, 'test/support/invoke.cjs'), join(out, 'index.js'), 30];
    return async (more) => jsonLines((await startNode(args, environment(more)).ended).stdout).at(-1);
  }

  it("carries a mirror, a jdbc sink and state, with the authority's text in a variable", async () => {
    const { config } = await newRelay(`${withoutPassword()}?sslrootcert=\${CA}`, 'sslrootcert=${CA}');
    const refused = await cli(['run', config, '--once'], environment({ CA: readFileSync(stranger.cert, 'utf8') }));
    expect(refused.stderr).toMatch(/STATE_REFUSED.*not from a trusted authority/);
    const { status, stderr } = await cli(['run', config, '--once'], environment({ CA: PEM }));
    expect(status, stderr).toBe(0);
    await expectDelivered();
  });

  // What a build does is the same for every server of a kind.
  if (name !== 'PostgreSQL' && name !== 'MySQL 8.4') return;

  it('finds a file beside the configuration from another working directory', async () => {
    const { config, folder } = await newRelay('${URL}', 'sslrootcert=ca.pem');
    writeFileSync(join(folder, 'ca.pem'), PEM);
    for (const command of [
      ['run', config, '--once'],
      ['status', config],
    ]) {
      const { status, stderr } = await cli(command, environment({ URL: `${server.url}?sslrootcert=ca.pem` }));
      expect(status, stderr).toBe(0);
    }
    await expectDelivered();
  });

  it('works in a function whose configuration names the file', async () => {
    const relay = await newRelay(`${withoutPassword()}?sslrootcert=tls/ca`, 'sslrootcert=./tls/ca');
    mkdirSync(join(relay.folder, 'tls'));
    copyFileSync(authority.cert, join(relay.folder, 'tls/ca'));
    const call = await deploy(relay);
    expect((await call()).error).toBeUndefined();
    await expectDelivered();
  });

  it('works in a function whose variable names a file beside the configuration, and says so if it names another', async () => {
    const relay = await newRelay('${URL}', 'sslrootcert=${FILE}');
    writeFileSync(join(relay.folder, 'ca.pem'), PEM);
    const call = await deploy(relay);
    expect((await call({ URL: `${server.url}?sslrootcert=other.pem`, FILE: 'ca.pem' })).error).toMatchObject({
      name: 'CONFIG_INVALID',
      message: expect.stringMatching(/state.url names the file "other.pem".*build again/s),
    });
    expect((await call({ URL: `${server.url}?sslrootcert=ca.pem`, FILE: 'ca.pem' })).error).toBeUndefined();
    await expectDelivered();
  });
});
