import { type Cell, type ColumnType, pad } from '../../core/change.js';
import { Malformed } from '../faults.js';
import type { RareCells } from '../row-reader.js';
import { sixDigits } from '../times.js';
import { cellOfText, floatCell } from '../values.js';
import type { AvroReader } from './avro-reader.js';
import { columnTypeOf, type Reading } from './type-numbers.js';

/**
 * Lists each branch's fields: n is a number, ? an optional number, d a double, s a string or bytes, 2 a choice of two.
 */
const BRANCH_FIELDS = ['', 'ns', 'ss', 'snn', 'dnn', 'nn', '???????', '???????s', 'ss', 'ss', 'ss', 'ss', '2'];

export const TEXT_OBJECT_TYPES = /^(?:text|json|xml|enum|set)$/i;

type Part = number | undefined;
/** The parts are year, month, day, hour, minute, second and fraction. A part that the type lacks is undefined or 0. */
export type Parts = readonly [Part, Part, Part, Part, Part, Part, Part];

/** Reads the rare cells of one record. The union's branch chooses the decoding, and the column's type refines it. */
export abstract class CellReader implements RareCells<Reading> {
  shown: ColumnType | undefined;

  constructor(
    protected readonly avro: AvroReader,
    protected readonly fractionsAreNanos: boolean,
  ) {}

  get end(): number {
    return this.avro.position;
  }

  read(type: Reading, from: number): Cell {
    const { avro } = this;
    avro.position = from;
    this.shown = undefined;
    switch (avro.choice(BRANCH_FIELDS.length)) {
      case 0:
        return null;
      case 1:
        avro.long();
        return this.digits(avro.string(), this.show(type, 'bigint'));
      case 2:
        return this.character(avro.string(), avro.skipBytes(), type);
      case 3:
        return this.digits(this.withoutPrecision(avro.string()), this.show(type, 'decimal'));
      case 4:
        return this.float(this.withoutPrecision(avro.double()), this.show(type, 'double'));
      case 5:
        return this.timestamp(avro.long(), avro.long(), this.show(type, 'timestamp'));
      case 6:
        return this.dateTime(this.parts(), type);
      case 7:
        return this.zonedTime(this.parts(), avro.ascii(), type);
      case 8:
        avro.skipBytes();
        return this.geometry(avro.blob(), type);
      case 10:
        return this.object(avro.ascii(), avro.blob(), type);
      case 9:
      case 11:
        avro.skipBytes();
        return this.text(avro.string(), type);
      default:
        // This is EmptyObject, which is NULL, or NONE for a column that the image leaves out.
        return avro.choice(2) === 0 ? null : undefined;
    }
  }

  /** The value's bytes run from `from` to the reader's position. */
  protected abstract character(charset: string, from: number, type: Reading): Cell;
  protected abstract timestamp(unixSeconds: number, fraction: number, type: ColumnType): Cell;
  protected abstract dateTime(parts: Parts, type: Reading): Cell;
  protected abstract zonedTime(parts: Parts, zone: string, type: Reading): Cell;
  protected abstract geometry(bytes: Buffer, type: Reading): Cell;
  protected abstract object(objectType: string, bytes: Buffer, type: Reading): Cell;
  protected abstract text(text: string, type: Reading): Cell;

  protected digits(text: string, type: ColumnType): Cell {
    return cellOfText(text, type);
  }

  protected show(type: Reading, ifUnknown: ColumnType): ColumnType {
    this.shown = type === 'unknown' ? ifUnknown : columnTypeOf(type);
    return this.shown;
  }

  private float(value: number, type: ColumnType): Cell {
    return type === 'float' || type === 'double' ? floatCell(value, type) : this.digits(String(value), type);
  }

  /** The precision and scale that follow describe the value, not the column. */
  private withoutPrecision<T>(value: T): T {
    this.avro.long();
    this.avro.long();
    return value;
  }

  private parts(): Parts {
    return [this.part(), this.part(), this.part(), this.part(), this.part(), this.part(), this.part()];
  }

  private part(): Part {
    return this.avro.choice(2) === 0 ? undefined : this.avro.long();
  }
}

/** Skips a cell without checking its value. */
export function skipCell(avro: AvroReader): void {
  for (const field of BRANCH_FIELDS[avro.choice(BRANCH_FIELDS.length)] as string) {
    if (field === 's') avro.skipBytes();
    else if (field === '2') avro.choice(2);
    else if (field === 'd') avro.double();
    else if (field === 'n' || avro.choice(2) === 1) avro.long();
  }
}

/** The schema's `millis` holds microseconds, or nanoseconds if it is too large to be microseconds. */
export function fractionDigits(millis: number, isNanos: boolean): string {
  if (millis < 0 || millis > 999_999_999) throw new Malformed('a fraction of a second is out of range');
  if (millis === 0) return '';
  return isNanos || millis > 999_999 ? pad(millis, 9) : sixDigits(millis);
}
