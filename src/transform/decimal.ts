import { Fault } from './fault.js';

/** Its value is `digits` / 10 ^ `scale`, and `scale` is never negative. */
export interface Decimal {
  readonly digits: bigint;
  readonly scale: number;
}

/** `nearest` rounds a half away from zero. */
export type Rounding = 'nearest' | 'down' | 'floor' | 'ceiling';

/** This is far beyond a DOUBLE, and small enough that no exponent in a row can exhaust memory. */
const MAX_DIGITS = 20_000;

const POWERS = Array.from({ length: 80 }, (_, exponent) => 10n ** BigInt(exponent));

export function tenTo(exponent: number): bigint {
  if (exponent > MAX_DIGITS) throw new Fault('a decimal has too many digits');
  return POWERS[exponent] ?? 10n ** BigInt(exponent);
}

export function abs(value: bigint): bigint {
  return value < 0n ? -value : value;
}

export function parseDecimal(text: string): Decimal {
  const [, sign, whole = '', fraction = '', exponent = '0'] =
    (text.length <= MAX_DIGITS && /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i.exec(text)) || [];
  if (whole + fraction === '') throw new Fault('a value is not a number');
  const digits = BigInt(sign + whole + fraction);
  const scale = fraction.length - Number(exponent);
  return scale < 0 ? { digits: digits * tenTo(-scale), scale: 0 } : { digits, scale };
}

export function decimalText({ digits, scale }: Decimal): string {
  const text = String(abs(digits)).padStart(scale + 1, '0');
  return (digits < 0n ? '-' : '') + (scale === 0 ? text : `${text.slice(0, -scale)}.${text.slice(-scale)}`);
}

export function quotient(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  if (divisor === 0n) throw new Fault('a number is divided by zero');
  const [whole, rest] = [dividend / divisor, dividend % divisor];
  if (rest === 0n || rounding === 'down') return whole;
  const isNegative = dividend < 0n !== divisor < 0n;
  const goesAway = rounding === 'nearest' ? 2n * abs(rest) >= abs(divisor) : (rounding === 'floor') === isNegative;
  return goesAway ? whole + (isNegative ? -1n : 1n) : whole;
}

/** A negative scale rounds to tens, hundreds and so on. */
export function rescale(value: Decimal, scale: number, rounding: Rounding = 'nearest'): Decimal {
  if (scale === value.scale) return value;
  if (scale > value.scale) return { digits: value.digits * tenTo(scale - value.scale), scale };
  const digits = quotient(value.digits, tenTo(value.scale - scale), rounding);
  return scale < 0 ? { digits: digits * tenTo(-scale), scale: 0 } : { digits, scale };
}

/** Applies an integer operation at the larger of the two scales. */
export function aligned(a: Decimal, b: Decimal, operate: (x: bigint, y: bigint) => bigint): Decimal {
  const scale = Math.max(a.scale, b.scale);
  return { digits: operate(rescale(a, scale).digits, rescale(b, scale).digits), scale };
}

export function compareDecimals(a: Decimal, b: Decimal): number {
  return Number(aligned(a, b, (x, y) => x - y).digits);
}

export function multiply(a: Decimal, b: Decimal): Decimal {
  if (abs(a.digits) >> 66_000n || abs(b.digits) >> 66_000n) throw new Fault('a decimal has too many digits');
  return { digits: a.digits * b.digits, scale: a.scale + b.scale };
}

export function divide(a: Decimal, b: Decimal, scale: number, rounding: Rounding = 'nearest'): Decimal {
  return { digits: quotient(a.digits * tenTo(scale + b.scale), b.digits * tenTo(a.scale), rounding), scale };
}

/** Flink divides to 38 significant digits, and then rounds again to the result's type. */
export function divideTo38Digits(a: Decimal, b: Decimal): Decimal {
  const long = divide(a, b, 120, 'down');
  return rescale(long, Math.min(120, 120 - String(abs(long.digits)).length + 38));
}
