import { SINKS, startRelay } from '../relay/relay.js';
import { ratioOf, spreadOf } from '../report/statistics.js';
import { FLINK, passesInTurns, RELAY, warmFlink } from './drain.js';
import { type Bench, byContender, type Findings, type Target } from './measure.js';
import { columnOf } from './rate.js';

/** Flink always writes native JSON. Its warm-ups come on top of those that it has made over the order table. */
const SHAPES = [
  { title: '100 columns', workload: 'wide', output: 'native', changes: 20_000, flinkWarmUps: 6 },
  { title: '100 KB rows', workload: 'large', output: 'native', changes: 1000, flinkWarmUps: 4 },
  { title: 'Debezium output', workload: 'orders', output: 'debezium', changes: undefined, flinkWarmUps: 2 },
] as const;

/** The wide table, the large rows and Debezium output, from the broker to JSON lines. */
export async function shapes(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  const figures = {};
  const targets: Target[] = [];
  for (const { title, workload, output, changes = effort.changes, flinkWarmUps } of SHAPES) {
    const topicFor = (own: typeof output) => rig.topic(format, changes, { workload, output: own });
    const relay = await startRelay(rig.folder, format, { sinks: { out: { ...SINKS.log, output } } });
    const passes = await passesInTurns(bench, {
      [FLINK]: { contender: await warmFlink(bench), topic: await topicFor('native'), warmUps: flinkWarmUps },
      [RELAY]: { contender: relay, topic: await topicFor(output), warmUps: effort.longWarmUps },
    });
    const rates = columnOf(passes, 'perCpuSecond');
    Object.assign(figures, byContender(`${title}, changes a CPU-second`, rates));
    figures[`${title}, peak memory in MB: ${RELAY}`] = spreadOf([relay.peakMegabytes()]);
    const value = ratioOf(rates[RELAY], rates[FLINK]);
    targets.push({ name: `changes a CPU-second for ${title}, over Flink's`, value, bound: { atLeast: 2 } });
    await relay.stop();
  }
  return { figures, targets };
}
