import { expect, it } from 'vitest';
import { brokerFault, NoAnswer } from '../../src/broker/faults.js';
import { examine } from '../../src/relay/operations/doctor.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { startRig } from '../support/rig.js';

it.each([
  { stage: 'metadata', name: 'login' },
  { stage: 'greeting', name: 'connection' },
])('a broker that stops answering at the $stage fails the $name check', async ({ stage, name }) => {
  const { plan, store, sandbox } = await startRig('alibaba-avro');
  const context = { address: sandbox.address, stage, topic: 'changes', user: 'reader', usesTls: false };
  const broker = { partitions: () => Promise.reject(brokerFault(new NoAnswer('no answer'), context)) };
  const checks = await examine({ ...(await wireRelay(plan, { store })), broker }, true);
  expect(checks.filter(({ result }) => result === 'failed')).toMatchObject([
    { name, problem: { code: 'BROKER_UNAVAILABLE' } },
  ]);
});
