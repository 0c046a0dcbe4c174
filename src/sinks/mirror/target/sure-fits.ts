// Most values are far from any limit of their column, and their JSON shows that. Such a value never becomes a string.
// Nothing is refused here: a value in doubt goes to `encodeCell`, which has the rules.
import type { ColumnType } from '../../../core/change.js';
import type { CellRow } from '../../../kernel/cell-row.js';
import { Kind } from '../../../kernel/layout.js';
import { isImpossibleDate } from '../../../outputs/dates.js';
import type { Dialect, TargetColumn } from './dialect.js';
import type { ValueWriter } from './statement-rows.js';
import { FAMILIES, isBytes } from './values.js';

/** A value of this form surely fits its column if it is within these limits. */
export interface SureFit {
  readonly form: 'text' | 'exact' | 'approximate' | 'date' | 'datetime';
  /** This counts the bytes of a text, or the characters before a number's point. */
  readonly size: number;
  readonly scale: number;
  readonly isFixed: boolean;
  readonly isUnsigned: boolean;
}

const [SPACE, MINUS, POINT, ZERO, CAPITAL_Z] = [0x20, 0x2d, 0x2e, 0x30, 0x5a];
/** `2026-01-05T08:00:00.000001Z` has its parts at these places. */
const [MONTH_AT, DAY_AT, DATE_BYTES, FRACTION_AT] = [5, 8, 10, 20];
const DAYS_OF_EVERY_MONTH = 28;
const MICRO_DIGITS = 6;
const NO_LIMIT = 2 ** 30 - 1;

/** Returns nothing if each value of such a column needs the full check. */
export function sureFitOf(dialect: Dialect, source: ColumnType, column: TargetColumn): SureFit | undefined {
  const form = dialect.takesVerbatim(source, column) ? formOf(source, column) : undefined;
  const { family, size = NO_LIMIT, isFixed = false, isUnsigned = false } = column;
  const { scale = form === 'datetime' ? MICRO_DIGITS : NO_LIMIT } = column;
  return form && { form, size: Math.min(size, NO_LIMIT), scale: family === 'integer' ? 0 : scale, isFixed, isUnsigned };
}

function formOf(source: ColumnType, { family, type, scale, isFixed }: TargetColumn): SureFit['form'] | undefined {
  // Base64 is longer than its bytes, so it can be measured as text.
  if (isBytes(FAMILIES[source])) return isBytes(family) && !isFixed ? 'text' : undefined;
  switch (family) {
    case 'text':
    case 'json':
      return 'text';
    case 'integer':
    case 'decimal':
      return (scale ?? 0) >= 0 && !type.startsWith('year') ? 'exact' : undefined;
    case 'float':
    case 'double':
      return scale === undefined && (source === 'float' || source === family) ? 'approximate' : undefined;
    case 'date':
      return source === 'date' ? 'date' : undefined;
    case 'datetime':
    case 'timestamp':
      return source === 'datetime' || source === 'timestamp' ? 'datetime' : undefined;
    default:
      return undefined;
  }
}

export function surelyFits(fit: SureFit, row: CellRow, entry: number): boolean {
  const kind = row.kindOf(entry);
  if (kind === Kind.NULL) return true;
  const { bytes } = row.slab;
  const start = row.startOf(entry);
  const end = start + row.sizeOf(entry);
  switch (fit.form) {
    case 'text':
      // An escape may be a NUL character.
      if (kind !== Kind.ASCII && kind !== Kind.UTF8) return false;
      return end - start - 2 <= fit.size && !(fit.isFixed && bytes[end - 2] === SPACE);
    case 'exact':
      if (kind === Kind.INTEGER) return isExactWithin(fit, bytes, start, end);
      return kind === Kind.ASCII && isExactWithin(fit, bytes, start + 1, end - 1);
    case 'approximate':
      return kind === Kind.NUMBER;
    case 'date':
      return kind === Kind.ASCII && end - start === DATE_BYTES + 2 && isRealDate(bytes, start + 1);
    default:
      return kind === Kind.ASCII && isDateTimeWithin(fit, bytes, start + 1, end - 1);
  }
}

/** Writes a cell that surely fits. Both servers read a `T` in a time, and their sessions are in UTC, so a `Z` is left out. */
export function writeSure({ form }: SureFit, row: CellRow, entry: number, writer: ValueWriter): void {
  const kind = row.kindOf(entry);
  const { bytes } = row.slab;
  const quote = kind === Kind.ASCII || kind === Kind.UTF8 ? 1 : 0;
  const from = row.startOf(entry) + quote;
  const to = from + row.sizeOf(entry) - 2 * quote;
  if (kind === Kind.NULL) writer.value(null);
  else writer.verbatim(bytes, from, form === 'datetime' && bytes[to - 1] === CAPITAL_Z ? to - 1 : to);
}

function isExactWithin({ size, scale, isUnsigned }: SureFit, bytes: Buffer, from: number, to: number): boolean {
  const digits = bytes[from] === MINUS && !isUnsigned ? from + 1 : from;
  const point = digitsEnd(bytes, digits, to);
  if (point === digits || point - from > size) return false;
  if (point === to) return true;
  const fraction = to - point - 1;
  return bytes[point] === POINT && fraction > 0 && fraction <= scale && digitsEnd(bytes, point + 1, to) === to;
}

function digitsEnd(bytes: Buffer, from: number, to: number): number {
  let at = from;
  while (at < to && ((bytes[at] as number) ^ ZERO) < 10) at++;
  return at;
}

function isDateTimeWithin({ scale }: SureFit, bytes: Buffer, from: number, to: number): boolean {
  if (to - from < FRACTION_AT - 1 || !isRealDate(bytes, from)) return false;
  const end = bytes[to - 1] === CAPITAL_Z ? to - 1 : to;
  for (let at = from + FRACTION_AT + scale; at < end; at++) if (bytes[at] !== ZERO) return false;
  return true;
}

function isRealDate(bytes: Buffer, at: number): boolean {
  const year = 100 * pairAt(bytes, at) + pairAt(bytes, at + 2);
  const day = pairAt(bytes, at + DAY_AT);
  if (year === 0 || pairAt(bytes, at + MONTH_AT) === 0 || day === 0) return false;
  return day <= DAYS_OF_EVERY_MONTH || !isImpossibleDate(bytes.toString('latin1', at, at + DATE_BYTES), 'date');
}

function pairAt(bytes: Buffer, at: number): number {
  return 10 * ((bytes[at] as number) - ZERO) + (bytes[at + 1] as number) - ZERO;
}
