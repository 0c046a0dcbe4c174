import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { createSink } from '../../src/sinks/redis/sink.js';
import { changeOf } from '../outputs/samples.js';
import { contextOf, history, ORDERS, sinkContract } from '../sinks/contract.js';
import { buildFunction } from '../support/cli.js';
import { dynamoState } from '../support/dynamo.js';
import { startProxy } from '../support/proxy.js';
import { startRig } from '../support/rig.js';
import { type Redis, startRedis } from './redis/server.js';

const never = new AbortController().signal;
let redis: Redis;

beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis?.stop());
beforeEach(async () => void (await redis.cli('FLUSHALL')));

const urlOf = (login = '', port = redis.port) => `redis://${login}127.0.0.1:${port}`;
const entries = async () => (await redis.cli('XRANGE', 'changes', '-', '+')).map(([, fields]) => fields);

function open(options) {
  const sink = createSink({ url: urlOf(), ...options }, contextOf());
  onTestFinished(() => sink.close());
  return { sink, write: (changes) => sink.write({ changes, epoch: 0, partition: 0 }, never) };
}

sinkContract('redis stream', { order: 'partition' }, async () => {
  const proxy = await startProxy(redis.port);
  return {
    proxy,
    commit: /EXEC/,
    create: (context) => createSink({ url: urlOf('', proxy.port), stream: 'changes' }, context),
    arrived: async () => (await entries()).map((fields) => JSON.parse(fields[5]).after),
  };
});

describe('the redis sink', () => {
  const keys = { 'shop.orders': ['order:{id}', 'note:{note}'] };

  it('deletes the keys of both images and no other, whatever a value holds', async () => {
    const odd = 'note:*\r\nFLUSHALL\r\n订单';
    await redis.cli(
      '-n',
      '3',
      'MSET',
      ...['order:1', 'order:2', 'order:3', 'note:a', 'note:b', odd].flatMap((key) => [key, 'x']),
    );
    const change = changeOf(ORDERS, [1, 0, 'a'], [2, 0, odd.slice(5)]);
    expect(await open({ keys, url: `${urlOf()}/3` }).write([change])).toEqual({ durable: 1 });
    expect((await redis.cli('-n', '3', 'KEYS', '*')).sort()).toEqual(['note:b', 'order:3']);
  });

  it('deletes the keys of what came before a change that it refuses', async () => {
    await redis.cli('MSET', 'order:1', 'x', 'order:3', 'x');
    const changes = [
      [1, 0, 'a'],
      [2, 0, undefined],
      [3, 0, 'a'],
    ].map((row) => changeOf(ORDERS, row, null));
    expect(await open({ keys }).write(changes)).toMatchObject({ durable: 1, isNextRefused: true });
    expect(await redis.cli('KEYS', '*')).toEqual(['order:3']);
  });

  it('counts no deletion in an outage, and goes on after it', async () => {
    await redis.cli('SET', 'order:0', 'x');
    const proxy = await startProxy(redis.port);
    const { write } = open({ keys, url: urlOf('', proxy.port) });
    proxy.refuse();
    await expect(write(history(1))).rejects.toMatchObject({ code: 'SINK_UNAVAILABLE' });
    proxy.restore();
    expect(await write(history(1))).toEqual({ durable: 1 });
    expect(await redis.cli('KEYS', '*')).toEqual([]);
  });

  it('appends each message with its id and sequence', async () => {
    await open({ stream: 'changes', output: 'flink' }).write([changeOf(ORDERS, [1, 0, 'a'], [1, 1, 'b'])]);
    expect(await entries()).toEqual([
      ['id', '0-1042-0-t8dsw0-1-1', 'sequence', '000000-0000000000001042-000000000-1', 'change', '-U[1, 0, a]'],
      ['id', '0-1042-0-t8dsw0-1-2', 'sequence', '000000-0000000000001042-000000000-2', 'change', '+U[1, 1, b]'],
    ]);
  });

  it('appends a commit mark after its row', async () => {
    const row = changeOf(ORDERS, null, [1, 0, 'a']);
    await open({ stream: 'changes' }).write([row, { op: 'commit', origin: row.origin, index: 0, tables: [] }]);
    expect((await entries()).map((fields) => fields[1])).toEqual(['0-1042-0-t8dsw0-1', '0-1042-0-t8dsw0-1-tx']);
  });

  it('trims a stream to no less than maxlen', async () => {
    await open({ stream: 'changes', maxlen: '50' }).write(history(400));
    expect(await redis.cli('XLEN', 'changes')).toSatisfy((length) => length >= 50 && length < 150);
  });

  it('takes a full server for an outage, and appends nothing to it', async () => {
    await redis.cli('CONFIG', 'SET', 'maxmemory', '1');
    onTestFinished(async () => void (await redis.cli('CONFIG', 'SET', 'maxmemory', '0')));
    await expect(open({ stream: 'changes' }).write(history(5))).rejects.toMatchObject({ code: 'SINK_UNAVAILABLE' });
    expect(await entries()).toEqual([]);
  });

  it('blames the setting for a key of another type', async () => {
    await redis.cli('SET', 'changes', 'x');
    const { sink, write } = open({ stream: 'changes' });
    const fault = { code: 'SINK_DENIED', message: expect.stringContaining('WRONGTYPE') };
    await expect(write(history(2))).rejects.toMatchObject(fault);
    await expect(sink.check(never)).rejects.toMatchObject(fault);
  });

  it.each([
    [{ keys }, ['~order:*', '~note:*', '+del', '+ping']],
    [{ stream: 'changes' }, ['~changes', '+xadd', '+xlen', '+multi', '+exec']],
  ])('needs for %j only the documented permissions, and the right password', async (options, rules) => {
    await redis.cli('ACL', 'SETUSER', 'relay', 'reset', 'on', '>p@ss/%', ...rules);
    const { sink, write } = open({ ...options, url: urlOf('relay:p%40ss%2F%25@') });
    await sink.check(never);
    expect(await write(history(2))).toEqual({ durable: 2 });
    await expect(open({ ...options, url: urlOf('relay@'), password: 'wrong' }).write(history(2))).rejects.toMatchObject(
      {
        code: 'SINK_DENIED',
        message: `Redis at 127.0.0.1:${redis.port} answered WRONGPASS.`,
      },
    );
  });

  it('runs in a bundle, and leaves nothing open', async () => {
    const { source, sandbox } = await startRig('alibaba-avro');
    source.insert(5);
    const { invoke } = await buildFunction({
      name: 'shop',
      source: { format: 'alibaba-avro', brokers: sandbox.address, topic: 'changes' },
      state: await dynamoState(),
      sinks: {
        feed: { type: 'redis', url: urlOf(), stream: 'changes' },
        cache: { type: 'redis', url: urlOf(), keys: { 'shop.orders': 'order:{id}' } },
      },
    });
    await redis.cli('SET', `order:${source.ids()[0]}`, 'x');
    expect(await invoke()).toMatchObject({ report: { problems: [] }, leftOpen: [] });
    expect(await redis.cli('KEYS', '*')).toEqual(['changes']);
    expect(await entries()).toHaveLength(5);
  });
});
