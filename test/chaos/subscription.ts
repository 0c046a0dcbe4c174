import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { PLAIN_USER, SCRAM_USER } from '../servers/kafka/cluster.js';
import { Deliveries } from './judge/deliveries.js';
import { dump, mappedForPostgres } from './judge/dumps.js';
import { Sums } from './judge/sums.js';
import { Tables } from './judge/tables.js';
import { Platform } from './platform.js';
import { startReader } from './readers.js';
import { withSql } from './servers.js';
import { BANK, BANK_TABLES } from './source/bank.js';
import { DATABASES, fullName, quoted } from './source/catalog.js';
import { Workload } from './source/workload.js';
import { Vendor } from './vendor.js';

const COMMAND = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));
const FAULTS_PER_ROUND = 2;
const ROUNDS_PER_COMPARISON = 10;
/** In the first of so many rounds, one partition is written later than the others. */
const ROUNDS_PER_DELAY = 4;
/** A short call may not finish a transaction of this many rows, and would then rightly commit it in parts. */
const TOO_LARGE_FOR_SHORT_CALLS = 2000;

const isVoucher = ({ change }) => change.database === BANK && change.table === 'vouchers';

async function build({ name, format }, { kafka, dynamo, wires }, folder) {
  const [account, group] = PLAIN_USER.split('-');
  const user = format === 'alibaba-avro' ? account : SCRAM_USER;
  const at = (wire) => `127.0.0.1:${wires[wire].port}`;
  const sourceTimeZone = '+08:00';
  const mappings = { zeroDates: '-infinity', nulCharacters: 'replace' };
  const settings = {
    name,
    source: { format, brokers: kafka.sasl, topic: name, group, user, password: '${KAFKA_PASSWORD}' },
    state: { ...dynamo.state, endpoint: `http://${at('state')}` },
    sinks: {
      postgres: { type: 'postgres', url: '${POSTGRES_URL}', cursorSchema: 'home', sourceTimeZone, ...mappings },
      mariadb: { type: 'mysql', url: `mysql://root@${at('mariadb')}/home`, sourceTimeZone },
      webhook: { type: 'webhook', url: `http://${at('webhook')}/` },
    },
  };
  process.env.KAFKA_PASSWORD = kafka.password;
  process.env.POSTGRES_URL = `postgres://relay:chaos@${at('postgres')}/postgres`;
  const [file, out] = [join(folder, `${name}.yaml`), join(folder, name)];
  writeFileSync(file, stringify(settings));
  await promisify(execFile)(process.execPath, [COMMAND, 'build', file, '--out', out]);
  return join(out, 'index.js');
}

/** `home` has the tables in which a mirror keeps its cursors. The bank's tables are made here, as a user would. */
async function resetMirrors({ postgres, mariadb }) {
  const names = [...DATABASES, 'home'];
  const schemas = names.map((name) => `"${name}"`);
  const bank = [`CREATE SCHEMA ${BANK}`, ...BANK_TABLES].join(';');
  await withSql(postgres, (sql) =>
    sql(`SET synchronous_commit = on; DROP SCHEMA IF EXISTS ${schemas} CASCADE; ${bank}`),
  );
  const drops = names.map((name) => `DROP DATABASE IF EXISTS ${quoted(name)};`);
  await mariadb.query(`${drops.join('')} CREATE DATABASE home; ${bank}`);
}

async function compareMirrors(servers, sources, tables) {
  const [source, ...mirrors] = await Promise.all(
    ['source', 'postgres', 'mariadb'].map((name) => withSql(servers[name], (sql) => dump(name, sql, sources))),
  );
  for (const [i, name] of ['postgres', 'mariadb'].entries()) {
    for (const id of new Set([...source.keys(), ...mirrors[i].keys()])) {
      const wanted = source.has(id) && name === 'postgres' ? mappedForPostgres(source.get(id)) : source.get(id);
      const key = sources.find((table) => fullName(table) === id)?.key ?? [];
      tables.compare(`${name} ${id}`, key, wanted, mirrors[i].get(id));
    }
  }
}

/**
 * Relays one subscription from an empty source until it has had its changes and its faults, or a comparison has found
 * a difference. `plan`: `name`, `format`, `partitions`, `division`, `changes`, `faults`, `changesPerDdl` and `seed`.
 */
export async function runSubscription(plan, { servers, faults, folder, log, onStop }) {
  const { kafka, binlog } = servers;
  const [deliveries, tables, sums, vendor] = [
    new Deliveries(),
    new Tables(),
    new Sums(),
    new Vendor(plan, new SeededRandom(plan.seed + 1)),
  ];
  const tally = { changes: 0, ddl: 0 };
  const [bundle] = await Promise.all([
    build(plan, servers, folder),
    kafka.createTopic(plan.name, plan.partitions),
    resetMirrors(servers),
  ]);
  const platform = new Platform(bundle, new SeededRandom(plan.seed + 2), log);
  onStop(() => platform.stop());
  servers.webhook.receive = (change) => deliveries.receive(change);
  const readers = ['postgres', 'mariadb'].map((name) => startReader(name, servers[name], sums, log));
  const faultsBefore = faults.total;
  const struck = () => faults.total - faultsBefore;
  const rounds = Math.max(1, Math.ceil(plan.faults / FAULTS_PER_ROUND));

  async function publish({ records, changes }, { isAll = false, isDelayed = false }) {
    for (const { partition, change } of changes) {
      deliveries.expect(partition, change);
      // A statement may be sent to every partition.
      if (change.op === 'ddl' && partition > 0) continue;
      tally.changes++;
      if (change.op !== 'ddl') continue;
      tally.ddl++;
      log(`  ${change.sql.replace(/\s+/g, ' ').slice(0, 300)}`);
    }
    const compression = plan.format === 'alibaba-avro' ? 'lz4' : 'none';
    const released = vendor.release(records, isAll);
    if (!isDelayed) return kafka.produce(plan.name, released, { compression });
    const [early, late] = vendor.delayOnePartition(released);
    await kafka.produce(plan.name, early, { compression });
    await platform.callBriefly();
    await kafka.produce(plan.name, late, { compression });
  }

  async function relayUnderFaults(round, allowsShortCalls) {
    const due = Math.min(plan.faults, round * FAULTS_PER_ROUND);
    const wantsShort = () => allowsShortCalls && faults.wantsShortCalls(due - struck());
    const caughtUp = platform.catchUp({ wantsShort, mayWait: true });
    const ended = caughtUp.catch(() => {});
    while (struck() < due && (await faults.strike(platform, ended, round > 1)));
    await caughtUp;
    if (round > 1) return;
    // A mirror rightly halts if its cursor row is gone, so no crash may take back the first one.
    await withSql(servers.postgres, (sql) => sql('CHECKPOINT'));
    await servers.mariadb.query('FLUSH ENGINE LOGS');
  }

  await withSql(servers.source, async (sql) => {
    const workload = new Workload(sql, new SeededRandom(plan.seed), plan);
    const logged = async (work) => {
      await work;
      return vendor.encode(binlog.events(await workload.rotate(), workload.catalogs));
    };
    const most = plan.changes / rounds;
    const nextSlice = () => logged(workload.run(Math.min(most, Math.max(plan.changes - tally.changes, 1000))));
    await workload.begin();
    await workload.touchAll();

    let slice;
    let largeRound = Number.NEGATIVE_INFINITY;
    for (let round = 1, isLast = false; !isLast; round++) {
      slice ??= await nextSlice();
      if (slice.changes.filter(isVoucher).length > TOO_LARGE_FOR_SHORT_CALLS) largeRound = round;
      // The vendor may keep the end of a large transaction for the next round.
      const allowsShortCalls = round > largeRound + 1;
      await publish(slice, { isDelayed: allowsShortCalls && plan.partitions > 1 && round % ROUNDS_PER_DELAY === 1 });
      const hasChanges = tally.changes >= plan.changes;
      const isCompared = round % ROUNDS_PER_COMPARISON === 0;
      [slice] = await Promise.all([
        hasChanges || isCompared ? undefined : nextSlice(),
        relayUnderFaults(round, allowsShortCalls),
      ]);
      isLast = hasChanges && struck() >= plan.faults;
      if (!isLast && !isCompared) continue;

      // A mirror that has lost commits in a crash is found to be behind at its next change.
      await publish(await logged(workload.touchAll()), { isAll: true });
      await platform.catchUp();
      deliveries.settle();
      await compareMirrors(servers, workload.tables, tables);
      console.log(
        `${plan.name}: compared after ${tally.changes} changes, ${struck()} faults and ${sums.counts.sums} sums`,
      );
      isLast ||= deliveries.examples.length + tables.examples.length + sums.examples.length > 0;
    }
  });
  platform.stop();
  await Promise.all(readers.map((stop) => stop()));
  return {
    counts: { ...tally, calls: platform.calls, ...deliveries.counts, ...tables.counts, ...sums.counts },
    findings: [...deliveries.examples, ...tables.examples, ...sums.examples, ...platform.surprises],
  };
}
