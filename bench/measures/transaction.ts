import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { ratioOf, spreadOf } from '../report/statistics.js';
import { FORMAT } from '../rig/divided-topic.js';
import { emptyMirror, requireRows } from '../rig/mirror.js';
import { type Bench, type Findings, repeat, requireEqual } from './measure.js';

const [MANY_CHANGES, FEW_CHANGES] = [1_000_000, 100_000];

/** The most that a new process holds while one call mirrors one large transaction into PostgreSQL. */
export async function transaction({ rig, effort }: Bench): Promise<Findings> {
  const postgres = await rig.postgres();
  const peaksOf = async (changes: number) => {
    const topic = await rig.dividedTopic({ partitions: 1, rows: 'table' });
    await topic.fillWithOneTransaction(changes);
    return repeat(effort.fewerRuns, async () => {
      await Promise.all([rig.state.forget(), emptyMirror(postgres)]);
      const relay = await startRelay(rig.folder, FORMAT, { sinks: { out: SINKS.postgres } });
      const peak = await relay.during(async () => {
        const { ended } = await relay.pass(callOf(topic, { state: rig.state.port, postgres: postgres.port }));
        requireEqual('The number of changes mirrored in one call', ended.delivered, changes);
        return relay.peakMegabytes();
      });
      await requireRows(postgres, changes);
      return peak;
    });
  };
  const [few, many] = [await peaksOf(FEW_CHANGES), await peaksOf(MANY_CHANGES)];
  return {
    figures: {
      'Peak memory in MB for a transaction of 100,000 rows': spreadOf(few),
      'Peak memory in MB for a transaction of 1,000,000 rows': spreadOf(many),
    },
    targets: [
      {
        name: 'peak memory for a transaction of 1,000,000 rows, over that for 100,000',
        value: ratioOf(many, few),
        bound: { atMost: 1.5 },
      },
    ],
  };
}
