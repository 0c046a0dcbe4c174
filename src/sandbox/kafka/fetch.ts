import type { OffsetRange } from '../../core/broker.js';
import { sleep, systemClock } from '../../core/clock.js';
import {
  type BrokerState,
  type Exchange,
  KafkaError,
  NO_THROTTLE,
  readTopicParts,
  type TopicPart,
  writeTopicParts,
} from './exchange.js';
import { encodeBatch } from './record-batch.js';

interface Wanted {
  readonly offset: number;
  readonly maxBytes: number;
}

const UNKNOWN_RANGE: OffsetRange = { earliest: -1, end: -1 };

export async function fetchRecords({ version, request, reply, broker, closed }: Exchange): Promise<void> {
  request.skip(4); // replica
  const maxWaitMs = request.int32();
  const minBytes = request.int32();
  const maxReplyBytes = request.int32();
  request.skip(1); // isolation level: the sandbox has no transactions
  const parts = readTopicParts(request, (): Wanted => {
    const offset = request.int64();
    if (version >= 5) request.skip(8); // a follower's log start
    return { offset, maxBytes: request.int32() };
  });
  if (minBytes > 0 && isCaughtUp(broker, parts)) await awaitRecords(broker, parts, maxWaitMs, closed);

  let replyBytes = 0;
  reply.int32(NO_THROTTLE);
  writeTopicParts(reply, parts, ({ partition, offset, maxBytes }, topic) => {
    const range = rangeOf(broker, topic, partition);
    const error = errorOf(range, offset);
    reply.int16(error).int64(range.end).int64(range.end);
    if (version >= 5) reply.int64(range.earliest);
    reply.int32(0); // aborted transactions

    const batches: Buffer[] = [];
    let bytes = 0;
    for (const records of error === KafkaError.NONE ? broker.subscription.batches(partition, offset) : []) {
      const batch = encodeBatch(records);
      // The first batch of a reply is sent whatever its size, so that a reader can always go on.
      const fits = bytes + batch.length <= maxBytes && replyBytes + batch.length <= maxReplyBytes;
      if (!fits && replyBytes > 0) break;
      batches.push(batch);
      bytes += batch.length;
      replyBytes += batch.length;
    }
    reply.int32(bytes);
    for (const batch of batches) reply.raw(batch);
  });
}

function rangeOf({ topics, subscription }: BrokerState, topic: string, partition: number): OffsetRange {
  return topics.has(topic, partition) ? subscription.range(partition) : UNKNOWN_RANGE;
}

function errorOf(range: OffsetRange, offset: number): number {
  if (range === UNKNOWN_RANGE) return KafkaError.UNKNOWN_TOPIC_OR_PARTITION;
  return offset < range.earliest || offset > range.end ? KafkaError.OFFSET_OUT_OF_RANGE : KafkaError.NONE;
}

function isCaughtUp(broker: BrokerState, parts: readonly TopicPart<Wanted>[]): boolean {
  return parts.every(({ topic, partitions }) =>
    partitions.every(({ partition, offset }) => offset >= 0 && offset === rangeOf(broker, topic, partition).end),
  );
}

async function awaitRecords(
  broker: BrokerState,
  parts: readonly TopicPart<Wanted>[],
  maxWaitMs: number,
  closed: AbortSignal,
): Promise<void> {
  closed.throwIfAborted();
  const waking = new AbortController();
  const wake = (): void => waking.abort();
  const stopListening = broker.subscription.listen(() => {
    if (!isCaughtUp(broker, parts)) wake();
  });
  closed.addEventListener('abort', wake);
  await sleep(systemClock, maxWaitMs, waking.signal);
  closed.removeEventListener('abort', wake);
  stopListening();
}
