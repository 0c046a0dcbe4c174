// A DTS group has one consumer, so whoever joins becomes the leader and the only member. There is no rebalancing.
import {
  type BrokerState,
  type Exchange,
  HOST,
  KafkaError,
  NO_THROTTLE,
  NODE_ID,
  readTopicParts,
  skipNullArray,
  type TopicPart,
  writeTopicParts,
} from './exchange.js';

const MEMBER_ID = 'only-member';
const GENERATION = 1;

export function findCoordinator({ version, reply, broker }: Exchange): void {
  if (version >= 1) reply.int32(NO_THROTTLE);
  reply.int16(KafkaError.NONE);
  if (version >= 1) reply.string(null); // error message
  reply.int32(NODE_ID).string(HOST).int32(broker.port);
}

export function offsetCommit({ version, request, reply, broker }: Exchange): void {
  const group = request.string();
  if (version >= 1) {
    request.skip(4); // generation
    request.string(); // member
  }
  if (version >= 2) request.skip(8); // retention
  const parts = readTopicParts(request, () => {
    const offset = request.int64();
    if (version === 1) request.skip(8); // time of the commit
    return { offset, metadata: request.string() };
  });

  if (version >= 3) reply.int32(NO_THROTTLE);
  writeTopicParts(reply, parts, ({ partition, offset, metadata }, topic) => {
    const isKnown = broker.topics.has(topic, partition);
    if (isKnown) broker.subscription.commit(group, partition, { offset, metadata });
    reply.int16(isKnown ? KafkaError.NONE : KafkaError.UNKNOWN_TOPIC_OR_PARTITION);
  });
}

export function offsetFetch({ version, request, reply, broker }: Exchange): void {
  const group = request.string();
  const parts = skipNullArray(request) ? everyCommit(broker, group) : readTopicParts(request, () => ({}));

  if (version >= 3) reply.int32(NO_THROTTLE);
  writeTopicParts(reply, parts, ({ partition }, topic) => {
    const stored = broker.topics.has(topic, partition) ? broker.subscription.committed(group, partition) : undefined;
    reply.int64(stored?.offset ?? -1).string(stored?.metadata ?? '');
    reply.int16(KafkaError.NONE);
  });
  if (version >= 2) reply.int16(KafkaError.NONE);
}

function everyCommit({ subscription, topics }: BrokerState, group: string): TopicPart<object>[] {
  const committed = subscription.partitions().filter((partition) => subscription.committed(group, partition));
  const partitions = committed.map((partition) => ({ partition }));
  return partitions.length === 0 ? [] : topics.names().map((topic) => ({ topic, partitions }));
}

export function joinGroup(exchange: Exchange): void {
  const { version, request, reply } = exchange;
  request.string(); // group
  request.skip(version >= 1 ? 8 : 4); // timeouts
  request.string(); // member
  request.string(); // protocol type
  const protocol = readFirstNamedBytes(exchange);

  if (version >= 2) reply.int32(NO_THROTTLE);
  reply.int16(KafkaError.NONE).int32(GENERATION).string(protocol.name);
  reply.string(MEMBER_ID).string(MEMBER_ID); // the leader, and the one who asked
  reply.int32(1).string(MEMBER_ID).bytes(protocol.bytes);
}

export function syncGroup(exchange: Exchange): void {
  const { request, reply } = exchange;
  request.string(); // group
  request.skip(4); // generation
  request.string(); // member
  const assignment = readFirstNamedBytes(exchange);
  acknowledge(exchange);
  reply.bytes(assignment.bytes);
}

export function acknowledge({ version, reply }: Exchange): void {
  if (version >= 1) reply.int32(NO_THROTTLE);
  reply.int16(KafkaError.NONE);
}

function readFirstNamedBytes({ request }: Exchange): { name: string; bytes: Buffer } {
  const [first] = request.array(() => ({ name: request.string(), bytes: request.bytes(request.int32()) }));
  return { name: first?.name ?? '', bytes: first?.bytes ?? Buffer.alloc(0) };
}
