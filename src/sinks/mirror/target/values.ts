// Both servers round, cut or pad some values without an error, even in strict mode. So each value is checked here
// first.
import type { Cell, ColumnType } from '../../../core/change.js';
import { INTEGER_BITS } from '../../../schema/ranges.js';
import type { Dialect, Family, TargetColumn, Value } from './dialect.js';

/** A value does not fit its column. The message completes "its value …", and never quotes the value. */
export class UnfitValue extends Error {
  readonly nextStep: string;
  /** A larger column of the same kind would take the value. That is so unless another next step is given. */
  readonly isCapacity: boolean;

  constructor(message: string, nextStep?: string) {
    super(message);
    this.nextStep = nextStep ?? 'Widen that column in the target.';
    this.isCapacity = nextStep === undefined;
  }
}

const NUMBER = /^-?(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
const WHOLE_NUMBER = /^-?\d+$/;
const TEMPORAL = /^(\d{4}-\d\d-\d\d)?[T ]?(-?\d{2,3}:\d\d:\d\d)?(?:\.(\d+))?Z?$/;

export const FAMILIES: Readonly<Record<ColumnType, Family>> = {
  boolean: 'integer',
  integer: 'integer',
  bigint: 'integer',
  bit: 'integer',
  year: 'integer',
  decimal: 'decimal',
  float: 'float',
  double: 'double',
  text: 'text',
  json: 'json',
  binary: 'binary',
  geometry: 'binary',
  date: 'date',
  time: 'time',
  datetime: 'datetime',
  timestamp: 'timestamp',
  unknown: 'text',
};

export function isBytes(family: Family): boolean {
  return family === 'binary' || family === 'geometry';
}

/** Counts the digits after the point, without any zeros at their end. */
export function scaleOf(number: string): number {
  const [, , fraction = '', exponent = 0] = NUMBER.exec(number) ?? [];
  return Math.max(0, significant(fraction) - Number(exponent));
}

function significant(fraction: string): number {
  let length = fraction.length;
  while (fraction[length - 1] === '0') length--;
  return length;
}

/** Bytes stay in base64 until the dialect has them. */
export function encodeCell(
  dialect: Dialect,
  cell: Exclude<Cell, undefined>,
  source: ColumnType,
  column: TargetColumn,
): Value {
  if (cell === null) return null;
  const text =
    typeof cell === 'string'
      ? cell
      : Object.is(cell, -0)
        ? '-0'
        : String(typeof cell === 'boolean' ? Number(cell) : cell);
  if (isBytes(FAMILIES[source]) && !isBytes(column.family))
    throw new UnfitValue('is bytes', 'Give the target a binary column.');
  return dialect.encode(fitted(text, source, column), source, column);
}

function fitted(text: string, source: ColumnType, column: TargetColumn): string {
  switch (column.family) {
    case 'integer':
    case 'decimal':
    case 'boolean':
    case 'bit':
      return inRange(exactNumber(text, column), column);
    case 'float':
    case 'double':
      return approximateNumber(text, source, column);
    case 'text':
      // Spaces past the length are dropped without an error. Counting code points is needed only near it.
      if (text.length > (column.size ?? Infinity) && [...text].length > (column.size ?? 0))
        throw new UnfitValue('is too long');
      if (column.isFixed && text.endsWith(' ')) throw new UnfitValue('ends in a space, which the column would drop');
      return text;
    case 'binary':
    case 'geometry': {
      const base64 = isBytes(FAMILIES[source]) ? text : Buffer.from(text).toString('base64');
      if (column.isFixed && Buffer.byteLength(base64, 'base64') !== column.size)
        throw new UnfitValue('would be padded or cut');
      if (base64.length > (column.size ?? Infinity) && Buffer.byteLength(base64, 'base64') > (column.size ?? 0))
        throw new UnfitValue('is too long');
      return base64;
    }
    case 'date':
    case 'time':
    case 'datetime':
    case 'timestamp':
      return temporal(text, column);
    default:
      return text;
  }
}

function exactNumber(text: string, { family, scale }: TargetColumn): string {
  if (family !== 'boolean' && (scale ?? 0) >= 0 && WHOLE_NUMBER.test(text)) return text;
  if (!NUMBER.test(text)) throw new UnfitValue('is not a number');
  if (family === 'decimal' && scale === undefined) return text;
  if (scaleOf(text) > (family === 'decimal' ? (scale ?? Infinity) : 0)) throw new UnfitValue('would be rounded');
  if (family === 'decimal') return text;
  const whole = /e/i.test(text) ? BigInt(Number(text)).toString() : text.replace(/\.0*$/, '');
  if (family === 'boolean' && whole !== '0' && whole !== '1') throw new UnfitValue('is neither 0 nor 1');
  return whole;
}

/** Returns the greatest whole number that a column of integers or decimals holds, where that is known. */
export function greatestOf({ family, size, isUnsigned }: TargetColumn): bigint | undefined {
  if (size === undefined || (family !== 'integer' && family !== 'decimal')) return undefined;
  if (family === 'decimal') return 10n ** BigInt(Math.max(0, size)) - 1n;
  // An integer column holds some numbers of one digit more than its size.
  const greatest = Object.values(INTEGER_BITS).map((bits) => 2n ** BigInt(isUnsigned ? bits : bits - 1) - 1n);
  return greatest.find((most) => String(most).length - 1 === size);
}

function inRange(text: string, column: TargetColumn): string {
  if (column.isUnsigned && text.startsWith('-') && Number(text) !== 0) throw new UnfitValue('is out of range');
  if (text.length <= (column.size ?? Infinity)) return text;
  const point = text.indexOf('.');
  const digits = point < 0 ? text : text.slice(0, point);
  const most = digits.length > (column.size ?? 0) && WHOLE_NUMBER.test(digits) ? greatestOf(column) : undefined;
  if (most === undefined) return text;
  const least = column.family === 'integer' ? -most - 1n : -most;
  if (BigInt(digits) > most || BigInt(digits) < least) throw new UnfitValue('is out of range');
  return text;
}

function approximateNumber(text: string, source: ColumnType, { family, scale }: TargetColumn): string {
  const [, whole, fraction = ''] = NUMBER.exec(text) ?? [];
  if (whole === undefined) throw new UnfitValue('is not a number');
  const value = Number(text);
  const digits = significant((whole + fraction).replace(/^0+/, ''));
  const survives =
    source === 'float' ||
    (family === 'double'
      ? source === 'double' || digits <= 15
      : digits <= 6 || (source === 'double' && Math.fround(value) === value));
  if (!survives || scaleOf(text) > (scale ?? Infinity)) throw new UnfitValue('would be rounded');
  return text;
}

function temporal(text: string, { family, scale = 6 }: TargetColumn): string {
  const [, date, clock, fraction = ''] = TEMPORAL.exec(text) ?? [];
  if (family === 'time' ? date || !clock : !date)
    throw new UnfitValue(`is not a ${family === 'time' ? 'time' : 'date'}`);
  if (family === 'date' && ((clock && clock !== '00:00:00') || significant(fraction) > 0))
    throw new UnfitValue('would lose its time of day');
  if (significant(fraction) > scale) throw new UnfitValue('would lose part of its fraction of a second');
  if (family === 'date') return date as string;
  return (date && clock ? `${date} ${clock}` : (date ?? clock)) + (fraction && `.${fraction.slice(0, 6)}`);
}
