// Both vendors' values are converted here, so that a column's JSON depends only on its SQL type.

import type { ColumnType } from '../core/change.js';
import { shortestFloat } from '../core/floats.js';
import { Malformed } from './faults.js';
import { numberAt, parseDateTime, parseTime } from './times.js';

const INTEGER = /^[+-]?\d{1,40}$/;
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];
const DECIMAL_WORDS = new Set(['NaN', 'Infinity', '-Infinity', '~']);

/** Converts a value that came as text or digits into a cell of its column's type. */
export function cellOfText(text: string, type: ColumnType): string | number | boolean {
  switch (type) {
    case 'boolean':
      return booleanCell(text);
    case 'integer':
    case 'year':
      return smallInteger(text);
    case 'bigint':
      return integerText(text);
    case 'bit':
      return BigInt.asUintN(64, BigInt(integerText(text))).toString();
    case 'decimal':
      return decimalCell(text);
    case 'float':
    case 'double':
      if (!DECIMAL.test(text)) throw new Malformed('a floating-point value is not a number');
      return floatCell(Number(text), type);
    case 'time':
      return parseTime(text);
    case 'date':
    case 'datetime':
    case 'timestamp':
      return parseDateTime(text, type);
    case 'binary':
    case 'geometry':
      throw new Malformed('a value is not bytes');
    default:
      return text;
  }
}

function booleanCell(text: string): boolean {
  if (/^(?:t|true|1)$/i.test(text)) return true;
  if (/^(?:f|false|0)$/i.test(text)) return false;
  throw new Malformed('a boolean is neither true nor false');
}

/** Returns where the digits that begin at `from` end. On short text this is several times faster than a pattern. */
function digitsEnd(text: string, from: number): number {
  let at = from;
  while (at < text.length && (text.charCodeAt(at) ^ ZERO) < 10) at++;
  return at;
}

/** Removes a plus sign and the zeros of ZEROFILL. */
function integerText(text: string): string {
  const from = text.charCodeAt(0) === MINUS ? 1 : 0;
  const isPlain = text.length > from && text.length <= 40 && digitsEnd(text, from) === text.length;
  if (isPlain && (text.length === 1 || text.charCodeAt(from) !== ZERO)) return text;
  if (!INTEGER.test(text)) throw new Malformed('an integer is not written in digits');
  return BigInt(text).toString();
}

function smallInteger(text: string): number {
  if (text.length > 0 && text.length < 10 && digitsEnd(text, 0) === text.length) return numberAt(text, 0, text.length);
  const value = Number(integerText(text));
  if (!Number.isSafeInteger(value)) throw new Malformed('an integer is too large for its type');
  return value;
}

export function bitCell(bytes: Buffer): string {
  if (bytes.length > 8) throw new Malformed('a BIT value is longer than 64 bits');
  return BigInt(`0x0${bytes.toString('hex')}`).toString();
}

function isPlainDecimal(text: string): boolean {
  const from = text.charCodeAt(0) === MINUS ? 1 : 0;
  const point = digitsEnd(text, from);
  if (point === from || point === text.length) return point > from;
  return text.charCodeAt(point) === POINT && point + 1 < text.length && digitsEnd(text, point + 1) === text.length;
}

/** Keeps the digits as sent, and writes out an exponent: `0E-8` is `0.00000000`. */
function decimalCell(text: string): string {
  if (isPlainDecimal(text) || DECIMAL_WORDS.has(text)) return text;
  const parts = DECIMAL.exec(text);
  if (!parts) throw new Malformed('a decimal is not a number');
  const [, sign, whole = '', fraction = '', exponent = '0'] = parts;
  const point = whole.length + Number(exponent);
  const digits = point < 0 ? '0'.repeat(-point) + whole + fraction : (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(point, 0)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(point, 0));
  return `${sign === '-' ? '-' : ''}${before}${after && `.${after}`}`;
}

export function floatCell(value: number, type: 'float' | 'double'): number {
  const rounded = type === 'float' ? Math.fround(value) : value;
  if (!Number.isFinite(rounded)) throw new Malformed('a floating-point value is not finite');
  return type === 'float' ? shortestFloat(rounded) : rounded;
}
