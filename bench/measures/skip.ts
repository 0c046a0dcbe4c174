import { callOf, startRelay } from '../relay/relay.js';
import { spreadOf } from '../report/statistics.js';
import { type Bench, type Findings, repeat, requireEqual } from './measure.js';

/** A table that the sink does not select, against the same table decoded into `blackhole`, which writes no JSON. */
export async function skip({ rig, format, effort }: Bench): Promise<Findings> {
  const topic = await rig.topic(format, effort.changes);
  const ratesFor = async (table: string, wanted: number) => {
    const relay = await startRelay(rig.folder, format, { sinks: { out: { type: 'blackhole', tables: ['${TABLE}'] } } });
    return relay.during(async () => {
      const rates = await repeat(effort.warmUps + effort.runs, async () => {
        await rig.state.forget();
        const { ended, cpuSeconds } = await relay.pass({ ...callOf(topic, { state: rig.state.port }), TABLE: table });
        requireEqual('The number of changes delivered', ended.delivered, wanted);
        requireEqual('The offset reached', ended.partitions[0].sinks[0].offset, topic.records);
        return topic.changes / cpuSeconds;
      });
      return rates.slice(effort.warmUps);
    });
  };
  const [decoded, skipped] = [await ratesFor('shop.orders', topic.changes), await ratesFor('shop.customers', 0)];
  return {
    figures: {
      'Changes a CPU-second, decoded and dropped': spreadOf(decoded),
      'Changes a CPU-second, of an unwanted table': spreadOf(skipped),
    },
    targets: [],
  };
}
