import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { ratioOf } from '../report/statistics.js';
import { AS_NATIVE, COLUMNS, requireSameRows } from '../rig/mirror.js';
import { startPostgres } from '../rig/postgres.js';
import { type Bench, byContender, type Findings, repeat, requireEqual } from './measure.js';

const [FEW, MANY] = [5, 5000];
const ROWS = 15_000;

/** A whole call, by the clock, since each call learns anew what its tables are. The rows take the tables in turn. */
export async function tables(bench: Bench): Promise<Findings> {
  const { warmUps, runs, fewerRuns } = bench.effort;
  const few = await ratesOver(bench, FEW, warmUps, runs);
  // The first row of each table warms the process up.
  const many = await ratesOver(bench, MANY, 0, fewerRuns);
  return {
    figures: byContender('Changes a second into PostgreSQL, in a whole call', {
      '5 tables': few,
      '5,000 tables': many,
    }),
    targets: [
      { name: 'mirror rate for 5,000 tables, over that for 5', value: ratioOf(many, few), bound: { atLeast: 0.3 } },
    ],
  };
}

async function ratesOver({ rig, format }: Bench, count: number, warmUps: number, runs: number): Promise<number[]> {
  // It has a server of its own, since so many tables would slow the later measures.
  const postgres = await startPostgres();
  const topic = await rig.tablesTopic(format, count);
  const relay = await startRelay(rig.folder, format, { sinks: { out: SINKS.postgres } });
  const rateOf = async (rows: number) => {
    await topic.append(rows);
    const { ended, wallSeconds } = await relay.pass(callOf(topic, { state: rig.state.port, postgres: postgres.port }));
    requireEqual(`The number of changes mirrored into ${count} tables`, ended.delivered, rows);
    return rows / wallSeconds;
  };

  await postgres.sql('SET synchronous_commit = off; CREATE SCHEMA shop');
  for (const { table } of topic.tables) await postgres.sql(`CREATE TABLE shop.${table.name} (${COLUMNS.postgres})`);
  await rig.state.forget();
  const rates = await relay.during(async () => {
    // With a row of each, the mirror has stored what it knows of every table.
    await rateOf(count);
    return repeat(warmUps + runs, () => rateOf(ROWS));
  });
  for (const { table, rows } of topic.tables)
    requireSameRows(await postgres.sql(`SELECT ${AS_NATIVE.postgres} FROM shop.${table.name} ORDER BY id`), rows);
  await postgres.stop();
  return rates.slice(warmUps);
}
