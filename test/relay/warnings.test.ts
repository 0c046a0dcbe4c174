import { expect, it } from 'vitest';
import { noticeLines } from '../../src/cli/report-text.js';
import { examine } from '../../src/relay/operations/doctor.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { startReceiver } from '../support/receiver.js';
import { startRig } from '../support/rig.js';

async function startWithOwnSink(options) {
  const rig = await startRig('alibaba-avro', options);
  const sink = {
    batchSize: 10,
    write: async ({ changes }) => ({ durable: changes.length }),
    async check(_signal, serverIds) {
      sink.serverIds = serverIds;
    },
    close: async () => {},
  };
  rig.plan.sinks = [{ name: 'own', type: 'own', tables: [], options: {} }];
  return { ...rig, sink, sinkTypes: { own: { createSink: () => sink } } };
}

it("a sink's warnings are reported and alerted until it looks again and finds none", async () => {
  const { source, plan, call, sink, sinkTypes } = await startWithOwnSink({ partitions: 2 });
  const alarm = await startReceiver();
  plan.alerts = { webhook: alarm.url };
  source.run(1, 1);
  const callWith = async (warnings) => {
    sink.warnings = warnings;
    const report = await call({ sinkTypes });
    expect(report.problems).toEqual([]);
    const sent = alarm.requests.splice(0).flatMap(({ body }) => JSON.parse(body).text.split('\n').slice(1));
    return { shown: noticeLines(report), sent };
  };

  const first = 'Sink "own": It has triggers. See "dts-relay status relay.yaml".';
  const second = 'Sink "own": It ignores case.';
  const triggers = 'It has triggers. See "dts-relay status".';
  expect(await callWith([triggers])).toEqual({ shown: [`Warning: ${first}`], sent: [first] });
  expect(await callWith(undefined)).toEqual({ shown: [`Warning: ${first}`], sent: [] });
  expect((await callWith([triggers, 'It ignores case.'])).sent).toEqual([second]);
  expect(await callWith([])).toEqual({ shown: [], sent: [`Resolved: ${first}`, `Resolved: ${second}`] });
  expect((await callWith(Array.from({ length: 5000 }, (_, i) => `Table ${i}.`))).shown).toHaveLength(11);
});

it('doctor gives a sink the server ids of every partition, and shows its warnings', async () => {
  const { source, plan, store, sink, sinkTypes } = await startWithOwnSink({ partitions: 2 });
  source.run(2, 1);
  sink.warnings = ['It has triggers.'];
  const relay = await wireRelay(plan, { store, sinkTypes });
  const createDecoder = (partition) => {
    const decoder = relay.format.createDecoder(partition);
    const append = (record, messages) => {
      decoder.append(record, messages);
      messages.endMessage(-1, -1, 70 + partition);
    };
    return { bookmark() {}, append, finish: () => decoder.finish() };
  };
  const checks = await examine({ ...relay, format: { ...relay.format, createDecoder } }, true);
  expect(sink.serverIds.toSorted()).toEqual([70, 71]);
  expect(checks.at(-1)).toEqual({ name: 'sink own', result: 'ok', detail: 'It has triggers.' });
});
