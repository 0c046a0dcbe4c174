import { randomUUID } from 'node:crypto';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import type { FormatName } from '../../src/core/change.js';
import { type KafkaCluster, PLAIN_USER, SCRAM_USER } from '../../test/servers/kafka/cluster.js';
import type { LineName } from '../stream/lines.js';
import { Stream, type Transaction } from '../stream/stream.js';
import { WORKLOADS, type WorkloadName } from '../stream/tables.js';

/** Each vendor's way to log in. */
const LOGINS = {
  'alibaba-avro': { MECHANISM: 'plain', LOGIN: PLAIN_USER },
  'tencent-protobuf': { MECHANISM: 'scram-sha-512', LOGIN: SCRAM_USER },
};
const LINES_IN_A_WRITE = 200;

/** By default a topic holds the order table, uncompressed, and native output is expected of it. */
export interface Variety {
  readonly workload?: WorkloadName;
  readonly output?: LineName;
  readonly compression?: 'lz4' | 'snappy' | 'zstd';
}

/** What a contender needs to read a topic. */
export function requestFor(kafka: KafkaCluster, format: FormatName, topic: string): Record<string, string> {
  return { FORMAT: format, BROKER: kafka.sasl, TOPIC: topic, PASSWORD: kafka.password, ...LOGINS[format] };
}

/** A topic of one partition that holds the seeded stream, and a file of the changes that it holds. */
export class Topic {
  readonly stream: Stream;
  readonly request: Record<string, string>;
  readonly expectedFile: string;
  changes = 0;
  records = 0;
  valueBytes = 0;
  private readonly name = randomUUID();

  private constructor(
    private readonly kafka: KafkaCluster,
    folder: string,
    readonly format: FormatName,
    private readonly variety: Variety,
  ) {
    this.stream = new Stream(format, WORKLOADS[variety.workload ?? 'orders'], variety.output);
    this.request = requestFor(kafka, format, this.name);
    this.expectedFile = join(folder, `${this.name}.jsonl`);
    writeFileSync(this.expectedFile, '');
  }

  static async create(kafka: KafkaCluster, folder: string, format: FormatName, variety: Variety): Promise<Topic> {
    const topic = new Topic(kafka, folder, format, variety);
    await kafka.createTopic(topic.name, 1);
    return topic;
  }

  async append(changes: number): Promise<void> {
    await this.appendTransactions(this.stream.take(changes));
  }

  async appendTransactions(transactions: Iterable<Transaction>): Promise<void> {
    await this.kafka.produce(this.name, this.recordsOf(transactions), { compression: this.variety.compression });
  }

  async appendHeartbeats(count: number): Promise<void> {
    await this.appendTransactions(Array.from({ length: count }, () => this.stream.heartbeat()));
  }

  /** Appends at an even pace, with a heartbeat each second. Resolves to the time at which each change was sent. */
  async trickle(changesASecond: number, seconds: number): Promise<number[]> {
    const client = new kafkajs.Kafka({ brokers: [this.kafka.plaintext], logLevel: kafkajs.logLevel.NOTHING });
    const producer = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
    await producer.connect();
    const waiting = [...this.timetable(changesASecond, seconds)];
    const sentAt: number[] = [];
    const began = performance.now();
    try {
      while (waiting.length > 0) {
        const elapsed = (performance.now() - began) / 1000;
        // All that are due go together, so that a slow reply does not lower the rate.
        const notDue = waiting.findIndex(({ second }) => second > elapsed);
        const due = waiting.splice(0, notDue < 0 ? waiting.length : notDue).map(({ transaction }) => transaction);
        if (due.length === 0) {
          await sleep(1);
          continue;
        }
        const messages = [...this.recordsOf(due)];
        sentAt.push(...due.flatMap(({ lines }) => lines.map(() => performance.now())));
        await producer.send({ topic: this.name, messages });
      }
      return sentAt;
    } finally {
      await producer.disconnect();
    }
  }

  private *timetable(changesASecond: number, seconds: number) {
    for (let start = 0; start < seconds; start++) {
      yield { second: start, transaction: this.stream.heartbeat() };
      let changes = 0;
      for (const transaction of this.stream.take(changesASecond)) {
        yield { second: start + changes / changesASecond, transaction };
        changes += transaction.lines.length;
      }
    }
  }

  private *recordsOf(transactions: Iterable<Transaction>) {
    const unwritten: string[] = [];
    const write = () =>
      unwritten.length > 0 && appendFileSync(this.expectedFile, `${unwritten.splice(0).join('\n')}\n`);
    for (const { records, lines } of transactions) {
      this.changes += lines.length;
      for (const line of lines) if (unwritten.push(line) >= LINES_IN_A_WRITE) write();
      for (const { timestamp, headers, value } of records) {
        this.records++;
        this.valueBytes += value.length;
        yield { partition: 0, timestamp, headers, value };
      }
    }
    write();
  }
}
