import { describe, expect, it } from 'vitest';
import { startReceiver } from '../support/receiver.js';
import { startRig } from '../support/rig.js';
import { FORMATS } from '../support/source.js';

const DAY_MS = 24 * 3_600_000;

async function start(format, options, transform) {
  const rig = await startRig(format);
  const alarm = await startReceiver();
  rig.plan.alerts = { webhook: alarm.url };
  Object.assign(rig.plan.sinks[0], { transform }).options = { url: rig.hook.url, ...options };
  return {
    ...rig,
    truncate: () => rig.source.write([rig.source.event({ kind: 'ddl', database: 'shop', sql: 'TRUNCATE orders' })]),
    alerts: (which) =>
      alarm.requests.flatMap(({ body }) => JSON.parse(body)[which]).filter(({ kind }) => kind === 'warning'),
    async warningsAfter(days) {
      const { problems, partitions } = await rig.call({ clock: rig.clockAhead(days * DAY_MS) });
      expect(problems).toEqual([]);
      return partitions[0].sinks[0].warnings ?? [];
    },
  };
}

describe.each(FORMATS)('a TRUNCATE from %s', (format) => {
  it.each([
    [{ output: 'debezium' }, undefined],
    [{ output: 'canal' }, undefined],
    [{}, { select: 'id' }],
  ])('is alerted once and stands for a week, under %j and %j', async (options, transform) => {
    const { source, hook, truncate, alerts, warningsAfter } = await start(format, options, transform);
    const warning = expect.stringMatching(/of 2026-01-05T08:00:00Z .* rows of shop.orders/);
    truncate();
    expect(await warningsAfter(0)).toEqual([warning]);
    source.insert(1);
    expect(await warningsAfter(6)).toEqual([warning]);
    source.insert(1);
    expect(await warningsAfter(8)).toEqual([]);
    expect([hook.changes.length, alerts('firing').length, alerts('resolved').length]).toEqual([2, 1, 1]);
  });

  it.each([
    [{ output: 'debezium', truncate: 'ignore' }, undefined],
    [{}, { where: 'id > 0' }],
    [{}, undefined],
  ])('gives no warning under %j and %j', async (options, transform) => {
    const { truncate, warningsAfter } = await start(format, options, transform);
    truncate();
    expect(await warningsAfter(0)).toEqual([]);
  });
});
