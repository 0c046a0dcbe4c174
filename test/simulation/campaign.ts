/** A break that only makes the code throw, as one with a stale name would, shows nothing about the checks. */
const CRASH = /^(Unexpected fault|The simulation threw)/;

function addTo(sums, counts) {
  for (const [key, count] of Object.entries(counts)) sums[key] = (sums[key] ?? 0) + count;
}

const emptySummary = () => ({ violations: [], faults: {}, halts: {}, totals: { runs: 0, runsWithHalts: 0 } });

export function addUp(summaries) {
  const sum = emptySummary();
  for (const summary of summaries) {
    for (const part of ['faults', 'halts', 'totals']) addTo(sum[part], summary[part]);
    sum.violations.push(...summary.violations);
  }
  sum.violations.sort((a, b) => a.seed - b.seed);
  return sum;
}

/** A run never leaves the queue of promise jobs, so output and signals need a turn between runs. */
const yieldToEvents = () => new Promise(setImmediate);

/** Runs the seeds from `seed` on, or every `step`th of them, and adds up what happened. */
export async function campaign(simulate, { seed = 1, runs, step = 1, onRun }) {
  const summary = emptySummary();
  const { violations, totals } = summary;
  for (let next = seed; next < seed + runs; next += step) {
    const result = await simulate(next);
    for (const part of ['faults', 'halts', 'totals']) addTo(summary[part], result[part]);
    if (Object.keys(result.halts).length > 0) totals.runsWithHalts++;
    const violation = result.violation && { seed: next, ...result.violation };
    if (violation) violations.push(violation);
    totals.runs++;
    onRun?.(summary, violation);
    await yieldToEvents();
  }
  return summary;
}

/** Returns the violation of a seed that fails with the break and passes without. It tries the break's own seed first. */
export async function catchBreak(simulate, broken, runs) {
  for (const seed of [broken.seed, ...Array.from({ length: runs }, (_, i) => i + 1)]) {
    const { violation } = await simulate(seed, { broken });
    const isExpected = violation && violation.invariant === (broken.invariant ?? violation.invariant);
    if (isExpected && !CRASH.test(violation.detail) && !(await simulate(seed)).violation) return { seed, ...violation };
    await yieldToEvents();
  }
  return undefined;
}
