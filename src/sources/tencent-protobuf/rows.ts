import { isDeepStrictEqual } from 'node:util';
import { tencent } from '#proto/tencent.generated.js';
import type { Cell, Change, Column, Origin, RowChange, Table } from '../../core/change.js';
import { typeOfDeclaration } from '../../core/declared-type.js';
import type { SizeCheck, Wants } from '../../core/format.js';
import { Words } from '../../core/words.js';
import { inColumn, Malformed } from '../faults.js';
import { checkColumnCount, TableCache, withColumnType } from '../table-cache.js';
import { type Images, UnreadRow } from '../unread-row.js';
import { bytesOf, CellReader } from './cells.js';
import type { Entry } from './entry.js';
import { type ProtoReader, tag, Wire } from './proto-reader.js';
import { wireReader } from './wire.js';

const OPERATIONS: readonly RowChange['op'][] = ['insert', 'update', 'delete'];
const OPERATION = tag(1, Wire.VARINT);
const COLUMN = tag(2, Wire.BYTES);
const ROW = tag(3, Wire.BYTES);
const OLD_CELL = tag(1, Wire.BYTES);
const NEW_CELL = tag(2, Wire.BYTES);

interface Shape {
  table: Table;
  /** As declared. Cells are decoded by these, so that no value depends on an earlier row. */
  readonly columns: readonly Column[];
  readonly isWanted: boolean;
  /** The list of columns as it was last sent. Every event repeats it. */
  sent: Words | undefined;
}

/** Reads `DmlEvent` messages. */
export class RowReader {
  private readonly shapes = new TableCache<Shape>();
  private last: Shape | undefined;

  constructor(
    private readonly wants: Wants,
    private readonly checkSize?: SizeCheck,
  ) {}

  read(reader: ProtoReader, { dml, schemaName, tableName }: Entry, origin: Origin, changes: Change[]): void {
    const database = reader.recurring(schemaName.from, schemaName.to);
    const name = reader.recurring(tableName.from, tableName.to);
    const { last } = this;
    const known =
      last?.table.name === name && last.table.database === database ? last : this.shapes.get(`${database}\0${name}`);

    let operation = 0;
    let isKnown = false;
    let columnsFrom = -1;
    let columnsTo = -1;
    let hasGap = false;
    const rowStarts: number[] = [];
    for (reader.position = dml.from; ; ) {
      const start = reader.position;
      if (columnsFrom < 0 && known?.sent && reader.skipIfNext(known.sent, dml.to)) {
        isKnown = true;
        columnsFrom = start;
        columnsTo = reader.position;
        continue;
      }
      const field = reader.next(dml.to);
      if (field === 0) break;
      if (field === ROW) rowStarts.push(reader.position);
      if (field === OPERATION) operation = reader.int32Value();
      else reader.skipField(field);
      if (field !== COLUMN) continue;
      isKnown = false;
      if (columnsFrom < 0) columnsFrom = start;
      else hasGap ||= start !== columnsTo;
      columnsTo = reader.position;
    }

    const op = OPERATIONS[operation];
    if (!op) throw new Malformed(`a row has the unknown operation ${operation}`);
    if (rowStarts.length === 0) {
      // Read in full, so that other bytes cannot pass for an event without rows.
      tencent.DmlEvent.decode(wireReader(reader.buffer.subarray(dml.from, dml.to)));
      return;
    }
    if (!name || columnsFrom < 0) throw new Malformed('a row does not name its table and columns');
    const shape =
      known && isKnown
        ? known
        : this.shapeOf(database, name, reader.buffer.subarray(columnsFrom, columnsTo), hasGap, known);
    this.last = shape;
    if (shape.isWanted) this.checkSize?.(reader.buffer.length, origin, shape.table);

    const imagesOf = (row: number): Images => readImages(reader, rowStarts[row] as number, op, shape);
    for (let row = 0; row < rowStarts.length; row++) {
      const index = changes.length;
      if (shape.isWanted) {
        const { before, after } = imagesOf(row);
        changes.push({ op, table: shape.table, before, after, origin, index, row });
      } else changes.push(new UnreadRow(op, shape.table, origin, index, row, imagesOf));
    }
  }

  /** `hasGap` says that other fields lie between the columns, so that their bytes cannot be stepped over next time. */
  private shapeOf(database: string, name: string, bytes: Buffer, hasGap: boolean, known: Shape | undefined): Shape {
    const listed = tencent.DmlEvent.decode(wireReader(bytes)).columns as tencent.Column[];
    checkColumnCount(listed.length);
    const columns = listed.map((column) => {
      const declared = String(bytesOf(column.originalType));
      return { name: column.name, type: typeOfDeclaration(declared), declared };
    });
    const keyColumns = listed.flatMap((column, index) => (column.isKey ? [index] : []));
    const key = keyColumns.length > 0 ? keyColumns : null;
    const isSame = known && isDeepStrictEqual([known.columns, known.table.key], [columns, key]);
    const table = isSame ? known.table : { database, name, columns, key };
    const sent = hasGap ? undefined : new Words(bytes);
    return this.shapes.remember(`${database}\0${name}`, { table, columns, isWanted: this.wants(table), sent }, table);
  }
}

function readImages(reader: ProtoReader, at: number, op: RowChange['op'], shape: Shape): Images {
  const before: Cell[] | null = op === 'insert' ? null : [];
  const after: Cell[] | null = op === 'delete' ? null : [];
  const cells = new CellReader(reader);
  let retyped: Column[] | undefined;
  reader.position = at;
  const end = reader.enter();
  for (let field = reader.next(end); field !== 0; field = reader.next(end)) {
    const image = field === OLD_CELL ? before : field === NEW_CELL ? after : null;
    if (!image) reader.skipField(field);
    else if (image !== before && before && image.length < before.length && reader.skipIfSameCell(image.length)) {
      image.push(before[image.length]);
    } else {
      const from = reader.position;
      image.push(readCell(cells, shape, image.length));
      reader.noteCell(image.length - 1, from);
      if (cells.shown) retyped = withColumnType(shape.table, retyped, image.length - 1, cells.shown);
    }
  }
  if (retyped) shape.table = { ...shape.table, columns: retyped };
  // An update may come without its before image.
  if (before && (op === 'delete' || before.length > 0)) checkLength(before.length, shape);
  if (after) checkLength(after.length, shape);
  return { before, after };
}

function readCell(cells: CellReader, shape: Shape, index: number): Cell {
  const column = shape.columns[index];
  const { database, name } = shape.table;
  if (!column) throw new Malformed(`a row of ${database}.${name} has more values than its ${index} columns`);
  try {
    return cells.read(column);
  } catch (error) {
    throw inColumn(error, database, name, column.name);
  }
}

function checkLength(length: number, { table, columns }: Shape): void {
  if (length === columns.length) return;
  throw new Malformed(`a row of ${table.database}.${table.name} has ${length} values for ${columns.length} columns`);
}
