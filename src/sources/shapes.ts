import type { ColumnType, Table } from '../core/change.js';
import { kernel } from '../kernel/kernel.js';
import { IDENTITY_SPANS, PLAN_HEADER_BYTES, type Span, Type } from '../kernel/layout.js';
import { spanBytes } from './spans.js';
import { TableCache } from './table-cache.js';

const TYPE_CODES: Readonly<Record<ColumnType, Type>> = {
  unknown: Type.UNKNOWN,
  boolean: Type.BOOLEAN,
  integer: Type.INTEGER,
  bigint: Type.BIGINT,
  bit: Type.BIT,
  year: Type.YEAR,
  decimal: Type.DECIMAL,
  float: Type.FLOAT,
  double: Type.DOUBLE,
  text: Type.TEXT,
  json: Type.JSON,
  binary: Type.BINARY,
  geometry: Type.GEOMETRY,
  date: Type.DATE,
  time: Type.TIME,
  datetime: Type.DATETIME,
  timestamp: Type.TIMESTAMP,
};
const TYPES_BY_CODE = new Map(Object.entries(TYPE_CODES).map(([type, code]) => [code, type as ColumnType]));

export function codeOf(type: ColumnType): Type {
  return TYPE_CODES[type];
}

interface ShapeParts<Declared> {
  readonly table: Table;
  readonly isWanted: boolean;
  /** Cells are decoded by these alone, so that no value depends on an earlier row. */
  readonly declared: readonly Declared[];
  readonly declaredCodes: readonly Type[];
  /** This is the list of columns as the message has it. */
  readonly sentColumns: Buffer;
}

/** Describes one table as a stream sends it. `Declared` is what the format's own reader of cells needs for a column. */
export class Shape<Declared> {
  table: Table;
  readonly isWanted: boolean;
  readonly declared: readonly Declared[];
  /** The kernel reads the table's rows by these bytes. */
  readonly plan: Buffer;

  /** The kernel must have just reported on a message that names the table. */
  constructor({ table, isWanted, declared, declaredCodes, sentColumns }: ShapeParts<Declared>) {
    this.table = table;
    this.isWanted = isWanted;
    this.declared = declared;
    const spans = [...Array.from({ length: IDENTITY_SPANS }, (_, span) => spanBytes(span as Span)), sentColumns];
    const header = Buffer.alloc(PLAN_HEADER_BYTES);
    for (const [i, size] of [declared.length, ...spans.map(({ length }) => length)].entries())
      header.writeUInt32LE(size, 4 * i);
    const shownCodes = table.columns.map(({ type }) => codeOf(type));
    this.plan = Buffer.concat([header, Buffer.from(declaredCodes), Buffer.from(shownCodes), ...spans]);
  }

  /** Takes over the column types that only values reveal. A table object never changes, so this makes a new one. */
  adoptShownTypes(): void {
    const { table, plan } = this;
    const from = kernel.calls.shownTypesAt();
    const codes = kernel.bytes.subarray(from, from + table.columns.length);
    plan.set(codes, PLAN_HEADER_BYTES + codes.length);
    const columns = table.columns.map((column, i) => {
      const type = TYPES_BY_CODE.get(codes[i] as Type) as ColumnType;
      return type === column.type ? column : { ...column, type };
    });
    this.table = { ...table, columns };
  }
}

/** Finds the shape of a message's table by comparing bytes in the kernel, so that no name has to be decoded. */
export class ShapeCache<Declared> {
  private readonly shapes = new TableCache<number, Shape<Declared>>();
  /** `known` is stored under this number, or would be. */
  private lastKey = 0;
  /** This is the shape that `match` has found last, whether or not its columns were the same. */
  known: Shape<Declared> | undefined;

  /**
   * Looks for the table that the kernel has just reported, and leaves its plan in the kernel. If the message describes it as
   * `known` does, with its list of columns at this offset, this returns the end of that list. Otherwise it returns -1.
   */
  match(columnsFrom: number): number {
    // Neighbouring rows are mostly of one table.
    const end = this.known && this.known.plan === kernel.plan ? kernel.calls.planColumnsEnd(columnsFrom) : -1;
    if (end >= 0) return end;
    this.known = this.find();
    return this.known ? kernel.calls.planColumnsEnd(columnsFrom) : -1;
  }

  /** Stores a shape for the table that `match` has just looked for. */
  remember(shape: Shape<Declared>): Shape<Declared> {
    this.known = this.shapes.remember(this.lastKey, shape, shape.table);
    return shape;
  }

  private find(): Shape<Declared> | undefined {
    // Where two tables have one hash, the second takes the next free number.
    for (this.lastKey = kernel.calls.nameHash(); ; this.lastKey++) {
      const shape = this.shapes.get(this.lastKey);
      if (!shape) return undefined;
      kernel.usePlan(shape.plan);
      if (kernel.calls.isPlanTable()) return shape;
    }
  }
}
