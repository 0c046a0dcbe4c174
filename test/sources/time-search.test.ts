import { expect, it, onTestFinished } from 'vitest';
import { offsetBefore } from '../../src/relay/position/time-search.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { startRig } from '../support/rig.js';
import { T0 } from '../support/source.js';

/** Searches a log of one heartbeat a second, which has no time index. Fetches that overlap count as one round trip. */
async function search(seconds) {
  const { source, plan } = await startRig('alibaba-avro');
  source.run(seconds);
  const { broker, format, logger } = await wireRelay(plan);
  const log = await broker.open(0, new AbortController().signal);
  onTestFinished(() => log.close());
  let [waiting, roundTrips] = [0, 0];
  const fetch = (...request) => {
    if (waiting++ === 0) roundTrips++;
    return log.fetch(...request).finally(() => waiting--);
  };
  const unindexed = { partition: 0, fetch, offsetForTime: async () => undefined };
  const offset = await offsetBefore({ log: unindexed, format, logger }, await log.range(), T0 + 200);
  return { offset, roundTrips };
}

it('a search by time takes no more round trips in a long log than in a short one', async () => {
  const [short, long] = [await search(500), await search(22_000)];
  expect(long.roundTrips).toBe(short.roundTrips);
  for (const { offset } of [short, long]) {
    expect(offset).toBeGreaterThan(0);
    expect(offset).toBeLessThan(200);
  }
});
