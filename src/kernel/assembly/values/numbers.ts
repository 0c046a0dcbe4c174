// Writes numbers that have their usual form. Any other is left to the host, which converts or refuses it.
import { Kind } from '../../layout';
import { copy } from '../bytes';
import { endOutputAt, outputEnd, put } from '../output';
import { byteAt, DASH, digitsEnd, numberAt, POINT, QUOTE, ZERO } from './ascii';
import { writeQuoted } from './strings';

/** No two decimals with this many digits round to the same double, or to the same float. */
const DOUBLE_DIGITS: usize = 15;
const DOUBLE_DIGITS_LIMIT = 1e15;
const FLOAT_DIGITS_LIMIT = 1e6;
/** JavaScript writes much smaller numbers with an exponent. */
const SMALLEST_PLAIN = 1e-5;
const MOST_BIGINT_CHARACTERS: usize = 40;
const MOST_DECIMAL_CHARACTERS: usize = 1000;
/** Every number with this many digits fits in 64 bits. */
const MOST_BIT_DIGITS: usize = 19;

/** Writes at least `width` digits. */
export function writeDigits(value: u64, width: usize): void {
  let count: usize = 1;
  for (let rest = value; rest >= 10; rest /= 10) count++;
  const start = outputEnd;
  endOutputAt(start + max(count, width));
  let rest = value;
  for (let at = outputEnd; at > start; rest /= 10) store<u8>(--at, ZERO + u32(rest % 10));
}

/** Returns where the digits begin, after any minus sign. */
function afterSign(from: usize, to: usize): usize {
  return from < to && byteAt(from) === DASH ? from + 1 : from;
}

/** Tells whether the text is an integer with no plus sign and no leading zero. */
export function isPlainInteger(from: usize, size: usize): bool {
  const to = from + size;
  const digits = afterSign(from, to);
  return digits < to && digitsEnd(digits, to) === to && (size === 1 || byteAt(digits) !== ZERO);
}

/** Returns where the whole part of a plain decimal ends, or 0 if the text is something else. */
function pointOf(from: usize, to: usize): usize {
  const digits = afterSign(from, to);
  const point = digitsEnd(digits, to);
  const hasFraction = point + 1 < to && byteAt(point) === POINT && digitsEnd(point + 1, to) === to;
  return point > digits && (point === to || hasFraction) ? point : 0;
}

export function writeInteger(from: usize, size: usize): Kind {
  if (size > DOUBLE_DIGITS || !isPlainInteger(from, size)) return Kind.HOST;
  copy(outputEnd, from, size);
  endOutputAt(outputEnd + size);
  return Kind.INTEGER;
}

export function writeBigint(from: usize, size: usize): Kind {
  return size <= MOST_BIGINT_CHARACTERS && isPlainInteger(from, size) ? writeQuoted(from, size) : Kind.HOST;
}

export function writeBitDigits(from: usize, size: usize): Kind {
  return size <= MOST_BIT_DIGITS && afterSign(from, from + size) === from ? writeBigint(from, size) : Kind.HOST;
}

/** The highest byte comes first. */
export function writeBitBytes(from: usize, size: usize): Kind {
  if (size > 8) return Kind.HOST;
  let value: u64 = 0;
  for (let at = from; at < from + size; at++) value = (value << 8) | u64(byteAt(at));
  put(QUOTE);
  writeDigits(value, 1);
  put(QUOTE);
  return Kind.ASCII;
}

export function writeDecimal(from: usize, size: usize): Kind {
  return size <= MOST_DECIMAL_CHARACTERS && pointOf(from, from + size) !== 0 ? writeQuoted(from, size) : Kind.HOST;
}

export function writeFloatText(from: usize, size: usize, isSingle: bool): Kind {
  const to = from + size;
  const point = size <= DOUBLE_DIGITS ? pointOf(from, to) : 0;
  if (point === 0) return Kind.HOST;
  const digits = afterSign(from, to);
  let scale: u64 = 1;
  for (let at = point + 1; at < to; at++) scale *= 10;
  // Both numbers are exact as doubles, so the quotient is the double nearest to the text.
  const value = f64(numberAt(digits, point) * scale + numberAt(point + 1, to)) / f64(scale);
  return writeFloat(digits > from ? -value : value, isSingle);
}

/** Writes the fewest digits that read back as the value, if so few are enough that no other choice exists. */
export function writeFloat(value: f64, isSingle: bool): Kind {
  const size = abs(isSingle ? f64(f32(value)) : value);
  const isZero = reinterpret<u64>(value) === 0;
  if (!isZero && !(size >= SMALLEST_PLAIN)) return Kind.HOST;
  const digitsLimit = isSingle ? FLOAT_DIGITS_LIMIT : DOUBLE_DIGITS_LIMIT;
  let decimals: usize = 0;
  for (let scale: f64 = 1; nearest(size * scale) < digitsLimit; scale *= 10) {
    const digits = nearest(size * scale);
    const candidate = digits / scale;
    if (size === (isSingle ? f64(f32(candidate)) : candidate)) return writeScaled(u64(digits), decimals, value < 0);
    decimals++;
  }
  return Kind.HOST;
}

function writeScaled(digits: u64, decimals: usize, isNegative: bool): Kind {
  if (isNegative) put(DASH);
  writeDigits(digits, decimals + 1);
  if (decimals === 0) return Kind.NUMBER;
  const point = outputEnd - decimals;
  for (let at = outputEnd; at > point; at--) store<u8>(at, byteAt(at - 1));
  store<u8>(point, POINT);
  endOutputAt(outputEnd + 1);
  return Kind.NUMBER;
}
