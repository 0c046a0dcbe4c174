// The relay that an earlier release began, and that the tests go on with.
import { fileURLToPath } from 'node:url';
import { systemClock } from '../../../src/core/clock.js';
import { T0 } from '../../support/source.js';

export const SAMPLES = fileURLToPath(new URL('../../fixtures/upgrade', import.meta.url));

/** `limit` is the most changes that a call gives each sink. */
export function settingsOf({ brokers, statePath, postgresUrl, mysqlUrl, webhookUrl, limit }) {
  return {
    name: 'shop',
    source: { format: 'tencent-protobuf', brokers, topic: 'changes', start: 'earliest' },
    state: { type: 'file', path: statePath },
    ...(limit && { limits: { changes: limit } }),
    sinks: {
      postgres: { type: 'postgres', url: postgresUrl },
      mysql: { type: 'mysql', url: mysqlUrl },
      postgresHistory: { type: 'postgres', url: postgresUrl, mode: 'history', into: 'shop.history' },
      mysqlHistory: { type: 'mysql', url: mysqlUrl, mode: 'history', into: 'shop.history' },
      webhook: { type: 'webhook', url: webhookUrl, batch: 3 },
    },
  };
}

/** For a call that is made this many seconds after the log begins, so that nothing depends on the day of a test. */
export function surroundingsAt(seconds) {
  const began = Date.now();
  const clock = { ...systemClock, now: () => (T0 + seconds) * 1000 + Date.now() - began };
  return { clock, logger: { info() {}, warn() {} } };
}

/** Adds what a call's report says that each sink was given. */
export function addDelivered(counts, { partitions }) {
  for (const { sink, delivered } of partitions.flatMap(({ sinks }) => sinks))
    counts[sink] = (counts[sink] ?? 0) + delivered;
  return counts;
}

/** A webhook's change, in the form of `Stream.changes`. */
export function briefOf({ op, sql, table, before, after }) {
  return op === 'ddl' ? [op, sql] : [op, table, before, after];
}
