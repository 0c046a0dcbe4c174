import type { Cell, Column, Origin, RowChange, Table } from '../../core/change.js';
import type { SizeCheck, Wants } from '../../core/format.js';
import { inColumn, Malformed } from '../faults.js';
import { TableCache, withColumnType } from '../table-cache.js';
import { type Images, UnreadRow } from '../unread-row.js';
import type { AvroReader } from './avro-reader.js';
import type { CellReader } from './cells.js';
import { MysqlCells } from './mysql-cells.js';
import { tableName } from './names.js';
import { OtherCells } from './other-cells.js';
import { readFields, type Shape, Shapes, type TableHeader } from './tables.js';

/** The branches of `fields`, `beforeImages` and `afterImages`. */
export const Branch = { NULL: 0, STRING: 1, ARRAY: 2 } as const;

/** Of a row that came as text: the image, and what the record said of its fields. */
const TEXT_COLUMNS: readonly Column[] = [
  { name: 'value', type: 'text' },
  { name: 'fields', type: 'text' },
];

export interface RowHeader extends TableHeader {
  readonly position: string;
}

/** Reads a record's fields and its two images. */
export class RowReader {
  private readonly shapes: Shapes;
  private readonly textTables = new TableCache<Table>();

  constructor(
    wants: Wants,
    private readonly checkSize?: SizeCheck,
  ) {
    this.shapes = new Shapes(wants);
  }

  read(avro: AvroReader, head: RowHeader, op: RowChange['op'], origin: Origin): RowChange {
    if (head.engine.isSchemaless && hasTextImage(avro.fork())) return this.readText(avro, head, op, origin);
    if (avro.choice(3) !== Branch.ARRAY) throw new Malformed('a row has no list of columns');
    const shape = this.shapes.read(avro, head);
    if (!shape.isWanted)
      return new UnreadRow(op, shape.table, origin, 0, 0, () => readImages(avro.fork(), head, op, shape));
    this.checkSize?.(avro.buffer.length, origin, shape.table);
    const { before, after } = readImages(avro, head, op, shape);
    return { op, table: shape.table, before, after, origin, index: 0, row: 0 };
  }

  private readText(avro: AvroReader, head: RowHeader, op: RowChange['op'], origin: Origin): RowChange {
    const fields = fieldsText(avro);
    const before = readTextImage(avro, fields);
    const after = readTextImage(avro, fields);
    if (op !== 'update' && before?.[0] && after?.[0]) throw new Malformed(`the ${op} has two images`);
    const name = head.objectName ?? '';
    const known = this.textTables.get(name);
    const table = { ...tableName(head), columns: TEXT_COLUMNS, key: null };
    // A tag can give the same object another logical name.
    const isKnown = known?.database === table.database && known.name === table.name;
    const shared = isKnown ? known : this.textTables.remember(name, table, table);
    return { op, table: shared, ...imagesFor(op, before, after), origin, index: 0, row: 0 };
  }
}

function readImages(avro: AvroReader, head: RowHeader, op: RowChange['op'], shape: Shape): Images {
  // PostgreSQL's physical-log reader marks its positions so, and counts nanoseconds.
  const isNanos = !head.engine.countsMicros || head.position.includes('<->');
  const cells = head.engine.name === undefined ? new MysqlCells(avro, isNanos) : new OtherCells(avro, isNanos);
  const before = readImage(avro, cells, shape, null);
  return imagesFor(op, before, readImage(avro, cells, shape, before));
}

function imagesFor(op: RowChange['op'], before: Cell[] | null, after: Cell[] | null): Images {
  if (!(op === 'delete' ? before : after)) throw new Malformed(`the ${op} lacks its row`);
  return { before: op === 'insert' ? null : (before ?? []), after: op === 'delete' ? null : after };
}

/** Null where the record has no such image. */
function readImage(avro: AvroReader, cells: CellReader, shape: Shape, before: Cell[] | null): Cell[] | null {
  const branch = avro.choice(3);
  if (branch === Branch.NULL) return null;
  if (branch === Branch.STRING) throw new Malformed('a row image is text, not a list of values');
  const { database, name, columns } = shape.table;
  let retyped: Column[] | undefined;
  const image = new Array<Cell>(columns.length);
  let count = 0;
  for (let left = avro.block(); left > 0; left = left - 1 || avro.block()) {
    const type = shape.declaredTypes[count];
    if (type === undefined) throw new Malformed(`a row of ${database}.${name} has more values than columns`);
    if (before && avro.skipIfSameCell(count)) {
      image[count] = before[count];
      count++;
      continue;
    }
    const from = avro.position;
    try {
      image[count] = cells.read(type);
    } catch (error) {
      throw inColumn(error, database, name, columns[count]?.name);
    }
    // Alibaba tells text from bytes only in a value.
    if (cells.shown) retyped = withColumnType(shape.table, retyped, count, cells.shown);
    avro.noteCell(count++, from);
  }
  if (retyped) shape.table = { ...shape.table, columns: retyped };
  if (count === 0) return null;
  if (count < columns.length) throw new Malformed(`a row of ${database}.${name} has fewer values than columns`);
  return image;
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
