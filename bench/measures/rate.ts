import { runKcat } from '../peers/kcat.js';
import { buildRelay, SINKS, startBundle, withoutCodeCache } from '../relay/relay.js';
import { ratioOf, type Spread, spreadOf } from '../report/statistics.js';
import { coldPass, FLINK, PLAIN, passesInTurns, RELAY, startersOf, warmFlink } from './drain.js';
import { type Bench, byContender, type Findings, repeat, type Target } from './measure.js';

const KCAT = 'kcat, which only fetches';

export const RATE_FIGURES = {
  warm: 'Changes a CPU-second, warmed up',
  cold: 'Changes a CPU-second, from start',
  wall: 'Changes a second, warmed up',
  first: 'Start to first change in ms',
};

/** The order table from the broker to JSON lines: CPU time and start-up. */
export async function rate(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  const topic = await rig.topic(format, effort.changes);
  const starters = startersOf(bench);
  const starts = Object.fromEntries(Object.keys(starters).map((name) => [name, []]));
  for (let run = 0; run < effort.runs; run++) {
    for (const [name, start] of Object.entries(starters)) {
      const contender = await start();
      starts[name].push(await contender.during(() => coldPass(contender, rig, topic)));
    }
  }
  const alone = withoutCodeCache(rig.folder, await buildRelay(rig.folder, format, { sinks: { out: SINKS.log } }));
  const uncached = await repeat(effort.runs, () => startBundle(alone).during((own) => coldPass(own, rig, topic)));
  const [relay, plain] = [await starters[RELAY](), await starters[PLAIN]()];
  const passes = await passesInTurns(bench, {
    [RELAY]: { contender: relay, topic, warmUps: effort.longWarmUps },
    ...(effort.isFull && { [FLINK]: { contender: await warmFlink(bench), topic, warmUps: 0 } }),
    [PLAIN]: { contender: plain, topic, warmUps: effort.warmUps },
  });
  await Promise.all([relay.stop(), plain.stop()]);
  const kcat = await repeat(effort.runs, async () => topic.changes / (await runKcat(topic)));
  const [warm, wall] = [columnOf(passes, 'perCpuSecond'), columnOf(passes, 'perSecond')];
  const [cold, first] = [columnOf(starts, 'perCpuSecond'), columnOf(starts, 'firstChangeMs')];

  const figures: Record<string, Spread> = {
    'Bytes of record a change': spreadOf([topic.valueBytes / topic.changes]),
    ...byContender(RATE_FIGURES.warm, warm),
    ...byContender(RATE_FIGURES.cold, { ...cold, [KCAT]: kcat }),
    ...ratiosToPeers(RATE_FIGURES.cold, cold),
    ...byContender(RATE_FIGURES.wall, wall),
    ...byContender(RATE_FIGURES.first, {
      ...first,
      'dts-relay, no code cache': uncached.map((run) => run.firstChangeMs),
    }),
  };
  const over = (values: Record<string, number[]>, peer: string) => values[peer] && ratioOf(values[RELAY], values[peer]);
  const targets: Target[] = [
    { name: "changes a CPU-second, over Flink's", value: over(warm, FLINK), bound: { atLeast: 2 } },
    { name: "changes a CPU-second, over the plain consumer's", value: over(warm, PLAIN), bound: { atLeast: 8 } },
    { name: "start to first change, over Flink's", value: over(first, FLINK), bound: { atMost: 1 / 20 } },
  ];
  return { figures, targets: targets.filter(({ value }) => value) };
}

export function columnOf<Run>(runs: Record<string, Run[]>, figure: keyof Run): Record<string, number[]> {
  return Object.fromEntries(Object.entries(runs).map(([name, own]) => [name, own.map((run) => Number(run[figure]))]));
}

function ratiosToPeers(title: string, values: Record<string, number[]>): Record<string, Spread> {
  const { [RELAY]: ours, ...peers } = values;
  const ratios = Object.entries(peers).map(([name, own]) => [`${title}: ${RELAY} over ${name}`, ratioOf(ours, own)]);
  return Object.fromEntries(ratios);
}
