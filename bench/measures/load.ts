import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildRelay, SINKS, withoutCodeCache } from '../relay/relay.js';
import { ratioOf, spreadOf } from '../report/statistics.js';
import { type Bench, type Findings, repeat } from './measure.js';

const STARTS_IN_A_RUN = 5;

async function millisecondsToRun(script: string): Promise<number> {
  const child = spawn(process.execPath, [script], { env: {}, stdio: 'ignore' });
  // Not before the spawn: forking this large process would add the same time to both, and flatter the ratio.
  const began = performance.now();
  const [status] = await once(child, 'exit');
  if (status !== 0) throw new Error(`${script} ended with status ${status}.`);
  return performance.now() - began;
}

/** A process that loads the bundle and ends, against one that loads an empty file. */
export async function load({ rig, format, effort }: Bench): Promise<Findings> {
  const bundle = await buildRelay(rig.folder, format, { sinks: { out: SINKS.log } });
  const nothing = join(rig.folder, 'empty.cjs');
  writeFileSync(nothing, '');
  const alone = withoutCodeCache(rig.folder, bundle);
  const pairs = await repeat(effort.runs * STARTS_IN_A_RUN, async () => [
    await millisecondsToRun(bundle),
    await millisecondsToRun(nothing),
    await millisecondsToRun(alone),
  ]);
  const [loading, empty, uncached] = [0, 1, 2].map((side) => pairs.map((pair) => pair[side]));
  return {
    figures: {
      'Bundle in KB': spreadOf([statSync(bundle).size / 1000]),
      'Node with the bundle, in ms': spreadOf(loading),
      'Node with the bundle but no code cache, in ms': spreadOf(uncached),
      'Node with an empty file, in ms': spreadOf(empty),
    },
    targets: [
      { name: 'loading the bundle, over an empty Node start', value: ratioOf(loading, empty), bound: { atMost: 4 } },
    ],
  };
}
