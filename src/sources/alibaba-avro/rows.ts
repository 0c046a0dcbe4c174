import type { Cell, Column, Origin, RowChange, Table } from '../../core/change.js';
import type { SizeCheck, Wants } from '../../core/format.js';
import { kernel } from '../../kernel/kernel.js';
import { Malformed } from '../faults.js';
import { type RareCells, RowReader } from '../row-reader.js';
import type { Shape } from '../shapes.js';
import { TableCache } from '../table-cache.js';
import { UnreadRow } from '../unread-row.js';
import { AvroReader } from './avro-reader.js';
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

  read(avro: AvroReader, head: Head, op: RowChange['op'], origin: Origin): RowChange {
    if (head.engine.isSchemaless && hasTextImage(avro.fork())) return this.readText(avro, head, op, origin);
    if (avro.choice(3) !== Branch.ARRAY) throw new Malformed('a row has no list of columns');
    const shape = this.shapes.read(avro, head);
    if (!shape.isWanted) return this.unread(avro, head, shape, op, origin);
    this.checkSize?.(avro.buffer.length, origin, shape.table);
    this.enter(avro, head);
    return this.readRow(shape, avro.position, op, origin);
  }

  protected readInKernel(from: number): number {
    return kernel.calls.readAvroRow(from, this.isMysql && !this.countsNanos);
  }

  protected createRareCells(): RareCells<Reading> {
    return new (this.isMysql ? MysqlCells : OtherCells)(new AvroReader(this.input), this.countsNanos);
  }

  protected checkImages(op: RowChange['op'], beforeCount: number, afterCount: number): void {
    requireRow(op, beforeCount > 0, afterCount > 0);
  }

  protected countFault(isMore: boolean, { table }: Shape<Reading>): Malformed {
    return new Malformed(
      `a row of ${table.database}.${table.name} has ${isMore ? 'more' : 'fewer'} values than columns`,
    );
  }

  private enter({ buffer }: AvroReader, { engine, position }: Head): void {
    this.input = buffer;
    this.isMysql = engine.name === undefined;
    // PostgreSQL's physical-log reader marks its positions so, and counts nanoseconds.
    this.countsNanos = !engine.countsMicros || (position?.includes('<->') ?? false);
  }

  private unread(avro: AvroReader, head: Head, shape: Shape<Reading>, op: RowChange['op'], origin: Origin): RowChange {
    return new UnreadRow(op, shape.table, origin, 0, 0, () => {
      this.enter(avro, head);
      return this.readLater(avro.buffer, () => this.readRow(shape, avro.position, op, origin));
    });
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
