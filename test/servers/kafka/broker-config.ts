import { freePort, HOST } from '../ports.js';
import { KEYSTORE_FILE, PASSWORD } from './security.js';
import type { Workspace } from './workspace.js';

export interface Broker {
  id: number;
  plaintext: number;
  sasl: number;
  tls: number;
}

type Properties = Record<string, string | number | boolean>;

// Room for a value of 20 MB and its framing.
const MAX_MESSAGE_BYTES = 24 << 20;

export async function planBroker(id: number): Promise<Broker> {
  return { id, plaintext: await freePort(), sasl: await freePort(), tls: await freePort() };
}

export function listeners({ plaintext, sasl, tls }: Broker): string {
  return `PLAINTEXT://${HOST}:${plaintext},SASL_PLAINTEXT://${HOST}:${sasl},SASL_SSL://${HOST}:${tls}`;
}

export function writeProperties(workspace: Workspace, name: string, properties: Properties): string {
  const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
  return workspace.write(`${name}.properties`, lines.join(''));
}

export function writeBrokerConfig(workspace: Workspace, broker: Broker, overrides: Properties): string {
  return writeProperties(workspace, `broker-${broker.id}`, {
    'broker.id': broker.id,
    'log.dirs': workspace.path(`broker-${broker.id}`),
    listeners: listeners(broker),
    'advertised.listeners': listeners(broker),
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'ssl.keystore.type': 'PKCS12',
    'ssl.keystore.location': workspace.path(KEYSTORE_FILE),
    'ssl.keystore.password': PASSWORD,
    'ssl.key.password': PASSWORD,
    // Kafka's default, under which a careless reader creates the topic that it asks for.
    'auto.create.topics.enable': true,
    // Tests write records with old timestamps.
    'log.retention.ms': -1,
    'message.max.bytes': MAX_MESSAGE_BYTES,
    'replica.fetch.max.bytes': MAX_MESSAGE_BYTES,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'group.initial.rebalance.delay.ms': 0,
    // The default of 128 MB would take a third of the heap.
    'log.cleaner.dedupe.buffer.size': 2 << 20,
    'num.network.threads': 1,
    'num.io.threads': 2,
    ...overrides,
  });
}
