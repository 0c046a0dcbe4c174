import type { ByteReader } from '../../core/byte-reader.js';
import type { Subscription } from '../subscription.js';
import type { Accounts } from './accounts.js';
import type { ByteWriter } from './byte-writer.js';
import type { Login } from './login.js';
import type { Topics } from './topics.js';

export const HOST = '127.0.0.1';
export const NODE_ID = 1;
export const NO_THROTTLE = 0;

export const KafkaError = {
  NONE: 0,
  OFFSET_OUT_OF_RANGE: 1,
  UNKNOWN_TOPIC_OR_PARTITION: 3,
  TOPIC_AUTHORIZATION_FAILED: 29,
  UNSUPPORTED_SASL_MECHANISM: 33,
  UNSUPPORTED_VERSION: 35,
  SASL_AUTHENTICATION_FAILED: 58,
} as const;

/** Holds what the connections of one sandbox share. */
export interface BrokerState {
  readonly subscription: Subscription;
  readonly port: number;
  readonly topics: Topics;
  readonly accounts: Accounts;
  readonly requests: Record<string, number>;
}

/** Holds one request, read up to the end of its header, and its reply, written up to the correlation id. */
export interface Exchange {
  readonly version: number;
  readonly request: ByteReader;
  readonly reply: ByteWriter;
  readonly broker: BrokerState;
  readonly login: Login;
  /** This aborts when the connection closes. */
  readonly closed: AbortSignal;
}

export interface TopicPart<T> {
  readonly topic: string;
  readonly partitions: readonly (T & { readonly partition: number })[];
}

/** Most requests list topics. Each topic lists its partitions, and each partition has some fields of its own. */
export function readTopicParts<T extends object>(request: ByteReader, readFields: () => T): TopicPart<T>[] {
  return request.array(() => ({
    topic: request.string(),
    partitions: request.array(() => ({ partition: request.int32(), ...readFields() })),
  }));
}

export function writeTopicParts<T>(
  reply: ByteWriter,
  parts: readonly TopicPart<T>[],
  writeFields: (fields: T & { readonly partition: number }, topic: string) => void,
): void {
  reply.array(parts, ({ topic, partitions }) =>
    reply.string(topic).array(partitions, (fields) => {
      reply.int32(fields.partition);
      writeFields(fields, topic);
    }),
  );
}

/** Skips the next array if it is null. A null array asks for everything. */
export function skipNullArray(request: ByteReader): boolean {
  const isNull = request.buffer.readInt32BE(request.position) === -1;
  if (isNull) request.skip(4);
  return isNull;
}
