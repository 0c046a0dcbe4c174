import { startPlain } from '../peers/plain/start.js';
import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { ratioOf } from '../report/statistics.js';
import type { Contender, Request } from '../rig/contender.js';
import { mirrorRate, type Server } from '../rig/mirror.js';
import { startMysql } from '../rig/mysql.js';
import { ROUND_TRIP_MS } from './distance.js';
import { drainToLines, FLINK, RELAY, stopFlink, warmFlink } from './drain.js';
import { type Bench, byContender, type Findings, repeat, requireEqual, type Target } from './measure.js';

export const MIRROR_FIGURE = 'Changes a second into PostgreSQL';
const [ROW_BY_ROW, COMMIT_BY_COMMIT] = ['a statement for each row', 'a commit for each row'];
/** Each waits for the disk, so more would only take longer. */
const CHANGES_COMMITTED_SINGLY = 2000;

/** A database, and the port by which the contenders reach it. */
interface Place {
  readonly server: Server;
  readonly port: number;
}

interface Race {
  readonly changes: number;
  readonly warmUps: number;
  readonly runs: number;
}

type Rates = Record<string, number[]>;

/** The order table into each database, by the clock, since the database's work counts too. */
export async function mirror(bench: Bench): Promise<Findings> {
  const { rig, effort } = bench;
  const { isFull, changes, fewerChanges, runs, fewerRuns } = effort;
  const warmUps = isFull ? 2 : 1;
  const postgres = await rig.postgres();
  const near = await beside(bench, placeOf(postgres), { changes: isFull ? changes : fewerChanges, warmUps, runs });
  Object.assign(near, await rowByRow(bench, placeOf(postgres)));
  const overRows = targetOf(`mirror rate, over ${ROW_BY_ROW}`, near, ROW_BY_ROW, 7);
  if (!isFull) return { figures: byContender(MIRROR_FIGURE, near), targets: [overRows] };

  const { port } = await rig.proxies.open(postgres.port, { roundTripMs: ROUND_TRIP_MS });
  const far = await beside(bench, { server: postgres, port }, { changes: fewerChanges, warmUps: 1, runs: fewerRuns });
  const mysql = await startMysql();
  const intoMysql = await beside(bench, placeOf(mysql), { changes, warmUps: 1, runs });
  await Promise.all([mysql.stop(), stopFlink(bench)]);
  return {
    figures: {
      ...byContender(MIRROR_FIGURE, near),
      ...byContender(`${MIRROR_FIGURE} ${ROUND_TRIP_MS} ms away`, far),
      ...byContender('Changes a second into MySQL', intoMysql),
    },
    targets: [
      targetOf("mirror rate, over Flink's JDBC sink", near, FLINK, 2),
      overRows,
      targetOf(`mirror rate ${ROUND_TRIP_MS} ms away, over Flink's JDBC sink there`, far, FLINK, 1.5),
      targetOf("MySQL mirror rate, over Flink's JDBC sink", intoMysql, FLINK, 1.5),
    ],
  };
}

function placeOf(server: Server): Place {
  return { server, port: server.port };
}

function targetOf(name: string, rates: Rates, peer: string, atLeast: number): Target {
  return { name, value: ratioOf(rates[RELAY], rates[peer]), bound: { atLeast } };
}

/** The relay and Flink take turns, so that a slow minute falls on both. */
async function beside(bench: Bench, place: Place, race: Race): Promise<Rates> {
  const { rig, format, effort } = bench;
  const relay = await startRelay(rig.folder, format, { sinks: { out: SINKS[place.server.type] } });
  const passes = { [RELAY]: () => rateOf(bench, relay, place, race.changes) };
  if (effort.isFull) {
    const flink = await warmFlink(bench);
    // A job keeps its database until it is replaced, and a pass to JSON replaces it.
    await drainToLines(flink, rig.state, await rig.topic(format, effort.fewerChanges));
    // The job reads the URL of either database from this variable.
    const inOneVariable = (call: Request) => ({ POSTGRES: call.MYSQL, ...call });
    passes[FLINK] = () => rateOf(bench, flink, place, race.changes, inOneVariable);
  }
  const rates: Rates = Object.fromEntries(Object.keys(passes).map((name) => [name, []]));
  for (let run = -race.warmUps; run < race.runs; run++) {
    for (const [name, pass] of Object.entries(passes)) {
      const rate = await pass();
      if (run >= 0) rates[name].push(rate);
    }
  }
  await relay.stop();
  return rates;
}

/** This peer folds nothing, so a shorter stream does it no harm. */
function rowByRow(bench: Bench, place: Place): Promise<Rates> {
  const { isFull, fewerChanges, runs } = bench.effort;
  return startPlain(bench.rig.folder).during(async (plain) => {
    const ratesOf = (times: number, changes: number, commits: string) =>
      repeat(times, () => rateOf(bench, plain, place, changes, (call) => ({ ...call, COMMITS: commits })));
    return {
      [ROW_BY_ROW]: (await ratesOf(1 + runs, fewerChanges, 'batch')).slice(1),
      ...(isFull && { [COMMIT_BY_COMMIT]: await ratesOf(runs, CHANGES_COMMITTED_SINGLY, 'row') }),
    };
  });
}

async function rateOf(
  { rig, format }: Bench,
  contender: Contender,
  { server, port }: Place,
  changes: number,
  amend = (call: Request) => call,
): Promise<number> {
  const topic = await rig.topic(format, changes);
  return mirrorRate(server, topic, async () => {
    await rig.state.forget();
    const pass = await contender.pass(amend(callOf(topic, { state: rig.state.port, [server.type]: port })));
    requireEqual('The number of changes mirrored', pass.ended.delivered ?? changes, changes);
    return pass;
  });
}
