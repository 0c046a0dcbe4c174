import { randomUUID } from 'node:crypto';
import type { FormatName } from '../../src/core/change.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import type { Encoder, EventBody, Row, SourceEvent, SourceTable } from '../../src/sandbox/events.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import type { KafkaCluster } from '../../test/servers/kafka/cluster.js';
import { SEED } from '../stream/source.js';
import { WORKLOADS } from '../stream/tables.js';
import { requestFor } from './topic.js';

const SECOND = 1_767_600_000;
const ROWS_IN_A_TRANSACTION = 3;

/** A topic of new orders, each of which goes to the next of many like tables. */
export class TablesTopic {
  readonly request: Record<string, string>;
  /** Each table, with the rows that it holds. */
  readonly tables: { readonly table: SourceTable; readonly rows: Row[] }[];
  changes = 0;
  private readonly name = randomUUID();
  private readonly dice = new SeededRandom(SEED);
  private readonly encoder: Encoder;
  private position = 0;

  private constructor(
    private readonly kafka: KafkaCluster,
    format: FormatName,
    tables: number,
  ) {
    this.request = requestFor(kafka, format, this.name);
    this.encoder = createEncoder(format);
    this.tables = Array.from({ length: tables }, (_, at) => ({
      table: { ...WORKLOADS.orders.table, name: `orders_${at}` },
      rows: [],
    }));
  }

  static async create(kafka: KafkaCluster, format: FormatName, tables: number): Promise<TablesTopic> {
    const topic = new TablesTopic(kafka, format, tables);
    await kafka.createTopic(topic.name, 1);
    return topic;
  }

  async append(rows: number): Promise<void> {
    await this.kafka.produce(this.name, this.recordsOf(rows));
  }

  private *recordsOf(rows: number) {
    for (let left = rows; left > 0; left -= ROWS_IN_A_TRANSACTION) {
      const events = [...this.eventsOf(Math.min(left, ROWS_IN_A_TRANSACTION))];
      for (const record of this.encoder.encode(events)) yield { partition: 0, ...record };
    }
  }

  private *eventsOf(size: number): Generator<SourceEvent> {
    const transaction = this.changes + 1;
    const logged = <Body extends EventBody>(body: Body) => {
      this.position += 200;
      return Object.assign(body, { time: SECOND, transaction, position: this.position });
    };
    yield logged({ kind: 'begin' });
    for (let left = size; left > 0; left--) {
      const { table, rows } = this.tables[this.changes % this.tables.length];
      const after = WORKLOADS.orders.create(this.dice, ++this.changes, SECOND);
      rows.push(after);
      yield logged({ kind: 'rows', op: 'insert', table, rows: [{ before: null, after }] });
    }
    yield logged({ kind: 'commit' });
  }
}
