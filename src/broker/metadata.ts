import protocolErrors from 'kafkajs/src/protocol/error.js';
import type { Address } from '../core/broker.js';
import type { Connection } from './connection.js';

export interface BrokerNode extends Address {
  readonly nodeId: number;
}

export interface Metadata {
  readonly clusterId?: string | null;
  readonly brokers: readonly BrokerNode[];
  readonly topicMetadata: readonly {
    topicErrorCode: number;
    partitionMetadata: readonly { partitionId: number; leader: number }[];
  }[];
}

const UNKNOWN_TOPIC = 3;

/** Never creates the topic. `faultOf` makes the error for a topic that the broker will not describe. */
export function describeTopic(
  connection: Connection,
  topic: string,
  faultOf: (cause: Error) => Error = (cause) => cause,
): Promise<Metadata> {
  const fields = { topics: [topic], allowAutoTopicCreation: false };
  // kafkajs's own check would fail every partition if one of them had an error.
  return connection.request<Metadata>('Metadata', fields, {
    check(reply) {
      const code = reply.topicMetadata[0]?.topicErrorCode ?? UNKNOWN_TOPIC;
      if (code !== 0) throw faultOf(protocolErrors.createErrorFromCode(code));
      return reply;
    },
  });
}

export function partitionsOf(metadata: Metadata): Metadata['topicMetadata'][number]['partitionMetadata'] {
  return metadata.topicMetadata[0]?.partitionMetadata ?? [];
}

export function leaderOf(metadata: Metadata, partition: number): BrokerNode | undefined {
  const leader = partitionsOf(metadata).find(({ partitionId }) => partitionId === partition)?.leader;
  return metadata.brokers.find(({ nodeId }) => nodeId === leader);
}
