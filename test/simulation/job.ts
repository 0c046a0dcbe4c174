// One process of `npm run simulate`. It sends each violation to its parent, and its summary so far now and then.
import { campaign } from './campaign.js';
import { loadSimulation } from './load.js';

// Every injected fault is an error, and their stacks would take much of the time.
Error.stackTraceLimit = 0;
process.on('disconnect', () => process.exit());

const REPORT_EVERY = 1000;

function withCpu(summary) {
  const { user, system } = process.cpuUsage();
  return { ...summary, totals: { ...summary.totals, cpuSeconds: (user + system) / 1e6 } };
}

function onRun(summary, violation) {
  if (violation) process.send({ violation });
  if (summary.totals.runs % REPORT_EVERY === 0) process.send({ summary: withCpu(summary) });
}

const [seed, runs, step] = process.argv.slice(2).map(Number);
const summary = await campaign(await loadSimulation(), { seed, runs, step, onRun });
process.send({ summary: withCpu(summary), isLast: true }, () => process.disconnect());
