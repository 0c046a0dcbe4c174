import crypto from 'node:crypto';
import { expect, it, onTestFinished, vi } from 'vitest';
import { KafkaBroker } from '../../src/broker/kafka-broker.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { Subscription } from '../../src/sandbox/subscription.js';

const signal = new AbortController().signal;

async function start(mechanism) {
  const sandbox = await startSandbox(new Subscription({ format: 'tencent-protobuf' }), { password: 'right' });
  onTestFinished(() => sandbox.close());
  const addresses = [{ host: '127.0.0.1', port: sandbox.port }];
  const brokerWith = (password) =>
    new KafkaBroker({ addresses, topic: 'changes', maxFetchVersion: 6, login: { mechanism, user: 'u', password } });
  return { sandbox, brokerWith };
}

it.each(['scram-sha-256', 'scram-sha-512'])('%s salts a password once for all its connections', async (mechanism) => {
  const { brokerWith } = await start(mechanism);
  const salting = vi.spyOn(crypto, 'pbkdf2');
  onTestFinished(() => salting.mockRestore());
  const broker = brokerWith('right');
  for (let connections = 0; connections < 3; connections++) expect(await broker.partitions(signal)).toEqual([0]);
  expect(salting).toHaveBeenCalledTimes(1);
  await expect(brokerWith('wrong').partitions(signal)).rejects.toMatchObject({ kind: 'access' });
});

it('logs in once to commit, if the first broker is the coordinator', async () => {
  const { sandbox, brokerWith } = await start('plain');
  await brokerWith('right').commit('group', 0, { offset: 0, metadata: '' }, signal);
  expect(sandbox.requests).toMatchObject({ SaslHandshake: 1, OffsetCommit: 1 });
  await vi.waitFor(() => expect(sandbox.connections()).toBe(0));
});
