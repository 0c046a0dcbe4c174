// A new log begins after the cursor, and only later has a heartbeat from before it. That heartbeat may be trusted in a
// replay, but not after the source's clock was set back.
import { describe, expect, it } from 'vitest';
import { codes, startRig, statuses } from '../support/rig.js';
import { FORMATS, T0 } from '../support/source.js';

const withEvents = (messages, change) =>
  messages.map((message) => ({ ...message, events: message.events.map((event) => ({ ...event, ...change(event) })) }));

/** The sink gets row 1. Row 2 is unread, and comes before `kept`, with which every new log of these tests begins. */
async function afterOneRow(format, laterSeconds = 3) {
  const rig = await startRig(format);
  const { source } = rig;
  source.insert(1);
  const afterFirstRow = source.history.length;
  source.run(10);
  await rig.call();
  source.run(1, 1);
  const afterSecondRow = source.history.length;
  source.run(laterSeconds, 1);
  return { ...rig, replayed: source.history.slice(afterFirstRow), kept: source.history.slice(afterSecondRow) };
}

/** Sets the source's clock back to before the cursor, and returns the messages of the next 100 seconds. */
function setClockBack(source) {
  const from = source.history.length;
  source.time = T0 + 2;
  source.run(100, 1);
  return source.history.slice(from);
}

describe.each(FORMATS)('in %s, a new log that begins after the cursor', (format) => {
  it.each([
    { name: 'at once', laterSeconds: 3, shift: 0 },
    { name: 'minutes later', laterSeconds: 150, shift: 0 },
    { name: 'with other binlog positions than the old log', laterSeconds: 3, shift: 10_000 },
  ])('is read from a replay that comes $name', async ({ laterSeconds, shift }) => {
    const { source, hook, call, kept, replayed } = await afterOneRow(format, laterSeconds);
    const messages = withEvents([...kept, ...replayed], ({ position }) => ({ position: position + shift }));
    source.failover({ cluster: 'second', messages });
    expect(codes(await call())).toEqual([]);
    expect(hook.ids()).toEqual(source.ids());
  });

  it('is waited for while the replay is under way', async () => {
    const { source, hook, call, kept, replayed } = await afterOneRow(format);
    source.failover({ cluster: 'second', messages: [...kept, ...replayed.slice(0, 2)] });
    expect(statuses(await call())).toEqual(['waiting']);
    source.replay(replayed.slice(2));
    expect(codes(await call())).toEqual([]);
    expect(hook.ids()).toEqual(source.ids());
  });

  it.each([
    { name: 'the clock was set back', logOf: (kept, later) => [...kept, ...later] },
    {
      name: 'the clock was set back, and a replay covers that moment',
      logOf: (kept, later) => [...kept, ...later.slice(0, 2), ...kept, ...later],
    },
    {
      name: 'the source switched to a server with a slower clock and lower positions',
      logOf: (kept, later) => [...withEvents(kept, ({ position }) => ({ position: position + 10_000 })), ...later],
    },
  ])('halts if $name', async ({ logOf }) => {
    const { source, hook, call, kept } = await afterOneRow(format);
    source.failover({ cluster: 'second', messages: logOf(kept, setClockBack(source)) });
    expect(codes(await call())).toEqual(['FAILOVER_UNPROVEN']);
    expect(hook.ids()).toEqual([1]);
  });

  it('halts if the replay does not reach back to the cursor', async () => {
    const { source, hook, call, kept } = await afterOneRow(format);
    source.failover({ cluster: 'second', messages: [...kept.slice(2), ...kept] });
    expect(codes(await call())).toEqual(['FAILOVER_UNPROVEN']);
    expect(hook.ids()).toEqual([1]);
  });
});
