import { once } from 'node:events';
import type { KafkaRecord } from '../core/broker.js';
import type { FormatName } from '../core/change.js';
import { parseNumber } from '../core/values.js';
import { Producer } from '../sandbox/producer.js';
import { startSandbox } from '../sandbox/server.js';
import { Shop } from '../sandbox/shop.js';
import { Subscription } from '../sandbox/subscription.js';
import { readCapture } from './capture.js';
import { Exit, stopSignal, tell } from './terminal.js';

interface SandboxFlags {
  format: FormatName;
  capture?: string;
  port: string;
  cluster: string;
  seed: string;
}

const TRANSACTIONS_A_SECOND = 5;
/** This is several hours of the shop's changes. */
const RETAINED_RECORDS = 200_000;

export async function sandbox({ format, capture, cluster, ...flags }: SandboxFlags): Promise<number> {
  const port = parseNumber(flags.port, '--port', { min: 0, max: 65_535, whole: true });
  const seed = parseNumber(flags.seed, '--seed', { min: 0, max: 2 ** 32 - 1, whole: true });
  const partitions = capture === undefined && format === 'tencent-protobuf' ? 4 : 1;
  const subscription = new Subscription({ format, cluster, partitions });
  if (capture !== undefined) await load(subscription, capture);

  const stop = stopSignal();
  const server = await startSandbox(subscription, { port, password: process.env.DTS_PASSWORD });
  const timer = capture === undefined ? openShop(subscription, seed) : undefined;
  tell(`Serving ${capture ?? 'a shop'} as ${format} at ${server.address}, under any topic name.`);
  process.stdout.write('ready\n');
  if (!stop.aborted) await once(stop, 'abort');
  clearInterval(timer);
  await server.close();
  return Exit.DONE;
}

async function load(subscription: Subscription, path: string): Promise<void> {
  const partitions = new Map<number, KafkaRecord[]>();
  for await (const record of readCapture(path)) {
    if (!partitions.get(record.partition)?.push(record)) partitions.set(record.partition, [record]);
  }
  for (const [partition, records] of partitions) subscription.load(partition, records);
}

function openShop(subscription: Subscription, seed: number): NodeJS.Timeout {
  const shop = new Shop(seed);
  const producer = new Producer(subscription, { fragmentBytes: 4096 });
  let lastSecond = 0;
  const runShop = (): void => {
    const second = Math.floor(Date.now() / 1000);
    if (second > lastSecond) producer.write([shop.heartbeat(second)]);
    lastSecond = second;
    producer.write(shop.next(second));
    for (const partition of subscription.partitions()) {
      const { earliest, end } = subscription.range(partition);
      if (end - earliest > RETAINED_RECORDS) subscription.expire(partition, end - RETAINED_RECORDS * 0.9);
    }
  };
  runShop();
  return setInterval(runShop, 1000 / TRANSACTIONS_A_SECOND);
}
