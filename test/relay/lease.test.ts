import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../../src/core/clock.js';
import { RelayError } from '../../src/core/errors.js';
import { Call } from '../../src/relay/call.js';
import { takeLease } from '../../src/relay/checkpoint/take-lease.js';
import { deadlinesOf } from '../../src/relay/deadlines.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { gate } from '../support/receiver.js';
import { codes, startRig } from '../support/rig.js';

const KEY = 'partition#test#changes#0';
const unavailable = () => new RelayError('STATE_UNAVAILABLE', { message: 'No answer.', nextStep: 'Wait.' });

describe('the lease', () => {
  it('lets only one of many calls at once read each partition', async () => {
    const { source, hook, call } = await startRig('tencent-protobuf', { partitions: 3 });
    source.run(200, 2);
    const reports = await Promise.all([call(), call(), call(), call()]);

    expect(reports.flatMap(codes)).toEqual([]);
    expect(reports.flatMap(({ partitions }) => partitions.map(({ lease }) => lease))).toContain('taken');
    expect(hook.ids().sort((a, b) => a - b)).toEqual(source.ids());
  });

  it('fences a call whose clock is behind', async () => {
    const { source, hook, store, plan, call } = await startRig('alibaba-avro');
    plan.sinks[0].options.batch = '1';
    source.insert(3);
    const { open, opened } = gate();
    hook.answer = () => (hook.requests.length === 1 ? opened : 200);
    const stalled = call();
    await vi.waitFor(() => expect(hook.requests).toHaveLength(1));
    source.insert(2);
    await call({ clock: { ...systemClock, now: () => Date.now() + 60_000 } });
    const saved = await store.read(KEY);

    open();
    expect((await stalled).partitions[0].lease).toBe('lost');
    expect(await store.read(KEY)).toEqual(saved);
    expect(hook.ids().slice(0, 5)).toEqual(source.ids());
  });

  it('is lost to another call even if this call has released it once before', async () => {
    const rig = await startRig('alibaba-avro');
    const take = async (call) => (await takeLease(call, 0, null, { topic: [], partition: ['hook'] })).lease;
    const callAt = async (ms) => {
      const call = new Call(await wireRelay(rig.plan, { store: rig.store, clock: rig.clockAhead(ms) }), {});
      onTestFinished(() => call.end());
      return call;
    };
    const stalled = await callAt(0);
    await (await take(stalled)).release();
    const second = await take(stalled);
    await take(await callAt(60_000));
    await second.save();
    expect([second.isLost, second.ended.aborted]).toEqual([true, true]);
  });

  it.each(['throws', 'answers false'])(
    'recognises its own writes when the store applies each and then %s',
    async (how) => {
      const { source, hook, store, call } = await startRig('alibaba-avro');
      const swap = store.swap.bind(store);
      store.swap = async (...args) => {
        if ((await swap(...args)) && how === 'throws') throw unavailable();
        return false;
      };
      for (let i = 0; i < 2; i++) {
        source.insert(3);
        expect(await call()).toMatchObject({ problems: [], partitions: [{ lease: 'held' }] });
      }
      expect(hook.ids()).toEqual(source.ids());
    },
  );

  it('stops delivering, and fails, once the store refuses to save', async () => {
    const { source, hook, store, plan, call } = await startRig('alibaba-avro');
    plan.sinks[0].options.batch = '1';
    source.insert(100);
    hook.answer = () => {
      store.swap = () => Promise.reject(new RelayError('STATE_REFUSED', { message: 'Denied.', nextStep: 'Allow it.' }));
      return new Promise((resolve) => setTimeout(resolve, 100));
    };
    expect(codes(await call())).toEqual(['STATE_REFUSED']);
    expect(hook.changes.length).toBeLessThan(100);
  });

  it('costs an idle call two writes', async () => {
    const { source, store, call } = await startRig('alibaba-avro');
    source.insert(1);
    await call();
    const swap = vi.spyOn(store, 'swap');
    await call();
    expect(swap).toHaveBeenCalledTimes(2);
  });
});

describe('stored state', () => {
  it.each([
    { name: 'a newer format', value: { format: 2, sinks: {} }, says: 'newer' },
    {
      name: 'a cursor without an offset',
      value: { format: 1, sinks: { hook: { position: { epoch: 0, cursor: {} } } } },
      says: 'damaged',
    },
    { name: 'something else', value: [], says: 'damaged' },
  ])('with $name is refused and left as it is', async ({ value, says }) => {
    const { source, hook, store, call } = await startRig('alibaba-avro');
    source.insert(1);
    await store.swap(KEY, undefined, value);
    expect((await call()).problems).toMatchObject([
      { code: 'STATE_UNREADABLE', message: expect.stringContaining(says) },
    ]);
    expect(await store.read(KEY)).toEqual({ version: 1, value });
    expect(hook.requests).toEqual([]);
  });

  it('reports a partition that the broker has lost, and serves the others', async () => {
    const wide = await startRig('tencent-protobuf', { partitions: 2 });
    await wide.call();
    const narrow = await startRig('tencent-protobuf');
    narrow.source.insert(1);
    expect(codes(await narrow.call({ store: wide.store }))).toEqual(['PARTITION_MISSING']);
    expect(narrow.hook.ids()).toEqual([1]);
  });
});

describe('deadlines', () => {
  it.each([
    { seconds: undefined, platform: undefined, expected: { work: 50_000, io: 53_000, lease: 54_500 } },
    { seconds: 10, platform: 60_000, expected: { work: 10_000, io: 13_000, lease: 14_500 } },
    { seconds: undefined, platform: 60_000, expected: { work: 55_500, io: 58_500, lease: 60_000 } },
    { seconds: 50, platform: 3000, expected: { work: 1500, io: 2250, lease: 3000 } },
  ])('leave time to finish and to save: $seconds s within $platform ms', ({ seconds, platform, expected }) => {
    expect(deadlinesOf(0, seconds, platform)).toEqual(expected);
  });
});
