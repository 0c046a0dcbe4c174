import zlib from 'node:zlib';
import { SINKS, startRelay } from '../relay/relay.js';
import { ratioOf } from '../report/statistics.js';
import { type Entry, passesInTurns } from './drain.js';
import { type Bench, byContender, type Findings } from './measure.js';
import { columnOf } from './rate.js';

const NONE = 'uncompressed';

/** The order table in compressed batches, from the broker to JSON lines. */
export async function codecs(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  // Alibaba's broker is too old for zstd.
  const hasZstd = 'zstdDecompressSync' in zlib && format === 'tencent-protobuf';
  const names = ['lz4', 'snappy', ...(hasZstd ? (['zstd'] as const) : [])] as const;
  const contender = await startRelay(rig.folder, format, { sinks: { out: SINKS.log } });
  const entries: Record<string, Entry> = {
    [NONE]: { contender, topic: await rig.topic(format, effort.changes), warmUps: effort.longWarmUps },
  };
  for (const compression of names) {
    const topic = await rig.topic(format, effort.changes, { compression });
    entries[compression] = { contender, topic, warmUps: effort.warmUps };
  }
  const rates = columnOf(await contender.during(() => passesInTurns(bench, entries)), 'perCpuSecond');
  return {
    figures: byContender('Changes a CPU-second, by codec', rates),
    targets: names.map((name) => ({
      name: `changes a CPU-second for ${name} batches, over uncompressed`,
      value: ratioOf(rates[name], rates[NONE]),
      bound: { atLeast: 0.6 },
    })),
  };
}
