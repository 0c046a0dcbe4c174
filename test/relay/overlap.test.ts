// When a new log may be trusted to hold all that a cursor has yet to read.
import { describe, expect, it } from 'vitest';
import { setPaused } from '../../src/relay/operations/operator.js';
import { codes, isRising, startRig, statuses } from '../support/rig.js';
import { FORMATS, T0 } from '../support/source.js';

const since = (source, time) => source.history.filter(({ events }) => events[0].time >= time);

/** The relay stores its start, and delivers nothing. */
async function startOnly(rig) {
  const report = await rig.call({ chooses: () => false });
  expect(report).toMatchObject({ delivered: 0, problems: [] });
}

describe.each(FORMATS)('in %s', (format) => {
  it.each([
    ['earliest', { cluster: 'second' }, 'FAILOVER_UNPROVEN'],
    ['earliest', {}, 'FAILOVER_UNPROVEN'],
    [String(T0 + 2), { cluster: 'second' }, 'START_OUT_OF_RANGE'],
  ])('a start at %s halts if a later log takes over before the first read: %o', async (start, next, code) => {
    const rig = await startRig(format, { start });
    rig.source.run(10, 1);
    await startOnly(rig);
    rig.source.failover({ ...next, messages: since(rig.source, T0 + 5) });
    expect(codes(await rig.call())).toEqual([code]);
    expect(rig.hook.ids()).toEqual([]);
  });

  it("a start halts if the new log begins with a second heartbeat of its first change's second", async () => {
    const rig = await startRig(format);
    rig.source.run(1, 1);
    rig.source.heartbeat();
    rig.source.run(70);
    await startOnly(rig);
    rig.source.failover({ cluster: 'second', messages: rig.source.history.slice(2) });
    expect(codes(await rig.call())).toEqual(['FAILOVER_UNPROVEN']);
  });

  it('a start is found again, though its first change came long after its first heartbeat', async () => {
    const rig = await startRig(format);
    rig.source.run(1);
    rig.source.time += 200;
    rig.source.run(2, 1);
    await startOnly(rig);
    rig.source.failover({ cluster: 'second', messages: since(rig.source, T0 + 100) });
    expect(codes(await rig.call())).toEqual([]);
    expect(rig.hook.ids()).toEqual(rig.source.ids());
  });

  it('a relay that has seen only an empty log waits for a new one, and halts if that begins later', async () => {
    const { source, call } = await startRig(format);
    await call();
    source.failover({ cluster: 'second' });
    expect(statuses(await call())).toEqual(['waiting']);
    source.time += 50;
    source.run(2, 1);
    expect(codes(await call())).toEqual(['FAILOVER_UNPROVEN']);
  });

  it.each([
    ['a start that is waited for', true, 1],
    ['a start that is waited for, before the next heartbeat', true, 0],
    ['a new start', false, 1],
  ])('a row that is dated in the past does not show that a log reaches back to %s', async (_, isStored, seconds) => {
    const rig = await startRig(format, { start: String(T0 + 5) });
    rig.source.run(2);
    if (isStored) await rig.call();
    rig.source.run(100, 1);
    const cut = rig.source.end();
    rig.source.write([rig.source.insertEvent(1, { time: T0 - 500 })]);
    rig.source.run(seconds);
    rig.source.subscription.expire(0, cut);
    expect(codes(await rig.call())).toEqual(['START_OUT_OF_RANGE']);
  });

  it('nor that a new log reaches back to when the old one was empty', async () => {
    const { source, call } = await startRig(format);
    await call();
    source.failover({ cluster: 'second' });
    source.write([source.insertEvent(1, { time: T0 - 500 })]);
    expect(codes(await call())).toEqual(['FAILOVER_UNPROVEN']);
  });

  it('the last change is found again, though the old log lacked the heartbeats before it', async () => {
    const { source, hook, call } = await startRig(format);
    source.run(1);
    source.time += 200;
    source.encode([source.event({ kind: 'heartbeat' })]);
    source.failover({ messages: source.history.slice(0, 1) });
    source.insert(1);
    await call();
    source.run(2, 1);
    source.failover({ cluster: 'second' });
    expect(codes(await call())).toEqual([]);
    expect(hook.ids()).toEqual(source.ids());
  });

  it('a seek to a time is dropped if a new log begins after it, at offset 0', async () => {
    const rig = await startRig(format);
    const delivered = rig.source.run(5, 1);
    await rig.call();
    await rig.move({ seek: { at: 'time', time: T0 + 3 } });
    rig.source.run(20, 1);
    rig.source.failover({ cluster: 'second', messages: since(rig.source, T0 + 15) });
    expect(codes(await rig.call())).toEqual(['START_OUT_OF_RANGE']);
    expect(rig.hook.ids()).toEqual(delivered);
  });

  it.each([0, 300])('a new log that ends in the second of a last change dated %i s back is waited for', async (age) => {
    const { source, hook, call } = await startRig(format);
    source.run(5, 1);
    source.insert(1, { time: source.time - age });
    await call();
    source.failover({ cluster: 'second', messages: source.history.slice(0, -1) });
    expect(statuses(await call())).toEqual(['waiting']);
    source.replay(source.history.slice(-1));
    source.run(1, 1);
    await call();
    expect(hook.ids()).toEqual(source.ids());
  });

  it('a search of an empty log begins afresh in the next, though that has the same id', async () => {
    const { source, hook, call } = await startRig(format);
    source.insert(1);
    await call();
    source.run(2, 1);
    source.failover({ cluster: 'second', firstOffset: source.end() - 1, messages: [] });
    expect(statuses(await call())).toEqual(['waiting']);
    source.failover();
    expect(codes(await call())).toEqual([]);
    expect(hook.ids()).toEqual(source.ids());
  });

  it('a search gets past an unreadable record, however short the calls', async () => {
    const { source, hook, plan, call } = await startRig(format);
    source.run(3, 1);
    await call();
    source.failover({ cluster: 'second', messages: [] });
    source.subscription.append(0, [{ timestamp: 0, headers: {}, value: Buffer.alloc(12, 0xff) }]);
    source.replay(source.history);
    source.run(1, 1);
    plan.limits = { seconds: '0.001' };
    for (let i = 0; i < 10 && hook.ids().length < 4; i++) await call();
    expect(hook.ids()).toEqual(source.ids());
  });

  it('a new sink starts with the slowest, though the others stand in two logs within one second', async () => {
    const rig = await startRig(format);
    const { source, plan } = rig;
    const slow = await rig.addSink('slow', { answer: () => 403 });
    source.run(1);
    source.insert(6);
    await rig.call();
    // Only the slow sink finds its place in the new log, at a higher offset than the other has in the old.
    await setPaused({ name: 'test', topic: 'changes', store: rig.store, clock: rig.clockAhead(0) }, ['hook'], true);
    source.failover({ cluster: 'second', firstOffset: 900 });
    await rig.call();
    slow.answer = () => 200;
    plan.sinks[1].name = 'renamed';
    await rig.call();
    expect(slow.ids()).toEqual(source.ids());
  });

  it('a new sink halts where the slowest has expired, and is repeated only beyond a faster one', async () => {
    const rig = await startRig(format, { limits: { changes: '1' } });
    const { source, plan } = rig;
    const home = { name: 'test', topic: 'changes', store: rig.store, clock: rig.clockAhead(0) };
    await rig.addSink('fast');
    source.insert(2);
    const expiredBelow = source.end();
    source.insert(2);
    await rig.call();
    await setPaused(home, ['hook'], true);
    for (let i = 0; i < 2; i++) await rig.call();
    source.replay(source.history);
    source.subscription.expire(0, expiredBelow);
    plan.sinks[0].name = 'renamed';
    expect(codes(await rig.call())).toEqual(['POSITION_EXPIRED']);
    expect(rig.hook.ids()).toEqual([1]);
  });

  it("a sink's sequences go on rising when it is given its old name again", async () => {
    const { source, hook, plan, call } = await startRig(format);
    source.run(2, 1);
    await call();
    const { name } = plan.sinks[0];
    plan.sinks[0].name = 'renamed';
    for (const cluster of ['second', 'third']) {
      source.failover({ cluster });
      source.run(1, 1);
      await call();
    }
    plan.sinks[0].name = name;
    source.run(1, 1);
    await call();
    expect(hook.ids()).toEqual([1, 2, 3, 4, 3, 4, 5]);
    expect(isRising(hook.changes.map(({ sequence }) => sequence))).toBe(true);
  });

  it('a lagging log with the same id and higher offsets is waited for, once it shows that it is another', async () => {
    const { source, hook, call } = await startRig(format);
    source.run(1, 1);
    source.time += 100;
    source.run(1, 2);
    await call();
    source.failover({ firstOffset: 900, messages: source.history.slice(0, -1) });
    expect(statuses(await call())).toEqual(['waiting']);
    source.replay(source.history.slice(-1));
    source.run(1, 1);
    await call();
    expect(hook.ids()).toEqual(source.ids());
  });

  it("a renamed sink's sequences go on rising, though another sink is slower", async () => {
    const rig = await startRig(format);
    await rig.addSink('slow', { answer: () => 403 });
    rig.source.insert(2);
    await rig.move({ seek: { at: 'earliest' } });
    await rig.call();
    rig.source.insert(1);
    rig.plan.sinks[0].name = 'renamed';
    await rig.call();
    expect(rig.hook.ids()).toEqual([1, 2, 1, 2, 3]);
    expect(isRising(rig.hook.changes.map(({ sequence }) => sequence))).toBe(true);
  });
});

it.each([
  ['', true],
  [', while that is silent', false],
])("one shard's old heartbeat does not show that retention has spared another's changes%s", async (_, speaks) => {
  const rig = await startRig('tencent-protobuf', { start: String(T0 + 5) });
  const { source } = rig;
  for (const shard of ['a', 'b']) source.heartbeat(shard);
  await rig.call();
  source.insert(1, { shard: 'b', time: T0 + 10 });
  source.subscription.expire(0, source.end());
  source.time++;
  source.heartbeat('a');
  source.time += 20;
  source.heartbeat(speaks ? 'b' : 'a');
  expect(codes(await rig.call())).toEqual(['START_OUT_OF_RANGE']);
});

it('a message that only begins before a start time does not show that retention has spared all since', async () => {
  const { source, call } = await startRig('tencent-protobuf', { start: String(T0) });
  source.time += 3;
  source.insert(1);
  source.subscription.expire(0, source.end());
  source.write([source.insertEvent(1, { time: T0 - 100 }), source.insertEvent(1)]);
  source.heartbeat();
  expect(codes(await call())).toEqual(['START_OUT_OF_RANGE']);
});

it('a last fragment that is sent twice does not pass for the message that ended there in the old log', async () => {
  const { source, hook, plan, call } = await startRig('tencent-protobuf', {
    fragmentBytes: 150,
    limits: { changes: '1' },
  });
  const records = source.encode([source.insertEvent(4)]);
  source.subscription.append(0, [records[0], ...records]);
  await call();
  const rewritten = [...records, records.at(-1)].map((record) => ({ ...record, timestamp: record.timestamp + 5000 }));
  source.subscription.failover({ rewrite: () => rewritten });
  plan.limits = {};
  await call();
  expect(hook.ids()).toEqual(source.ids());
});
