import { createHash } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startSandbox } from '../../src/sandbox/server.js';
import { HEAVY } from '../limits/cases.js';
import { expectRefusal, runProbe } from '../limits/run-probe.js';
import { buildFunction } from '../support/cli.js';
import { dynamoState } from '../support/dynamo.js';
import { startReceiver } from '../support/receiver.js';
import { FORMATS, Source } from '../support/source.js';
import { usePostgres } from './databases.js';

const MIB = 2 ** 20;
/** The memory of a function, as it is deployed by default. */
const FUNCTION_MIB = 1024;
const postgres = usePostgres();
const md5 = (text) => createHash('md5').update(text).digest('hex');

describe('under a memory cap', () => {
  // Each has a process of its own, since what one leaves with the allocator would count against the next.
  it.each(HEAVY)('%s is refused', async (name, _offer, code, words) =>
    expectRefusal((await runProbe([[name]]))[name], code, words),
  );
});

async function callFunction(source, sink, env = {}) {
  const sandbox = await startSandbox(source.subscription);
  onTestFinished(() => sandbox.close());
  const settings = { name: 'big', source: { format: source.format, brokers: sandbox.address, topic: 't' } };
  const { invoke } = await buildFunction({ ...settings, state: await dynamoState(), sinks: { sink } });
  return invoke({ ...env, NODE_OPTIONS: `--max-old-space-size=${Math.floor(FUNCTION_MIB * 0.9)}` }, 120);
}

it('halts at a record batch of 257 MiB without reading it', async () => {
  const source = new Source('alibaba-avro');
  const ids = source.insert(2);
  source.subscription.append(0, [{ timestamp: source.time * 1000, headers: {}, value: Buffer.alloc(257 * MIB) }]);
  const hook = await startReceiver();
  const { report, peakMegabytes } = await callFunction(source, { type: 'webhook', url: hook.url });
  expect(hook.ids()).toEqual(ids);
  expect(report.problems).toMatchObject([
    { code: 'BATCH_DAMAGED', message: expect.stringMatching('offset 6 .* larger than 256 MiB') },
  ]);
  expect(peakMegabytes).toBeLessThan(256);
});

it.each(
  FORMATS.flatMap((format) => [
    [format, 'webhook'],
    [format, 'postgres'],
  ]),
)('delivers a row of 64 MiB from %s to %s', async (format, type) => {
  const note = ''.padEnd(64 * MIB, 'A "long" note, number 7.\n');
  const source = new Source(format);
  for (const text of ['before', note, 'after']) source.insert(1, { note: text });
  const hook = await startReceiver();
  await postgres.reset();

  const url = type === 'webhook' ? hook.url : '${URL}';
  const { report, peakMegabytes } = await callFunction(source, { type, url }, { URL: postgres.url });
  console.log(`A row of 64 MiB from ${format} to ${type}: at most ${peakMegabytes} MiB resident`);
  expect(report).toMatchObject({ delivered: 3, problems: [] });
  const arrived =
    type === 'webhook'
      ? hook.changes.map(({ after }) => md5(after.note))
      : (await postgres.sql('SELECT md5(note) FROM shop.orders ORDER BY id')).flat();
  expect(arrived).toEqual(['before', note, 'after'].map(md5));
  expect(peakMegabytes).toBeLessThan(FUNCTION_MIB);
});
