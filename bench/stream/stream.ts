import { tencent } from '#proto/tencent.generated.js';
import type { FormatName } from '../../src/core/change.js';
import { crc32c } from '../../src/kernel/checksum.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import type { Encoder, EventBody, NewRecord, RowsBody, SourceEvent } from '../../src/sandbox/events.js';
import { gtidOf, SERVER } from '../../src/sandbox/mysql-source.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { SEED, Source } from './source.js';
import type { Workload } from './tables.js';

const MOST_ROWS_IN_A_TRANSACTION = 5;

export interface Transaction {
  readonly records: NewRecord[];
  /** Its changes as native JSON lines, written from the source's rows and not by decoding. */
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

  private encode(events: readonly SourceEvent[]): Transaction {
    const [{ time }] = events;
    const statements = events.filter((event) => event.kind === 'rows');
    const records = this.encoder.encode(events);
    const placeOf = this.format === 'alibaba-avro' ? alibabaPlaces : tencentPlaces;
    const place = placeOf(records, this.offset);
    this.offset += records.length;
    const timeText = new Date(time * 1000).toISOString().replace('.000', '');
    return {
      records,
      lines: statements.map((event, at) => nativeLine(this.format, event, place(event, at), timeText)),
    };
  }
}

interface Place {
  offset: number;
  index: number;
  checksum: number;
  transaction: string | null;
  position: string;
}

/** A record for each row, after the one for BEGIN. */
function alibabaPlaces(records: NewRecord[], first: number) {
  return (event: SourceEvent, at: number): Place => ({
    offset: first + 1 + at,
    index: 0,
    checksum: crc32c(records[1 + at].value),
    transaction: gtidOf(event.transaction),
    position: `${event.position}@${SERVER.binlogNumber}`,
  });
}

/** One message for the transaction, in fragments if it is large. */
function tencentPlaces(records: NewRecord[], first: number) {
  const checksum = crc32c(Buffer.concat(records.map(({ value }) => tencent.Envelope.decode(value).data)));
  return (event: SourceEvent, index: number): Place => ({
    offset: first + records.length - 1,
    index,
    checksum,
    transaction: gtidOf(event.transaction),
    position: `${SERVER.binlogFile}:${event.position}`,
  });
}

function nativeLine(format: FormatName, event: SourceEvent & RowsBody, place: Place, time: string): string {
  const { offset, index, checksum, transaction, position } = place;
  const [{ before, after }] = event.rows;
  return JSON.stringify({
    id: `0-${offset}-${index}-${event.time.toString(36)}-${checksum.toString(36)}`,
    sequence: `000000-${String(offset).padStart(16, '0')}-${String(index).padStart(9, '0')}`,
    op: event.op,
    database: event.table.database,
    table: event.table.name,
    key: { id: (after ?? before).id },
    before,
    after,
    time,
    source: { format, partition: 0, offset, transaction, position },
  });
}
