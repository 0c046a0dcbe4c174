import type { DataType } from '../../sql/expression/tree.js';
import {
  abs,
  aligned,
  type Decimal,
  decimalText,
  divide,
  divideTo38Digits,
  multiply,
  parseDecimal,
  quotient,
  type Rounding,
  rescale,
} from '../decimal.js';
import { decimalFit, floatingFit, integerFit, kindOf } from '../numbers.js';
import { type Builder, strict, strictFor } from '../values.js';

/** A quotient has this many more digits than its dividend, if no declaration gives it a scale. */
const EXTRA_QUOTIENT_DIGITS = 12;

/** An operation has one function for each kind of number. */
interface Operation {
  integer(a: bigint, b: bigint): bigint;
  decimal(a: Decimal, b: never, type: DataType): Decimal;
  floating(a: number, b: never): number;
}

function numeric({ integer, decimal, floating }: Operation): Builder {
  return strictFor(({ type }) => {
    if (kindOf(type) === 'integer') {
      const fit = integerFit(type);
      return (a: bigint, b: bigint) => fit(integer(a, b));
    }
    if (kindOf(type) === 'decimal') {
      const fit = decimalFit(type);
      return (a: Decimal, b: never) => fit(decimal(a, b, type));
    }
    const fit = floatingFit(type);
    return (a: number, b: never) => fit(floating(a, b));
  });
}

function atOneScale(integer: (a: bigint, b: bigint) => bigint, floating: (a: number, b: number) => number): Builder {
  return numeric({ integer, floating, decimal: (a, b: Decimal) => aligned(a, b, integer) });
}

function ofDigits(integer: (a: bigint) => bigint, floating: (a: number) => number): Builder {
  return numeric({ integer, floating, decimal: ({ digits, scale }) => ({ digits: integer(digits), scale }) });
}

function toPlaces(rounding: Rounding): Builder {
  const decimal = (value: Decimal, places = 0n): Decimal =>
    places >= value.scale ? value : rescale(value, Math.max(Number(places), -1000), rounding);
  return numeric({
    decimal,
    integer: (digits, places) => decimal({ digits, scale: 0 }, places).digits,
    floating: (value, places: bigint) =>
      Number.isFinite(value) ? Number(decimalText(decimal(parseDecimal(String(value)), places))) : value,
  });
}

function toWhole(rounding: Rounding, floating: (a: number) => number): Builder {
  return numeric({ integer: (a) => a, decimal: (a) => rescale(a, 0, rounding), floating });
}

const signOf = (value: bigint): bigint => BigInt(Math.sign(Number(value)));

export const MATH_FUNCTIONS: Readonly<Record<string, Builder>> = {
  '+': atOneScale(
    (a, b) => a + b,
    (a, b) => a + b,
  ),
  '-': atOneScale(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '%': atOneScale(
    (a, b) => a - b * quotient(a, b, 'down'),
    (a, b) => a % b,
  ),
  '*': numeric({ integer: (a, b) => a * b, decimal: multiply, floating: (a, b: number) => a * b }),
  '/': numeric({
    integer: (a, b) => quotient(a, b, 'down'),
    decimal: (a, b: Decimal, { precision }) =>
      precision === undefined ? divide(a, b, a.scale + EXTRA_QUOTIENT_DIGITS) : divideTo38Digits(a, b),
    floating: (a, b: number) => a / b,
  }),
  NEGATE: ofDigits(
    (a) => -a,
    (a) => -a,
  ),
  ABS: ofDigits(abs, Math.abs),
  SIGN: numeric({
    integer: signOf,
    decimal: ({ digits }) => ({ digits: signOf(digits), scale: 0 }),
    floating: Math.sign,
  }),
  FLOOR: toWhole('floor', Math.floor),
  CEIL: toWhole('ceiling', Math.ceil),
  ROUND: toPlaces('nearest'),
  TRUNCATE: toPlaces('down'),
  POWER: strict(Math.pow),
  SQRT: strict(Math.sqrt),
  EXP: strict(Math.exp),
  LN: strict(Math.log),
  LOG10: strict(Math.log10),
};
