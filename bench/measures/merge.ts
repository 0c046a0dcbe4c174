import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { ratioOf } from '../report/statistics.js';
import { FORMAT, type Layout } from '../rig/divided-topic.js';
import { emptyMirror, requireRows } from '../rig/mirror.js';
import { type Bench, byContender, type Findings, requireEqual, type Target } from './measure.js';

const [SINGLE, UNMERGED] = ['1 partition', '8 by key, order: partition'];
const [BY_KEY, BY_TABLE] = ['8 by key, order: source', '8 by table, order: source'];
const SETUPS: Record<string, Layout & { readonly order: string }> = {
  [SINGLE]: { partitions: 1, rows: 'table', order: 'source' },
  [UNMERGED]: { partitions: 8, rows: 'key', order: 'partition' },
  [BY_KEY]: { partitions: 8, rows: 'key', order: 'source' },
  [BY_TABLE]: { partitions: 8, rows: 'table', order: 'source' },
};

/** One stream into PostgreSQL, with and without the merge. The setups take turns, so that a slow minute falls on all. */
export async function merge({ rig, effort }: Bench): Promise<Findings> {
  const postgres = await rig.postgres();
  const contenders = [];
  for (const [name, { order, ...layout }] of Object.entries(SETUPS)) {
    const topic = await rig.dividedTopic(layout);
    await topic.fill(effort.changes);
    const relay = await startRelay(rig.folder, FORMAT, { sinks: { out: { ...SINKS.postgres, order } } });
    contenders.push({ name, topic, relay });
  }

  const noRates = () => Object.fromEntries(Object.keys(SETUPS).map((name) => [name, [] as number[]]));
  const [byClock, byCpu] = [noRates(), noRates()];
  // A pass is long enough to warm a process up.
  for (let run = 0; run <= effort.runs; run++) {
    for (const { name, topic, relay } of contenders) {
      await Promise.all([rig.state.forget(), emptyMirror(postgres)]);
      const call = callOf(topic, { state: rig.state.port, postgres: postgres.port });
      const { ended, wallSeconds, cpuSeconds } = await relay.pass(call);
      requireEqual(`The number of changes mirrored over ${name}`, ended.delivered, topic.changes);
      await requireRows(postgres, topic.changes);
      if (run === 0) continue;
      byClock[name].push(topic.changes / wallSeconds);
      byCpu[name].push(topic.changes / cpuSeconds);
    }
  }
  await Promise.all(contenders.map(({ relay }) => relay.stop()));

  const compare = (what: string, merged: string, base: string): Target[] =>
    Object.entries({ 'mirror rate': byClock, 'changes a CPU-second': byCpu }).map(([measure, rates]) => ({
      name: `${measure} over 8 partitions ${what}`,
      value: ratioOf(rates[merged], rates[base]),
      bound: { atLeast: 0.8 },
    }));
  return {
    figures: { ...byContender('Changes a second', byClock), ...byContender('Changes a CPU-second', byCpu) },
    targets: [
      ...compare('by key, over that with no merge', BY_KEY, UNMERGED),
      ...compare('by key, over that over one', BY_KEY, SINGLE),
      ...compare('by table, over that over one', BY_TABLE, SINGLE),
    ],
  };
}
