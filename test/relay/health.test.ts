import { describe, expect, it, vi } from 'vitest';
import { RelayError } from '../../src/core/errors.js';
import { setPaused } from '../../src/relay/operations/operator.js';
import { gate, startReceiver } from '../support/receiver.js';
import { codes, startRig, statuses } from '../support/rig.js';

const HOUR = 3600;
const first = (report) => report.partitions[0].sinks[0];
const near = (seconds) => expect.toSatisfy((value) => Math.abs(value - seconds) < 30);

describe('health', () => {
  it('tells an idle source from a stopped one and from a sink that is behind', async () => {
    const { source, hook, call, clockAhead } = await startRig('alibaba-avro');
    const after = async (seconds) => first(await call({ clock: clockAhead(seconds * 1000) }));
    source.insert(1);
    source.run(HOUR);
    expect(await after(HOUR)).toMatchObject({ status: 'caught-up', lagSeconds: 0, headroomSeconds: near(24 * HOUR) });
    expect(await after(HOUR + 400)).toMatchObject({ status: 'silent', lagSeconds: 0, silenceSeconds: near(400) });

    hook.answer = () => 403;
    source.insert(1);
    source.run(HOUR);
    expect(await after(2 * HOUR)).toMatchObject({
      status: 'failing',
      behind: HOUR + 2,
      lagSeconds: near(HOUR),
      headroomSeconds: near(23 * HOUR),
    });
    // Once the log is seen to shrink, its real length counts.
    source.subscription.expire(0, HOUR - 600);
    expect(await after(2 * HOUR)).toMatchObject({ headroomSeconds: near(600) });
  });
});

describe('alerts', () => {
  async function startWithAlerts() {
    const rig = await startRig('alibaba-avro');
    const alarm = await startReceiver();
    rig.plan.alerts = { webhook: alarm.url };
    const kinds = (alerts) => alerts.map(({ kind }) => kind);
    const news = () =>
      alarm.requests
        .splice(0)
        .map(({ body }) => JSON.parse(body))
        .map(({ firing, resolved }) => [kinds(firing), kinds(resolved)]);
    return { ...rig, alarm, news };
  }

  it('are sent once when a state begins, and once when it ends', async () => {
    const { source, hook, call, clockAhead, news } = await startWithAlerts();
    const twiceAfter = async (seconds) => {
      for (let i = 0; i < 2; i++) await call({ clock: clockAhead(seconds * 1000) });
      return news();
    };
    source.run(1, 1);
    expect(await twiceAfter(0)).toEqual([]);
    hook.answer = () => 422;
    source.run(1, 1);
    expect(await twiceAfter(10)).toEqual([[['halted'], []]]);
    expect(await twiceAfter(1000)).toEqual([[['lag'], []]]);
    expect(await twiceAfter(19 * HOUR)).toEqual([[['headroom'], []]]);
    hook.answer = () => 200;
    expect(await twiceAfter(19 * HOUR)).toEqual([[['silent'], ['halted', 'lag', 'headroom']]]);
  });

  it('are sent again if they did not arrive, and hold no row', async () => {
    const { source, hook, alarm, call } = await startWithAlerts();
    hook.answer = () => 422;
    source.insert(1, { note: 'private' });
    alarm.answer = () => (alarm.requests.length === 1 ? 500 : 200);
    for (let i = 0; i < 3; i++) await call();
    expect(alarm.requests).toHaveLength(2);
    expect(JSON.parse(alarm.requests[1].body).text).toMatch(/SINK_REFUSED.*dts-relay skip relay.yaml --sink hook/);
    expect(alarm.requests[1].body).not.toContain('private');
  });

  it('tell of a state store that is down, once', async () => {
    const { store, call, news } = await startWithAlerts();
    const read = vi
      .spyOn(store, 'read')
      .mockRejectedValue(new RelayError('STATE_REFUSED', { message: 'No.', nextStep: 'Allow it.' }));
    for (let i = 0; i < 2; i++) await call();
    expect(news()).toEqual([[['failing'], []]]);
    read.mockRestore();
    await call();
    expect(news()).toEqual([[[], ['failing']]]);
  });
});

it('a paused sink gets nothing and loses nothing, and the others go on', async () => {
  const rig = await startRig('alibaba-avro');
  const other = await rig.addSink('other');
  const home = { name: 'test', topic: 'changes', store: rig.store, clock: rig.clockAhead(0) };
  rig.source.insert(1);
  await rig.call();
  await setPaused(home, ['hook'], true);
  rig.source.insert(1);
  expect((await rig.call()).partitions[0].sinks).toMatchObject([
    { status: 'paused', behind: 3 },
    { status: 'caught-up' },
  ]);
  expect([rig.hook.ids(), other.ids()]).toEqual([[1], [1, 2]]);
  await setPaused(home, ['hook'], false);
  await rig.call();
  expect(rig.hook.ids()).toEqual([1, 2]);
});

describe('a wake-up that finds the lease taken', () => {
  async function startHeld(options) {
    const rig = await startRig('alibaba-avro');
    const { open, opened } = gate();
    rig.source.insert(1);
    rig.hook.answer = () => opened;
    const holder = rig.call(options?.(rig));
    await vi.waitFor(() => expect(rig.hook.requests).toHaveLength(1));
    rig.source.insert(1);
    return { ...rig, open, holder };
  }

  it('has its changes read by the call that holds it', async () => {
    const { hook, call, open, holder } = await startHeld();
    expect((await call()).partitions[0].lease).toBe('taken');
    open();
    expect((await holder).delivered).toBe(2);
    expect(hook.ids()).toEqual([1, 2]);
  });

  it('waits for a lease that is about to end, and no second call waits with it', async () => {
    const { hook, store, call, open, holder } = await startHeld((rig) => ({ deadline: rig.clockAhead(10_000).now() }));
    const waiter = call({ waitsForLease: true });
    await vi.waitFor(async () => expect((await store.read('partition#test#changes#0')).value.waiter).toBeDefined());
    expect((await call({ waitsForLease: true })).partitions[0].lease).toBe('taken');
    open();
    expect([(await holder).delivered, (await waiter).delivered]).toEqual([1, 1]);
    expect(hook.ids()).toEqual([1, 2]);
  });
});

it('a lingering call delivers what is written while it runs, and ends at a new failure', async () => {
  const { source, hook, plan, call } = await startRig('tencent-protobuf', { partitions: 2 });
  plan.linger = true;
  const calling = call();
  for (const total of [1, 2, 3]) {
    source.insert(1, { partition: total % 2 });
    await vi.waitFor(() => expect(hook.changes).toHaveLength(total), 5000);
  }
  hook.answer = () => 403;
  source.insert(1);
  const report = await calling;
  expect([codes(report), statuses(report)]).toEqual([['SINK_DENIED'], ['failing', 'caught-up']]);
});
