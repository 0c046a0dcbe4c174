import { randomUUID } from 'node:crypto';
import { EventDivider } from '../../src/sandbox/division.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import type { Encoder, SourceEvent } from '../../src/sandbox/events.js';
import type { KafkaCluster } from '../../test/servers/kafka/cluster.js';
import { Stream } from '../stream/stream.js';
import { WORKLOADS } from '../stream/tables.js';
import { requestFor } from './topic.js';

export const FORMAT = 'tencent-protobuf';
export const CHECKPOINT_SECONDS = 10;
/** For a transaction that is too large for one message. */
const EVENTS_IN_A_MESSAGE = 100;

export interface Layout {
  readonly partitions: number;
  readonly rows: 'table' | 'key';
}

/** The order table's stream as Tencent divides it. BEGIN and COMMIT are in partition 0, and checkpoints in all. */
export class DividedTopic {
  readonly stream = new Stream(FORMAT, WORKLOADS.orders);
  readonly request: Record<string, string>;
  private readonly name = randomUUID();
  private readonly encoders: Encoder[];
  private readonly divider: EventDivider;

  private constructor(
    private readonly kafka: KafkaCluster,
    { partitions, rows }: Layout,
  ) {
    this.request = requestFor(kafka, FORMAT, this.name);
    this.encoders = Array.from({ length: partitions }, () => createEncoder(FORMAT));
    this.divider = new EventDivider({ rows });
  }

  static async create(kafka: KafkaCluster, layout: Layout): Promise<DividedTopic> {
    const topic = new DividedTopic(kafka, layout);
    await kafka.createTopic(topic.name, layout.partitions);
    return topic;
  }

  get changes(): number {
    return this.stream.source.count;
  }

  /** Appends a backlog, with the vendor's checkpoints in it and one at its end. */
  async fill(changes: number): Promise<void> {
    await this.kafka.produce(this.name, this.recordsOf(this.withCheckpoints(changes)));
  }

  async fillWithOneTransaction(changes: number): Promise<void> {
    await this.kafka.produce(this.name, this.recordsOf(inMessages(this.stream.eventsOf(changes))));
  }

  /** Appends the transactions as if they had just happened. */
  async appendNow(transactions: Iterable<SourceEvent[]>): Promise<void> {
    const time = Math.floor(Date.now() / 1000);
    const fresh = [...transactions].map((events) => events.map((event) => ({ ...event, time })));
    await this.kafka.produce(this.name, this.recordsOf(fresh));
  }

  private *withCheckpoints(changes: number): Generator<SourceEvent[]> {
    const { stream } = this;
    let dueAt = stream.source.time + CHECKPOINT_SECONDS;
    for (const events of stream.takeEvents(changes)) {
      yield events;
      if (stream.source.time < dueAt) continue;
      dueAt += CHECKPOINT_SECONDS;
      yield [stream.checkpoint()];
    }
    yield [stream.checkpoint()];
  }

  private *recordsOf(messages: Iterable<SourceEvent[]>) {
    for (const events of messages) {
      for (const [partition, share] of this.divider.divide(events, this.encoders.length).entries()) {
        if (share.length > 0)
          for (const record of this.encoders[partition].encode(share)) yield { partition, ...record };
      }
    }
  }
}

function* inMessages(events: Iterable<SourceEvent>): Generator<SourceEvent[]> {
  const message: SourceEvent[] = [];
  for (const event of events) if (message.push(event) === EVENTS_IN_A_MESSAGE) yield message.splice(0);
  yield message;
}
