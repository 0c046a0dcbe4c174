// Implements comparisons and three-valued logic.
import type { Typed, TypedCall } from '../../sql/expression/typed.js';
import { compareDecimals, type Decimal, decimalText } from '../decimal.js';
import { Fault } from '../fault.js';
import { kindOf } from '../numbers.js';
import { type Builder, type Evaluate, type Row, strict, strictFor, type Value } from '../values.js';

type Compare = (a: Value, b: Value) => number;

/** The comparison returns NaN if the two values have no order. */
function comparerOf({ args }: TypedCall): Compare {
  const kind = kindOf((args[0] as Typed).type);
  if (kind === 'decimal') return compareDecimals as Compare;
  if (kind === 'bytes') return Buffer.compare as Compare;
  if (kind === 'text') return compareTexts as Compare;
  return (a, b) => (a === b ? 0 : (a as number) < (b as number) ? -1 : (a as number) > (b as number) ? 1 : Number.NaN);
}

/** Compares by code point, which is the order of UTF-8 and not that of JavaScript's `<`. */
function compareTexts(a: string, b: string): number {
  if (a === b) return 0;
  let i = 0;
  while (a[i] === b[i]) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}

function comparison(holds: (order: number) => boolean): Builder {
  return strictFor((call) => {
    const compare = comparerOf(call);
    return (a: Value, b: Value) => holds(compare(a, b));
  });
}

/** `decisive` is the value that decides the result alone: false for AND, true for OR. */
function junction(decisive: boolean, args: readonly Evaluate[]): Evaluate {
  return (row) => {
    let result: Value = !decisive;
    for (const arg of args) {
      const value = arg(row);
      if (value === decisive) return decisive;
      if (value === null) result = null;
    }
    return result;
  };
}

function test(holds: (value: Value) => boolean): Builder {
  return ([arg]) =>
    (row) =>
      holds((arg as Evaluate)(row));
}

function between(isSymmetric: boolean): Builder {
  return (args, call) => {
    const compare = comparerOf(call);
    const within = (value: Value, low: Value, high: Value): boolean | null => {
      if ((low !== null && !(compare(value, low) >= 0)) || (high !== null && !(compare(value, high) <= 0)))
        return false;
      return low === null || high === null ? null : true;
    };
    return (row) => {
      const [value = null, low = null, high = null] = args.map((arg) => arg(row));
      if (value === null) return null;
      const results = [within(value, low, high), isSymmetric && within(value, high, low)];
      return results.includes(true) || (results.includes(null) ? null : false);
    };
  };
}

/** Equal values have equal keys. */
function keyOf(value: Value): unknown {
  if (value === null || typeof value !== 'object') return value;
  if (Buffer.isBuffer(value)) return value.toString('latin1');
  let { digits, scale }: Decimal = value;
  for (; scale > 0 && digits % 10n === 0n; scale--) digits /= 10n;
  return decimalText({ digits, scale });
}

function isConstant(node: Typed): boolean {
  return node.kind === 'constant' || (node.kind === 'cast' && isConstant(node.operand));
}

const isIn: Builder = ([operand, ...items], call) => {
  const areConstant = call.args.slice(1).every(isConstant);
  let keys: Set<unknown> | undefined;
  const keysAt = (row: Row): Set<unknown> => {
    if (!keys || !areConstant) keys = new Set(items.map((item) => keyOf(item(row))));
    return keys;
  };
  return (row) => {
    const value = (operand as Evaluate)(row);
    if (value === null) return null;
    const all = keysAt(row);
    return all.has(keyOf(value)) || (all.has(null) ? null : false);
  };
};

function extreme(sign: number): Builder {
  return (args, call) => {
    const compare = comparerOf(call);
    return (row) => {
      const values = args.map((arg) => arg(row));
      return values.includes(null)
        ? null
        : values.reduce((best, next) => (sign * compare(next, best) > 0 ? next : best));
    };
  };
}

export const LOGIC_FUNCTIONS: Readonly<Record<string, Builder>> = {
  AND: (args) => junction(false, args),
  OR: (args) => junction(true, args),
  NOT: strict((value: boolean) => !value),
  'IS NULL': test((value) => value === null),
  'IS UNKNOWN': test((value) => value === null),
  'IS TRUE': test((value) => value === true),
  'IS FALSE': test((value) => value === false),
  '=': comparison((order) => order === 0),
  '<>': comparison((order) => order !== 0),
  '<': comparison((order) => order < 0),
  '<=': comparison((order) => order <= 0),
  '>': comparison((order) => order > 0),
  '>=': comparison((order) => order >= 0),
  'IS DISTINCT FROM'(args, call) {
    const compare = comparerOf(call);
    return (row) => {
      const [a = null, b = null] = args.map((arg) => arg(row));
      return a === null || b === null ? a !== b : compare(a, b) !== 0;
    };
  },
  BETWEEN: between(false),
  'BETWEEN SYMMETRIC': between(true),
  IN: isIn,
  GREATEST: extreme(1),
  LEAST: extreme(-1),
  ASSERT:
    ([condition], { words: [reason = ''] }) =>
    (row) => {
      if ((condition as Evaluate)(row) !== true) throw new Fault(reason);
      return true;
    },
  COALESCE: (args) => (row) => {
    for (const arg of args) {
      const value = arg(row);
      if (value !== null) return value;
    }
    return null;
  },
};
