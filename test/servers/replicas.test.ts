import mysql from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { readGlobals, seemsToReplicate } from '../../src/backfill/replication.js';
import { openMysql } from '../../src/database/mysql.js';
import { parseDatabaseUrl } from '../../src/database/url.js';
import { wireTableSource } from '../../src/runtime/backfill.js';
import { replicate, startMember } from './mysql/replication.js';

const GTIDS = ['--gtid-mode=ON', '--enforce-gtid-consistency=ON'];
const ACCEPTED = { reader: 'accepted', monitor: 'accepted' };
const REFUSED = { reader: 'refused', monitor: 'refused' };

async function check(server, user, parameters = '') {
  const source = wireTableSource(`mysql://${user}:hunter2@${server.host}:${server.port}${parameters}`);
  try {
    await source.check(new AbortController().signal);
  } finally {
    await source.close();
  }
}

/** For a user who may only SELECT, and for one who may also see the state of replication. */
async function verdicts(server) {
  const verdict = (user) =>
    check(server, user).then(
      () => 'accepted',
      (error) => (error.code === 'SOURCE_REFUSED' && /may be a replica/.test(error.message) ? 'refused' : error),
    );
  const [reader, monitor] = await Promise.all([verdict('reader'), verdict('monitor')]);
  return { reader, monitor };
}

async function write(server, transactions, ...replicas) {
  // With several statements each, since a replica counts statements and transactions differently.
  await server.query(`BEGIN; ${'INSERT INTO live.t (n) VALUES (1);'.repeat(4)} COMMIT;`.repeat(transactions));
  const count = (of) => of.query('SELECT COUNT(*) FROM live.t');
  const rows = await count(server);
  for (const replica of replicas)
    await vi.waitFor(async () => expect(await count(replica)).toEqual(rows), { timeout: 60_000, interval: 100 });
}

/** Writes without a pause while `work` runs. */
async function whileWriting(server, work) {
  const connection = await mysql.createConnection(server.url());
  let isRunning = true;
  const writing = (async () => {
    while (isRunning) await connection.query('INSERT INTO live.t (n) VALUES (SLEEP(0.01))');
  })();
  try {
    return await work();
  } finally {
    isRunning = false;
    await writing;
    await connection.end();
  }
}

// No server is read-only, so that only their replication tells them apart. Each test goes on from the one before it.
describe.each([
  { name: 'MySQL 8.4 with GTIDs', flavor: '8.4', flags: GTIDS, hasGtids: true },
  { name: 'MySQL 8.4', flavor: '8.4', flags: [], hasGtids: false },
  { name: 'MySQL 8.0 with GTIDs', flavor: '8.0', flags: GTIDS, hasGtids: true },
  { name: 'MySQL 8.0', flavor: '8.0', flags: [], hasGtids: false },
  { name: 'MariaDB', flavor: 'MariaDB', flags: ['--binlog-format=ROW'], hasGtids: true },
])('a source in $name', ({ flavor, flags, hasGtids }) => {
  let [primary, standby, replica] = [];
  beforeAll(async () => {
    [primary, standby, replica] = await Promise.all([1, 2, 3].map((id) => startMember(flavor, id, flags)));
  });
  afterAll(() => Promise.all([primary, standby, replica].map((server) => server?.stop())));

  it('is accepted while it stands alone', async () => {
    expect(await verdicts(primary)).toEqual(ACCEPTED);
  });

  it('is refused as a replica that has applied nothing yet', async () => {
    await replicate(flavor, standby, primary);
    await replicate(flavor, replica, standby);
    expect(await verdicts(replica)).toEqual(REFUSED);
  });

  it('is accepted as a primary with replicas, which are refused', async () => {
    await standby.query('CREATE USER early');
    await write(primary, 1, standby, replica);
    expect(await Promise.all([primary, standby, replica].map(verdicts))).toEqual([ACCEPTED, REFUSED, REFUSED]);
  });

  it('is accepted as the primary of a pair that replicates both ways, and refused as its standby', async () => {
    // One transaction against the standby's one would not show which of them is the primary.
    await write(primary, 4, standby, replica);
    await replicate(flavor, primary, standby);
    await vi.waitFor(() => primary.query('SHOW GRANTS FOR early'), { timeout: 60_000 });
    expect(await Promise.all([primary, standby].map(verdicts))).toEqual([ACCEPTED, REFUSED]);
  });

  it('is judged the same after users have been made on the standby and the replica', async () => {
    for (const [i, server] of [standby, replica].entries())
      await server.query(`CREATE USER a${i}; CREATE USER b${i}; GRANT SELECT ON live.* TO a${i}`);
    await vi.waitFor(() => primary.query('SHOW GRANTS FOR b0'), { timeout: 60_000 });
    expect(await Promise.all([standby, replica].map(verdicts))).toEqual([REFUSED, REFUSED]);
    await write(primary, 5, standby, replica);
    expect(await verdicts(primary)).toEqual(ACCEPTED);
  });

  it('is judged the same under load', async () => {
    const all = await whileWriting(primary, () => Promise.all([primary, standby, replica].map(verdicts)));
    expect(all).toEqual([ACCEPTED, REFUSED, REFUSED]);
  });

  it('is refused as a replica that has just restarted, and as one that is stopped and behind', async () => {
    await replica.restart('SIGTERM');
    expect(await verdicts(replica)).toEqual(REFUSED);
    await replica.query('STOP REPLICA');
    await write(primary, 1, standby);
    expect(await verdicts(replica)).toEqual(REFUSED);
  });

  it('is accepted by the parameter that the refusal names, unless it is another server or read-only', async () => {
    const { nextStep } = await check(replica, 'reader').catch((error) => error);
    expect(nextStep).toContain('primaryServerId=3');
    await check(replica, 'reader', '?primaryServerId=3');
    await expect(check(replica, 'reader', '?primaryServerId=1,2')).rejects.toThrow('may be a replica');
    await replica.query('SET GLOBAL read_only = 1');
    await expect(check(replica, 'reader', '?primaryServerId=3')).rejects.toThrow('it is read-only');
    await replica.query('SET GLOBAL read_only = 0');
  });

  it('is accepted once it has been promoted, if the user can see that', async () => {
    await replica.query('RESET REPLICA ALL');
    await check(replica, 'monitor');
  });

  if (hasGtids) {
    it('follows the writes when the pair changes roles', async () => {
      const all = await whileWriting(standby, () => Promise.all([primary, standby].map(verdicts)));
      expect(all).toEqual([REFUSED, ACCEPTED]);
      await write(standby, 1000, primary);
      expect(await verdicts(standby)).toEqual(ACCEPTED);
    });
  }
});

it('sees a named channel by the error that the server gives for it', async () => {
  const server = await startMember('8.4', 1, []);
  const database = openMysql(parseDatabaseUrl('mysql', `mysql://reader:hunter2@${server.host}:${server.port}`, 'url'));
  onTestFinished(() => database.close().then(() => server.stop()));
  // The counters are left empty, as they are after a restart.
  const seems = () =>
    database.use(new AbortController().signal, async (session) =>
      seemsToReplicate(session, await readGlobals(session, 'VARIABLES'), new Map()),
    );
  expect(await seems()).toBe(false);
  await server.query(
    `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '${server.host}', SOURCE_PORT = ${server.port} FOR CHANNEL 'a'`,
  );
  expect(await seems()).toBe(true);
});
