import type { Subscription } from '../subscription.js';
import { TIME_INDEXES } from '../time-index.js';
import {
  type Exchange,
  HOST,
  KafkaError,
  NO_THROTTLE,
  NODE_ID,
  readTopicParts,
  skipNullArray,
  writeTopicParts,
} from './exchange.js';

const END = -1;
const EARLIEST = -2;
const NOT_FOUND = { time: -1, offset: -1 };

export function metadata({ version, request, reply, broker }: Exchange): void {
  const named = skipNullArray(request) ? undefined : request.array(() => request.string());
  // Version 0 has no null, and asks for every topic with an empty list.
  const topics = !named || (version === 0 && named.length === 0) ? broker.topics.names() : named;

  if (version >= 3) reply.int32(NO_THROTTLE);
  reply.int32(1).int32(NODE_ID).string(HOST).int32(broker.port);
  if (version >= 1) reply.string(null); // rack
  if (version >= 2) reply.string(broker.subscription.cluster);
  if (version >= 1) reply.int32(NODE_ID); // controller
  reply.array(topics, (topic) => {
    const partitions = broker.topics.partitionsOf(topic);
    reply.int16(partitions.length > 0 ? KafkaError.NONE : KafkaError.UNKNOWN_TOPIC_OR_PARTITION).string(topic);
    if (version >= 1) reply.int8(0); // not internal
    reply.array(partitions, (partition) => {
      reply.int16(KafkaError.NONE).int32(partition).int32(NODE_ID);
      reply.int32(1).int32(NODE_ID); // replicas
      reply.int32(1).int32(NODE_ID); // those in sync
      if (version >= 5) reply.int32(0); // those offline
    });
  });
}

export function listOffsets({ version, request, reply, broker }: Exchange): void {
  request.skip(version >= 2 ? 5 : 4); // replica, isolation level
  const parts = readTopicParts(request, () => {
    const time = request.int64();
    if (version === 0) request.skip(4); // how many offsets
    return { time };
  });

  if (version >= 2) reply.int32(NO_THROTTLE);
  writeTopicParts(reply, parts, ({ partition, time }, topic) => {
    const isKnown = broker.topics.has(topic, partition);
    const found = isKnown ? seek(broker.subscription, partition, time) : NOT_FOUND;
    reply.int16(isKnown ? KafkaError.NONE : KafkaError.UNKNOWN_TOPIC_OR_PARTITION);
    if (version === 0) reply.array(found === NOT_FOUND ? [] : [found.offset], (offset) => reply.int64(offset));
    else reply.int64(found.time).int64(found.offset);
  });
}

function seek(subscription: Subscription, partition: number, time: number): { time: number; offset: number } {
  if (time === END) return { time: -1, offset: subscription.range(partition).end };
  if (time === EARLIEST) return { time: -1, offset: subscription.range(partition).earliest };
  const offset = subscription.offsetForTime(partition, time);
  const [record] = offset === undefined ? [] : subscription.records(partition, offset, 0);
  return record ? { time: TIME_INDEXES[subscription.format].timeOf(record) ?? -1, offset: record.offset } : NOT_FOUND;
}

/** A subscription's accounts may only read. */
export function refuseProduce({ request, reply }: Exchange): void {
  request.string(); // transactional id
  request.skip(6); // acks, timeout
  const parts = readTopicParts(request, () => ({ records: request.bytes(request.int32()) }));
  writeTopicParts(reply, parts, () => reply.int16(KafkaError.TOPIC_AUTHORIZATION_FAILED).int64(-1).int64(-1));
  reply.int32(NO_THROTTLE);
}
