import { ratioOf, spreadOf } from '../report/statistics.js';
import { coldPass, FLINK, RELAY, startersOf } from './drain.js';
import { type Bench, type Findings, repeat, type Target } from './measure.js';

export const MEMORY_FIGURE = 'Peak memory in MB for 400,000 changes';
const [MANY_CHANGES, FEW_CHANGES] = [400_000, 40_000];

/** The most that a new process holds while it turns the order table into JSON lines. */
export async function memory(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  const starters = startersOf(bench);
  const peaksOf = async (name: string, changes: number) => {
    const topic = await rig.topic(format, changes);
    return repeat(effort.fewerRuns, async () => {
      const contender = await starters[name]();
      return (await contender.during(() => coldPass(contender, rig, topic))).peakMegabytes;
    });
  };
  const [many, few] = [await peaksOf(RELAY, MANY_CHANGES), await peaksOf(RELAY, FEW_CHANGES)];
  const flink = effort.isFull && (await peaksOf(FLINK, MANY_CHANGES));

  const targets: Target[] = [
    { name: 'peak memory in MB for 400,000 changes', value: spreadOf(many), bound: { atMost: 100 } },
    {
      name: 'peak memory for 400,000 changes, over that for 40,000',
      value: ratioOf(many, few),
      bound: { atMost: 1.5 },
    },
  ];
  return {
    figures: {
      [`${MEMORY_FIGURE}: ${RELAY}`]: spreadOf(many),
      ...(flink && { [`${MEMORY_FIGURE}: ${FLINK}`]: spreadOf(flink) }),
      [`Peak memory in MB for 40,000 changes: ${RELAY}`]: spreadOf(few),
    },
    targets,
  };
}
