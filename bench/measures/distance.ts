import { callOf, type Ports, SINKS, startRelay } from '../relay/relay.js';
import { ratioOf, spreadOf } from '../report/statistics.js';
import { Progress, steadyRates } from '../rig/progress.js';
import { startReceiver } from '../rig/receiver.js';
import type { Rig } from '../rig/rig.js';
import { RowChecker, readExpectedRows } from '../rig/row-checker.js';
import type { Topic } from '../rig/topic.js';
import { type Bench, type Findings, repeat } from './measure.js';

export const ROUND_TRIP_MS = 50;
/** A call that has not drained the topic by then is measured on what it did deliver. */
const CALL_SECONDS = 5;
const IN_FLIGHT = 64;
/** So many requests hold a third of the usual stream, so they get a longer one. */
const LONGER = 4;

/** The same servers, each behind a proxy that delays. */
async function distant(rig: Rig, ports: Ports): Promise<Ports> {
  const proxied = {};
  for (const [name, port] of Object.entries({ broker: rig.brokerPort, ...ports })) {
    proxied[name] = (await rig.proxies.open(port, { roundTripMs: ROUND_TRIP_MS, isKafka: name === 'broker' })).port;
  }
  return proxied as Ports;
}

/** Returns a webhook's rates with no proxy at all, and with broker, state and webhook all far away. */
async function ratesOf({ rig, format, effort }: Bench, topic: Topic, inFlight: number): Promise<number[][]> {
  const rows = inFlight > 1 ? await readExpectedRows(topic.expectedFile) : undefined;
  const relay = await startRelay(rig.folder, format, { sinks: { out: { ...SINKS.webhook, inFlight } } });
  const rateOf = async (isFar: boolean) => {
    const progress = new Progress(topic.changes);
    const checker = rows && new RowChecker(rows);
    const receiver = await startReceiver(topic.expectedFile, (count) => progress.note(count), checker);
    await rig.state.forget();
    const near = { state: rig.state.port, webhook: receiver.port };
    const { ended } = await relay.pass(callOf(topic, isFar ? await distant(rig, near) : near, CALL_SECONDS));
    receiver.finish(ended.delivered);
    return steadyRates(progress.samples).perSecond;
  };
  const pairs = await relay.during(async () => {
    await rateOf(false);
    return repeat(effort.fewerRuns, async () => [await rateOf(false), await rateOf(true)]);
  });
  return [0, 1].map((side) => pairs.map((pair) => pair[side]));
}

/** What distance costs a webhook, with one request at a time and with many in flight. */
export async function distance(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  const [oneNear, oneFar] = await ratesOf(bench, await rig.topic(format, effort.changes), 1);
  const [near, far] = await ratesOf(bench, await rig.topic(format, LONGER * effort.changes), IN_FLIGHT);
  const away = `${ROUND_TRIP_MS} ms away`;
  return {
    figures: {
      'Changes a second to a webhook, on loopback': spreadOf(oneNear),
      [`Changes a second to a webhook, ${away}`]: spreadOf(oneFar),
      [`Changes a second to a webhook with ${IN_FLIGHT} requests in flight, on loopback`]: spreadOf(near),
      [`Changes a second to a webhook with ${IN_FLIGHT} requests in flight, ${away}`]: spreadOf(far),
    },
    targets: [
      {
        name: `rate to a webhook ${away} with requests in flight, over that on loopback`,
        value: ratioOf(far, near),
        bound: { atLeast: 0.5 },
      },
    ],
  };
}
