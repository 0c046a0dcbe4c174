import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { FormatName } from '../../src/core/change.js';
import { startKafka } from '../../test/servers/kafka/cluster.js';
import { DividedTopic, type Layout } from './divided-topic.js';
import { type Postgres, startPostgres } from './postgres.js';
import { startProxies } from './proxy.js';
import { startState } from './state.js';
import { TablesTopic } from './tables-topic.js';
import { Topic, type Variety } from './topic.js';

/** It has one broker, so one proxy can stand before all of it. */
export const KAFKA_VERSION = '2.6.3';

/** A temporary folder, which goes when the process does. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'dts-relay-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  // Exit handlers do not run on a signal by themselves.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  return folder;
}

/** The servers of one run, all on loopback. */
export async function startRig() {
  const folder = scratchFolder();
  const [kafka, state] = await Promise.all([startKafka(KAFKA_VERSION), startState()]);
  const proxies = startProxies();
  const filled = new Map<string, Topic>();
  let postgres: Postgres | undefined;
  const emptyTopic = (format: FormatName, variety: Variety = {}) => Topic.create(kafka, folder, format, variety);

  return {
    folder,
    state,
    proxies,
    brokerPort: Number(kafka.sasl.split(':')[1]),
    emptyTopic,
    dividedTopic: (layout: Layout) => DividedTopic.create(kafka, layout),
    tablesTopic: (format: FormatName, tables: number) => TablesTopic.create(kafka, format, tables),
    /** Made once, and shared by all who read it. */
    async topic(format: FormatName, changes: number, variety: Variety = {}): Promise<Topic> {
      const { workload = 'orders', output = 'native', compression } = variety;
      const key = [format, changes, workload, output, compression].join();
      if (!filled.has(key)) {
        filled.set(key, await emptyTopic(format, variety));
        await filled.get(key).append(changes);
      }
      return filled.get(key);
    },
    async postgres(): Promise<Postgres> {
      postgres ??= await startPostgres();
      return postgres;
    },
    async stop() {
      state.stop();
      proxies.stop();
      await Promise.all([kafka.stop(), postgres?.stop()]);
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
