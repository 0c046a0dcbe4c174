// Measures and profiles one contender against a Kafka that outlives the run:
//   tsx bench/profile.ts serve [WORKLOAD [CHANGES]]    holds the stream in both formats until it is stopped
//   tsx bench/profile.ts FORMAT [CONTENDER [PASSES]]   prints each pass's rate
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { FORMAT_NAMES, type FormatName } from '../src/core/change.js';
import { drainToLines } from './measures/drain.js';
import { FULL } from './measures/measure.js';
import { startFlink } from './peers/flink/start.js';
import { startPlain } from './peers/plain/start.js';
import { SINKS, startRelay, startUnbundledRelay } from './relay/relay.js';
import { numberText } from './report/tables.js';
import { scratchFolder, startRig } from './rig/rig.js';
import { startState } from './rig/state.js';
import type { WorkloadName } from './stream/tables.js';

const FOLDER = fileURLToPath(new URL('../dist/bench', import.meta.url));
const SERVED = `${FOLDER}/served.json`;

async function serve(workload = 'orders', count = String(FULL.changes)): Promise<void> {
  const rig = await startRig();
  const served = {};
  for (const format of FORMAT_NAMES) {
    const { request, expectedFile, changes } = await rig.topic(format, Number(count), {
      workload: workload as WorkloadName,
    });
    served[format] = { request, expectedFile, changes };
  }
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(SERVED, JSON.stringify(served, null, 2));
  console.log(`Process ${process.pid} serves the topics in ${SERVED}.`);
}

async function run(format: FormatName, name = 'relay', passes = '3'): Promise<void> {
  const topic = JSON.parse(readFileSync(SERVED, 'utf8'))[format];
  const folder = scratchFolder();
  const settings = { sinks: { out: SINKS.log } };
  const profiling = ['--cpu-prof', `--cpu-prof-dir=${FOLDER}`, `--cpu-prof-name=${format}.cpuprofile`];
  const starters = {
    relay: () => startRelay(folder, format, settings),
    profiled: () => startUnbundledRelay(folder, format, settings, profiling),
    plain: () => startPlain(folder),
    flink: () => startFlink(folder),
  };
  if (!topic || !starters[name]) throw new Error(`Name one of ${FORMAT_NAMES}, and one of ${Object.keys(starters)}.`);
  const state = await startState();
  const contender = await starters[name]();
  await contender.during(async () => {
    for (let pass = 1; pass <= Number(passes); pass++) {
      const { perCpuSecond, cpuSeconds, firstChangeAtSeconds } = await drainToLines(contender, state, topic);
      if (pass === 1)
        console.log(`First change after ${numberText(firstChangeAtSeconds - contender.startedAtSeconds)} s`);
      const [steady, whole, peak] = [perCpuSecond, topic.changes / cpuSeconds, contender.peakMegabytes()].map(
        numberText,
      );
      console.log(`Pass ${pass}: ${steady} changes a CPU-second, ${whole} over the whole pass; peak ${peak} MB`);
    }
  });
  state.stop();
}

const [command, ...rest] = process.argv.slice(2);
await (command === 'serve' ? serve(...rest) : run(command as FormatName, ...rest));
