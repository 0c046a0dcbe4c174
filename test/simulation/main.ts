import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { BREAKS } from './breaks.js';
import { addUp, catchBreak } from './campaign.js';
import { FAULT_KINDS } from './faults.js';
import { loadSimulation } from './load.js';

const USAGE = 'Usage: npm run simulate -- [--runs N] [--seed S] [--jobs J] [--trace | --breaks]';

function readFlags() {
  try {
    const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
    const { values } = parseArgs({ options: { runs: text, seed: text, jobs: text, trace: flag, breaks: flag } });
    const { runs = values.breaks ? '5000' : '1000', seed = '1', jobs = '1' } = values;
    if (![runs, seed, jobs].every((value) => /^[1-9]\d{0,8}$/.test(value))) throw new Error('N, S and J count from 1.');
    return { ...values, runs: Number(runs), seed: Number(seed), jobs: Math.min(jobs, runs) };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    return process.exit(2);
  }
}

const describe = ({ seed, invariant, detail }) => `seed ${seed}: ${invariant}: ${detail}`;
const row = (count, text) => console.log(`${count.toLocaleString('en').padStart(12)}  ${text}`);

async function replay({ seed }) {
  const { violation } = await (await loadSimulation())(seed, { onTrace: console.log });
  return !violation;
}

/** Runs every `jobs`th seed in a process of its own. */
async function runJob({ seed, runs, jobs }, job, onSummary) {
  // Nearly all that a run allocates dies with it, so a larger young generation saves most collections.
  const execArgv = [...process.execArgv, '--max-semi-space-size=32'];
  const child = fork(fileURLToPath(new URL('job.ts', import.meta.url)), [seed + job, runs - job, jobs], { execArgv });
  let hasEnded = false;
  child.on('message', ({ violation, summary, isLast = false }) => {
    if (violation) console.log(describe(violation));
    else onSummary(summary, isLast);
    hasEnded ||= isLast;
  });
  const [code, signal] = await once(child, 'close');
  if (!hasEnded) throw new Error(`Job ${job + 1} ended with ${signal ?? code} before it had run its seeds.`);
}

function describeProgress({ totals: { runs, calls, owed, cpuSeconds }, violations }) {
  const cost = `${Math.round(cpuSeconds)} s of CPU, ${((1000 * cpuSeconds) / runs).toFixed(1)} ms a run`;
  return `${runs} runs so far, ${violations.length} failed; ${calls} calls, ${owed} changes owed; ${cost}`;
}

async function runMany(flags) {
  const summaries = new Map();
  const run = (job) =>
    runJob(flags, job, (summary, isLast) => {
      summaries.set(job, summary);
      if (!isLast) console.log(describeProgress(addUp(summaries.values())));
    });
  await Promise.all(Array.from({ length: flags.jobs }, (_, job) => run(job)));
  const { violations, faults, halts, totals } = addUp(summaries.values());
  for (const kind of FAULT_KINDS) row(faults[kind] ?? 0, kind);
  console.log();
  for (const code of Object.keys(halts).sort()) row(halts[code], `halts with ${code}`);
  console.log();
  row(totals.runs, `runs, from seed ${flags.seed}`);
  row(totals.runsWithHalts, 'runs with a halt');
  row(totals.calls, 'calls');
  row(totals.changes, 'changes, counted for each sink');
  row(totals.owed, 'of them owed: not given up by a start, seek or skip');
  row(Math.round(totals.cpuSeconds), 'seconds of CPU');
  row(violations.length, 'runs failed');
  if (violations.length > 0) console.log(`\nTo replay one: npm run simulate -- --seed ${violations[0].seed} --trace`);
  return violations.length === 0;
}

async function runBreaks({ runs }) {
  const simulate = await loadSimulation(BREAKS);
  let missed = 0;
  for (const broken of BREAKS) {
    const violation = await catchBreak(simulate, broken, runs);
    const stale = violation && violation.seed !== broken.seed ? ` (breaks.ts has seed ${broken.seed})` : '';
    console.log(`rule ${broken.rule}, ${broken.name}${stale}`);
    console.log(`    ${violation ? describe(violation) : `NOT CAUGHT in ${runs} runs`}`);
    if (!violation) missed++;
  }
  console.log(`\n${BREAKS.length - missed} of ${BREAKS.length} breaks caught`);
  return missed === 0;
}

const flags = readFlags();
// Every injected fault is an error, and their stacks would take much of the time.
if (!flags.trace) Error.stackTraceLimit = 0;
const hasPassed = await (flags.trace ? replay : flags.breaks ? runBreaks : runMany)(flags);
process.exitCode = hasPassed ? 0 : 1;
