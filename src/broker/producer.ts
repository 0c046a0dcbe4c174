import protocolErrors from 'kafkajs/src/protocol/error.js';
import type { Address } from '../core/broker.js';
import { type RelayError, toRelayError } from '../core/errors.js';
import { Connection, type ConnectionOptions, connectToAny } from './connection.js';
import type { ProtocolError } from './faults.js';
import { type BrokerNode, describeTopic, leaderOf, type Metadata, partitionsOf } from './metadata.js';
import { connectionFault, leaderless, missingTopicFault, topicFault } from './producer-faults.js';

export interface ProducerOptions extends Pick<ConnectionOptions, 'login' | 'tls'> {
  readonly addresses: readonly Address[];
  /** This is the path of the settings in the configuration. Errors name it. */
  readonly key: string;
}

export interface ProducerRecord {
  readonly key: Buffer | null;
  /** A tombstone has the value null. */
  readonly value: Buffer | null;
  readonly headers: Readonly<Record<string, string>>;
}

/** A partition accepts all the records of one append, or none. */
export interface Append {
  readonly topic: string;
  readonly partition: number;
  readonly records: readonly ProducerRecord[];
}

interface ProduceReply {
  readonly topics: readonly { topicName: string; partitions: readonly { partition: number; errorCode: number }[] }[];
}

interface ConfigsReply {
  readonly resources: readonly { errorCode: number; configEntries: readonly { configValue: string | null }[] }[];
}

const TOPIC_RESOURCE = 2;
const ALL_REPLICAS = -1;
/** This is shorter than the connection's own timeout, so that the broker has time to report the cause. */
const REPLICATION_TIMEOUT_MS = 4000;
const UNKNOWN_ERROR = -1;

/**
 * Writes to a cluster until `signal` aborts, which closes every connection. It never retries, reconnects or looks up a
 * partition's leader again. After a failure, create a new producer.
 */
export class Producer {
  private readonly options: ConnectionOptions;
  private readonly addresses: readonly Address[];
  private readonly key: string;
  private readonly topics = new Map<string, Metadata>();
  private readonly compaction = new Map<string, boolean | undefined>();
  private readonly leaders = new Map<number, Promise<Connection>>();
  private bootstrap: Connection | undefined;

  constructor(
    { addresses, key, login, tls }: ProducerOptions,
    private readonly signal: AbortSignal,
  ) {
    this.addresses = addresses;
    this.key = key;
    const explain: ConnectionOptions['explain'] = (cause, context) => connectionFault(key, cause, context);
    this.options = { login, tls, explain, topic: '', maxFetchVersion: 0 };
  }

  /** Logs in and makes a request, because a broker that requires a login disconnects only at the first request. */
  async reach(): Promise<void> {
    const fields = { topics: [], allowAutoTopicCreation: false };
    await (await this.anyBroker()).request('Metadata', fields, { decode: () => ({}) });
  }

  async partitionCount(topic: string): Promise<number> {
    const metadata =
      this.topics.get(topic) ??
      (await describeTopic(await this.anyBroker(), topic, (cause) => missingTopicFault(this.key, topic, cause)));
    this.topics.set(topic, metadata);
    const count = partitionsOf(metadata).length;
    if (count === 0) throw leaderless(topic, 0);
    return count;
  }

  /** Returns undefined if the broker does not say, as when the user lacks the right to ask. */
  async isCompacted(topic: string): Promise<boolean | undefined> {
    if (!this.compaction.has(topic)) this.compaction.set(topic, (await this.cleanupPolicy(topic))?.includes('compact'));
    return this.compaction.get(topic);
  }

  /**
   * Returns the appends that failed. Call `partitionCount` for each topic first. Give at most one append per partition.
   */
  async append(appends: readonly Append[]): Promise<Map<Append, RelayError>> {
    const failures = new Map<Append, RelayError>();
    const shares = new Map<number, { leader: BrokerNode; share: Append[] }>();
    for (const append of appends) {
      const metadata = this.topics.get(append.topic);
      const leader = metadata && leaderOf(metadata, append.partition);
      if (!leader) failures.set(append, leaderless(append.topic, append.partition));
      else if (shares.has(leader.nodeId)) shares.get(leader.nodeId)?.share.push(append);
      else shares.set(leader.nodeId, { leader, share: [append] });
    }
    await Promise.all(
      [...shares.values()].map(async ({ leader, share }) => {
        try {
          const reply = await this.produce(leader, share);
          for (const append of share) {
            const code = codeOf(reply, append);
            if (code !== 0) failures.set(append, topicFault(append.topic, protocolErrors.createErrorFromCode(code)));
          }
        } catch (error) {
          for (const append of share) failures.set(append, toRelayError(error));
        }
      }),
    );
    return failures;
  }

  private async cleanupPolicy(topic: string): Promise<string | undefined> {
    // A missing topic has a clearer error there.
    await this.partitionCount(topic);
    const broker = await this.anyBroker();
    if (!broker.supports('DescribeConfigs')) return undefined;
    const fields = { resources: [{ type: TOPIC_RESOURCE, name: topic, configNames: ['cleanup.policy'] }] };
    const [answer] = (await broker.request<ConfigsReply>('DescribeConfigs', fields, { check: (reply) => reply }))
      .resources;
    if (!answer?.errorCode) return answer?.configEntries[0]?.configValue ?? undefined;
    const cause = protocolErrors.createErrorFromCode(answer.errorCode);
    if ((cause as ProtocolError).retriable) throw topicFault(topic, cause);
    return undefined;
  }

  private async produce(leader: BrokerNode, appends: readonly Append[]): Promise<ProduceReply> {
    const opening = this.leaders.get(leader.nodeId) ?? new Connection(leader, this.options, this.signal).open();
    this.leaders.set(leader.nodeId, opening);
    const topicData = [...new Set(appends.map(({ topic }) => topic))].map((topic) => ({
      topic,
      partitions: appends
        .filter((append) => append.topic === topic)
        .map(({ partition, records }) => ({ partition, messages: records })),
    }));
    const fields = { acks: ALL_REPLICAS, timeout: REPLICATION_TIMEOUT_MS, topicData };
    // kafkajs's own check would hide which partitions took their records.
    return (await opening).request<ProduceReply>('Produce', fields, { check: (reply) => reply });
  }

  private async anyBroker(): Promise<Connection> {
    this.bootstrap ??= await connectToAny(this.addresses, this.options, this.signal);
    return this.bootstrap;
  }
}

function codeOf({ topics }: ProduceReply, append: Append): number {
  const partitions = topics.find(({ topicName }) => topicName === append.topic)?.partitions;
  return partitions?.find(({ partition }) => partition === append.partition)?.errorCode ?? UNKNOWN_ERROR;
}
