// The relay whose stored data test/fixtures/stored holds. write-samples.ts runs its first part, and the tests the rest.
import { fileURLToPath } from 'node:url';
import { systemClock } from '../../src/core/clock.js';
import { callOnce } from '../../src/relay/run-call.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { T0 } from '../support/source.js';

export const SAMPLES = fileURLToPath(new URL('../fixtures/stored', import.meta.url));
/** The dead letter is of this row. */
export const REFUSED_ID = 5;

const PRODUCTS = {
  database: 'shop',
  name: 'products',
  columns: [{ name: 'id', type: 'integer' }],
  key: [0],
  estimate: 5,
  createdAt: 'then',
  foreignKeys: [],
};

/** Stands in for the source database, with the rows 101 to 105. */
const products = {
  describe: async () => PRODUCTS,
  chunk: async (_table, [after] = [0], limit) =>
    [101, 102, 103, 104, 105]
      .filter((id) => id > after)
      .slice(0, limit)
      .map((id) => [id]),
  close() {},
};

/** As a `relay.yaml` holds them. Each webhook has its own name for a path. */
export function hookSettings({ brokers, state, url, letters }) {
  const hook = (name, more = {}) => [name, { type: 'webhook', url: `${url}/${name}`, ...more }];
  return {
    name: 'shop',
    source: { format: 'tencent-protobuf', brokers, topic: 'changes', start: 'earliest' },
    state,
    alerts: { webhook: `${url}/alerts` },
    sinks: Object.fromEntries([
      hook('live', { tables: ['shop.*'], deadLetters: { type: 'file', path: letters } }),
      hook('paused'),
      hook('sought'),
      hook('loading'),
    ]),
  };
}

export function mirrorSettings({ brokers, url }) {
  return {
    name: 'shop',
    source: { format: 'alibaba-avro', brokers, topic: 'changes', start: 'earliest' },
    state: { type: 'postgres', url },
    sinks: { replica: { type: 'postgres', url } },
  };
}

/** Makes a call this many seconds after the log begins, so that nothing depends on the day on which a test runs. */
export async function callAt(seconds, plan) {
  const began = Date.now();
  const clock = { ...systemClock, now: () => (T0 + seconds) * 1000 + Date.now() - began };
  const relay = await wireRelay(plan, { clock, logger: { info() {}, warn() {} } });
  return callOnce({ ...relay, backfill: { source: products, acceptsCascades: false } });
}
