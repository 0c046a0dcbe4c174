import { isDeepStrictEqual } from 'node:util';
import { tencent } from '#proto/tencent.generated.js';
import type { Column, RowChange } from '../../core/change.js';
import { typeOfDeclaration } from '../../core/declared-type.js';
import type { Wants } from '../../core/format.js';
import type { Messages } from '../../core/messages.js';
import { kernel } from '../../kernel/kernel.js';
import { Span, Word } from '../../kernel/layout.js';
import { Malformed } from '../faults.js';
import { type Images, LateRow, LateRows } from '../late-row.js';
import { type RareCells, RowReader } from '../row-reader.js';
import { codeOf, Shape, ShapeCache } from '../shapes.js';
import { hasSpan, spanBytes, spanText } from '../spans.js';
import { checkColumnCount } from '../table-cache.js';
import { bytesOf, CellReader } from './cells.js';
import { ProtoReader } from './proto-reader.js';
import { wireReader } from './wire.js';

const OPERATIONS: readonly RowChange['op'][] = ['insert', 'update', 'delete'];

/** A small row takes several times its size when it is decoded, so those of a large message are decoded on demand. */
const LARGE_MESSAGE_BYTES = 8 * 2 ** 20;
const LARGE_ROW_BYTES = 4096;

/** Reads the `DmlEvent` of the entry that the kernel has just reported. */
export class ProtoRows extends RowReader<Column> {
  private readonly shapes = new ShapeCache<Column>();
  /** These describe the event that was scanned last. */
  private op: RowChange['op'] = 'insert';
  private rowCount = 0;
  private firstRow = 0;
  /** These make rows. They wait until the kernel has let go of its copy of the message, which may be large. */
  private readonly unmade: (() => void)[] = [];

  constructor(private readonly wants: Wants) {
    super();
  }

  /** Returns the shape of the event's table, or nothing if the event has no row. */
  scan(): Shape<Column> | undefined {
    kernel.calls.scanProtoRows();
    const operation = kernel.words[Word.OPERATION] as number;
    const op = OPERATIONS[operation];
    if (!op) throw new Malformed(`a row has the unknown operation ${operation}`);
    this.op = op;
    this.rowCount = kernel.words[Word.ROW_COUNT] as number;
    this.firstRow = kernel.words[Word.END] as number;
    if (this.rowCount > 0) return this.shapeOf();
    // Read in full, so that other bytes cannot pass for an event without rows.
    tencent.DmlEvent.decode(wireReader(spanBytes(Span.DML)));
    return undefined;
  }

  /** Adds the rows that `scan` has found. */
  read(shape: Shape<Column>, messages: Messages, event: number): void {
    const { op, rowCount } = this;
    const first = messages.nextIndex;
    const bytesEach = (kernel.endOf(Span.DML) - kernel.startOf(Span.DML)) / rowCount;
    if (!shape.isWanted || (kernel.inputSize > LARGE_MESSAGE_BYTES && bytesEach < LARGE_ROW_BYTES)) {
      this.readLateRows(shape, messages, event);
      return;
    }
    for (let row = 0, end = this.firstRow; row < rowCount; row++) {
      const from = kernel.calls.findProtoRow(end);
      end = kernel.words[Word.END] as number;
      messages.addChange(this.readRow(shape, from, op, messages, event, first + row, row));
    }
  }

  override release(): void {
    super.release();
    for (const make of this.unmade.splice(0)) make();
  }

  protected readInKernel(from: number, op: RowChange['op']): number {
    return kernel.calls.readProtoRow(from, op !== 'insert', op !== 'delete');
  }

  protected createRareCells(input: Buffer): RareCells<Column> {
    return new CellReader(new ProtoReader(input));
  }

  protected checkImages(op: RowChange['op'], beforeCount: number, afterCount: number, shape: Shape<Column>): void {
    // An update may come without its before image.
    if (op === 'delete' || beforeCount > 0) checkLength(beforeCount, shape);
    if (op !== 'delete') checkLength(afterCount, shape);
  }

  protected countFault(_isMore: boolean, { table, declared }: Shape<Column>): Malformed {
    return new Malformed(
      `a row of ${table.database}.${table.name} has more values than its ${declared.length} columns`,
    );
  }

  /** Rows that a sink wants are checked now, so that nothing of an unreadable message is delivered. */
  private readLateRows(shape: Shape<Column>, messages: Messages, event: number): void {
    const { op, rowCount } = this;
    const { input } = kernel;
    const first = messages.nextIndex;
    const starts = new Int32Array(rowCount + 1);
    // The kernel gets only one row's bytes then, since the message may be large.
    const readLate = (row: number): Images =>
      this.readLate(input.subarray(starts[row], starts[row + 1]), shape, 0, groups[0]?.rows as LateRows);
    // A value can reveal a column's type, and the rows from there on then have another table.
    const groups: { readonly from: number; readonly rows: LateRows }[] = [];
    for (let row = 0, end = this.firstRow; row < rowCount; row++) {
      const from = kernel.calls.findProtoRow(end);
      end = kernel.words[Word.END] as number;
      starts[row] = from;
      starts[row + 1] = end;
      if (shape.isWanted) this.checkRow(shape, from, op);
      if (groups.at(-1)?.rows.table !== shape.table)
        groups.push({ from: row, rows: new LateRows(op, shape.table, messages, event, first, readLate) });
    }
    const at = messages.reserveChanges(rowCount);
    this.unmade.push(() => {
      for (const [index, { from, rows }] of groups.entries()) {
        const to = groups[index + 1]?.from ?? rowCount;
        for (let row = from; row < to; row++) messages.changes[at + row] = new LateRow(rows, row);
      }
    });
  }

  /** Every event repeats its list of columns, which is parsed only when its bytes change. */
  private shapeOf(): Shape<Column> {
    const end = this.shapes.match(kernel.startOf(Span.COLUMNS));
    return end === kernel.endOf(Span.COLUMNS) ? (this.shapes.known as Shape<Column>) : this.parseShape();
  }

  private parseShape(): Shape<Column> {
    const { known } = this.shapes;
    const name = spanText(Span.TABLE);
    if (!name || !hasSpan(Span.COLUMNS)) throw new Malformed('a row does not name its table and columns');
    const sentColumns = spanBytes(Span.COLUMNS);
    const listed = tencent.DmlEvent.decode(wireReader(sentColumns)).columns as tencent.Column[];
    checkColumnCount(listed.length);
    const columns = listed.map((column) => {
      const declared = String(bytesOf(column.originalType));
      return { name: column.name, type: typeOfDeclaration(declared), declared };
    });
    const keyColumns = listed.flatMap((column, index) => (column.isKey ? [index] : []));
    const key = keyColumns.length > 0 ? keyColumns : null;
    const isSame = known && isDeepStrictEqual([known.declared, known.table.key], [columns, key]);
    const table = isSame ? known.table : { database: spanText(Span.DATABASE), name, columns, key };
    const declaredCodes = columns.map(({ type }) => codeOf(type));
    return this.shapes.remember(
      new Shape({ table, isWanted: this.wants(table), declared: columns, declaredCodes, sentColumns }),
    );
  }
}

function checkLength(length: number, { table, declared }: Shape<Column>): void {
  if (length === declared.length) return;
  throw new Malformed(`a row of ${table.database}.${table.name} has ${length} values for ${declared.length} columns`);
}
