import { tencent } from '#proto/tencent.generated.js';
import type { FormatName } from '../../src/core/change.js';
import { crc32c } from '../../src/kernel/checksum.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import type { Encoder, EventBody, NewRecord, SourceEvent } from '../../src/sandbox/events.js';
import { gtidOf, SERVER } from '../../src/sandbox/mysql-source.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { LINES, type LineName, type Place } from './lines.js';
import { SEED, Source } from './source.js';
import type { Workload } from './tables.js';

const MOST_ROWS_IN_A_TRANSACTION = 5;

export interface Transaction {
  readonly records: NewRecord[];
  /** Its changes as JSON lines. */
  readonly lines: string[];
}

/** One partition's records from offset 0, and what a reader must make of them. The same on every run. */
export class Stream {
  readonly source: Source;
  private readonly encoder: Encoder;
  private readonly dice = new SeededRandom(SEED + 1);
  private offset = 0;
  private position = 0;
  private transactions = 0;

  constructor(
    private readonly format: FormatName,
    private readonly workload: Workload,
    private readonly output: LineName = 'native',
  ) {
    this.source = new Source(workload);
    this.encoder = createEncoder(format);
  }

  *take(changes: number): Generator<Transaction> {
    for (const events of this.takeEvents(changes)) yield this.encode(events);
  }

  /** Transactions of one to five statements, each of one row, with exactly so many changes in all. */
  *takeEvents(changes: number): Generator<SourceEvent[]> {
    for (let left = changes; left > 0; ) {
      const size = Math.min(left, 1 + this.dice.below(MOST_ROWS_IN_A_TRANSACTION));
      left -= size;
      yield [...this.eventsOf(size)];
    }
  }

  heartbeat(): Transaction {
    const records = this.encoder.encode([{ kind: 'heartbeat', time: this.source.time, position: this.position }]);
    this.offset += records.length;
    return { records, lines: [] };
  }

  checkpoint(): SourceEvent {
    return { kind: 'checkpoint', time: this.source.time, position: this.position };
  }

  /** One transaction with a statement for each change. A large one need not fit in memory. */
  *eventsOf(size: number): Generator<SourceEvent> {
    const { time } = this.source;
    const transaction = ++this.transactions;
    const logged = <Body extends EventBody>(body: Body) => {
      this.position += 200;
      return Object.assign(body, { time, transaction, position: this.position });
    };
    yield logged({ kind: 'begin' });
    for (let left = size; left > 0; left--) {
      const change = this.source.next();
      yield logged({ kind: 'rows', op: change.op, table: this.workload.table, rows: [change] });
    }
    yield logged({ kind: 'commit' });
  }

  /** Alibaba makes a record for each row, after the one for BEGIN. Tencent makes one message, in fragments if it is large. */
  encode(events: readonly SourceEvent[]): Transaction {
    const { format, offset: first } = this;
    const records = this.encoder.encode(events);
    this.offset += records.length;
    const isAlibaba = format === 'alibaba-avro';
    const whole = isAlibaba
      ? 0
      : crc32c(Buffer.concat(records.map(({ value }) => tencent.Envelope.decode(value).data)));
    const placeOf = (event: SourceEvent, at: number): Place => ({
      format,
      offset: first + (isAlibaba ? 1 + at : records.length - 1),
      index: isAlibaba ? 0 : at,
      checksum: isAlibaba ? crc32c(records[1 + at].value) : whole,
      transaction: gtidOf(event.transaction),
      position: isAlibaba ? `${event.position}@${SERVER.binlogNumber}` : `${SERVER.binlogFile}:${event.position}`,
    });
    const lines: string[] = [];
    for (const event of events) {
      if (event.kind !== 'rows') continue;
      for (const images of event.rows) lines.push(LINES[this.output](event, images, placeOf(event, lines.length)));
    }
    return { records, lines };
  }
}
