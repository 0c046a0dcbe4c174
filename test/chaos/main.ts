// npm run chaos -- [--quick] [--format F] [--changes N] [--faults N] [--changes-per-ddl N] [--seed S] [--verbose]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { Faults } from './faults.js';
import { startServers } from './servers.js';
import { runSubscription } from './subscription.js';

/** The partitions of each subscription that a format's changes and faults are shared among. */
const LAYOUTS = { 'alibaba-avro': [1], 'tencent-protobuf': [1, 4] };
const FULL = { changes: 1_000_000, faults: 200, changesPerDdl: 2000 };
const QUICK = { changes: 10_000, faults: 10, changesPerDdl: 400 };

function whole(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const given = new Command('npm run chaos --')
  .option('--quick', 'a short run, with one fault of each kind')
  .addOption(new Option('--format <format>', 'only this format').choices(Object.keys(LAYOUTS)))
  .option('--changes <n>', 'the least number of changes for each format', whole)
  .option('--faults <n>', 'the least number of faults for each format', whole)
  .option('--changes-per-ddl <n>', 'how often, on average, a schema is changed', whole)
  .option('--seed <n>', 'chooses the workload and the faults', whole, 1)
  .option('--verbose', 'print each call, fault and statement of DDL')
  .parse()
  .opts();
const options = { ...(given.quick ? QUICK : FULL), ...given };

const startedAt = Date.now();
const log = (text) => options.verbose && console.log(`${((Date.now() - startedAt) / 1000).toFixed(2)} ${text}`);
const stops = [];
const onStop = (stop) => stops.push(stop);

async function exit(status) {
  for (const stop of stops.splice(0).reverse()) await stop();
  process.exit(status);
}

async function runFormat(format, servers, folder) {
  const began = Date.now();
  const dice = new SeededRandom(options.seed + format.length);
  const faults = new Faults({ servers, dice, log, isQuick: options.quick });
  const totals = {};
  const findings = [];
  for (const partitions of LAYOUTS[format]) {
    const share = (count) => Math.ceil(count / LAYOUTS[format].length);
    const plan = {
      name: `${format}-${partitions}`,
      format,
      partitions,
      changes: share(options.changes),
      faults: share(options.faults),
      changesPerDdl: options.changesPerDdl,
      seed: Math.imul(options.seed, 2654435761) + 1000 * format.length + 10 * partitions,
    };
    const result = await runSubscription(plan, { servers, faults, folder, log, onStop });
    for (const [name, count] of Object.entries(result.counts)) totals[name] = (totals[name] ?? 0) + count;
    findings.push(...result.findings);
  }
  const kinds = Object.entries(faults.counts).map(([name, count]) => `${count} ${name}`);
  console.log(`
${format}, seed ${options.seed}, ${Math.round((Date.now() - began) / 1000)} s, ${totals.calls} calls
  changes          ${totals.changes} (${totals.ddl} DDL)
  faults           ${faults.total} (${kinds.join(', ')})
  lost             ${totals.lost}
  reordered        ${totals.reordered}
  altered          ${totals.altered}
  duplicated       ${totals.duplicated} (at the webhook, which allows it)
  cells different  ${totals.different} of ${totals.cells}
${findings.join('\n')}`);
  return findings.length === 0;
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => exit(1));
try {
  const folder = mkdtempSync(join(tmpdir(), 'dts-relay-chaos-'));
  onStop(() => rmSync(folder, { recursive: true, force: true }));
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const servers = await startServers(onStop);
  let hasPassed = true;
  for (const format of options.format ? [options.format] : Object.keys(LAYOUTS))
    hasPassed = (await runFormat(format, servers, folder)) && hasPassed;
  await exit(hasPassed ? 0 : 1);
} catch (error) {
  console.error(`The chaos run failed, with seed ${options.seed}.`, error);
  await exit(1);
}
