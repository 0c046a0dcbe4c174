import type { Cell, Column, Origin, RowChange, Table } from '../../core/change.js';
import type { Place, SizeCheck, Wants } from '../../core/format.js';
import type { EventFacts, Messages } from '../../core/messages.js';
import { crc32cOfInput } from '../../kernel/checksum.js';
import { kernel } from '../../kernel/kernel.js';
import { Malformed } from '../faults.js';
import { LateRow, LateRows } from '../late-row.js';
import { type RareCells, RowReader } from '../row-reader.js';
import type { Shape } from '../shapes.js';
import { TableCache } from '../table-cache.js';
import { AvroReader } from './avro-reader.js';
import type { Engine } from './engines.js';
import type { Head } from './head.js';
import { MysqlCells } from './mysql-cells.js';
import { tableName } from './names.js';
import { OtherCells } from './other-cells.js';
import { readFields, Shapes } from './tables.js';
import type { Reading } from './type-numbers.js';

/** The branches of `fields`, `beforeImages` and `afterImages`. */
export const Branch = { NULL: 0, STRING: 1, ARRAY: 2 } as const;

/** Of a row that came as text: the image, and what the record said of its fields. */
const TEXT_COLUMNS: readonly Column[] = [
  { name: 'value', type: 'text' },
  { name: 'fields', type: 'text' },
];

/** Reads a record's fields and its two images. */
export class AvroRows extends RowReader<Reading> {
  private readonly shapes: Shapes;
  private readonly textTables = new TableCache<string, Table>();
  /** These describe the record whose images are being read. */
  private isMysql = true;
  private countsNanos = false;

  constructor(
    wants: Wants,
    private readonly checkSize?: SizeCheck,
  ) {
    super();
    this.shapes = new Shapes(wants);
  }

  /** Adds the row as an event with these facts. */
  read(head: Head, op: RowChange['op'], facts: EventFacts, messages: Messages, at: Place): void {
    if (head.engine.isSchemaless && hasTextImage(head.rest())) {
      facts.checksum = crc32cOfInput();
      messages.addChange(this.readText(head.rest(), head, op, messages.originOf(messages.addEvent(facts))));
      return;
    }
    const shape = this.shapes.read(columnsFrom(head), head);
    const { end } = this.shapes;
    const { engine } = head;
    // PostgreSQL's physical-log reader marks its positions so, and counts nanoseconds.
    const countsNanos = !engine.countsMicros || (facts.position < 0 && facts.file.prefix?.includes('<->') === true);
    if (!shape.isWanted) {
      facts.checksum = 0;
      messages.addChange(this.unread(shape, end, op, messages, messages.addEvent(facts), engine, countsNanos));
      return;
    }
    this.checkSize?.(kernel.inputSize, at, shape.table);
    this.enter(engine, countsNanos);
    facts.checksum = crc32cOfInput();
    messages.addChange(this.readRow(shape, end, op, messages, messages.addEvent(facts)));
  }

  protected readInKernel(from: number): number {
    return kernel.calls.readAvroRow(from, this.isMysql && !this.countsNanos);
  }

  protected createRareCells(input: Buffer): RareCells<Reading> {
    return new (this.isMysql ? MysqlCells : OtherCells)(new AvroReader(input), this.countsNanos);
  }

  protected checkImages(op: RowChange['op'], beforeCount: number, afterCount: number): void {
    requireRow(op, beforeCount > 0, afterCount > 0);
  }

  protected countFault(isMore: boolean, { table }: Shape<Reading>): Malformed {
    return new Malformed(
      `a row of ${table.database}.${table.name} has ${isMore ? 'more' : 'fewer'} values than columns`,
    );
  }

  private enter(engine: Engine, countsNanos: boolean): void {
    this.isMysql = engine.name === undefined;
    this.countsNanos = countsNanos;
  }

  private unread(
    shape: Shape<Reading>,
    from: number,
    op: RowChange['op'],
    messages: Messages,
    event: number,
    engine: Engine,
    countsNanos: boolean,
  ): RowChange {
    const { input } = kernel;
    const rows: LateRows = new LateRows(op, shape.table, messages, event, 0, () => {
      this.enter(engine, countsNanos);
      return this.readLate(input, shape, from, rows);
    });
    return new LateRow(rows, 0);
  }

  private readText(avro: AvroReader, head: Head, op: RowChange['op'], origin: Origin): RowChange {
    const fields = fieldsText(avro);
    const before = readTextImage(avro, fields);
    const after = readTextImage(avro, fields);
    if (op !== 'update' && before?.[0] && after?.[0]) throw new Malformed(`the ${op} has two images`);
    const name = head.objectName;
    const known = this.textTables.get(name);
    const table = { ...tableName(head), columns: TEXT_COLUMNS, key: null };
    // A tag can give the same object another logical name.
    const isKnown = known?.database === table.database && known.name === table.name;
    const shared = isKnown ? known : this.textTables.remember(name, table, table);
    requireRow(op, before !== null, after !== null);
    const images = { before: op === 'insert' ? null : (before ?? []), after: op === 'delete' ? null : after };
    return { op, table: shared, ...images, origin, index: 0, row: 0 };
  }
}

/** Returns the offset after the branch of `fields`. */
function columnsFrom(head: Head): number {
  // A small number takes one byte, in which it is doubled.
  if (kernel.byteAt(head.end) === 2 * Branch.ARRAY) return head.end + 1;
  const avro = head.rest();
  if (avro.choice(3) !== Branch.ARRAY) throw new Malformed('a row has no list of columns');
  return avro.position;
}

function requireRow(op: RowChange['op'], hasBefore: boolean, hasAfter: boolean): void {
  if (!(op === 'delete' ? hasBefore : hasAfter)) throw new Malformed(`the ${op} lacks its row`);
}

function hasTextImage(avro: AvroReader): boolean {
  fieldsText(avro);
  const before = avro.choice(3);
  return before === Branch.STRING || (before === Branch.NULL && avro.choice(3) === Branch.STRING);
}

function fieldsText(avro: AvroReader): string | undefined {
  const branch = avro.choice(3);
  if (branch === Branch.NULL) return undefined;
  return branch === Branch.STRING ? avro.string() : JSON.stringify(readFields(avro));
}

function readTextImage(avro: AvroReader, fields: string | undefined): Cell[] | null {
  const branch = avro.choice(3);
  if (branch === Branch.ARRAY) throw new Malformed('one image of a row is text and the other a list of values');
  return branch === Branch.NULL ? null : [avro.string(), fields];
}
