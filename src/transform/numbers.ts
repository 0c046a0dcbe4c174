// Keeps each number within its type, and writes floating-point numbers as Java does.
import { javaNumber, shortestFloat } from '../core/floats.js';
import type { DataType, TypeName } from '../sql/expression/tree.js';
import { abs, type Decimal, rescale, tenTo } from './decimal.js';
import { Fault } from './fault.js';

const INTEGER_BITS: Partial<Record<TypeName, number>> = { TINYINT: 8, SMALLINT: 16, INT: 32, BIGINT: 64 };

type Kind = 'integer' | 'decimal' | 'floating' | 'text' | 'bytes' | 'boolean' | 'temporal';

export function kindOf({ name }: DataType): Kind {
  if (name in INTEGER_BITS || name.startsWith('INTERVAL')) return 'integer';
  if (name === 'DECIMAL') return 'decimal';
  if (name === 'FLOAT' || name === 'DOUBLE') return 'floating';
  if (name === 'BOOLEAN') return 'boolean';
  if (name.endsWith('BINARY')) return 'bytes';
  return name === 'DATE' || name.startsWith('TIME') ? 'temporal' : 'text';
}

/** A number out of range is a fault. Flink would let it wrap around. */
export function integerFit({ name, wide }: DataType): (value: bigint) => bigint {
  const half = 1n << BigInt((INTEGER_BITS[name] ?? 128) - 1);
  const end = wide ? 2n * half : half;
  return (value) => {
    if (value < -half || value >= end) throw new Fault(`a number is out of the range of ${name}`);
    return value;
  };
}

/** Rounds to the type's scale. A number that is then too large is a fault, where Flink would give NULL. */
export function decimalFit({ precision, scale = 0 }: DataType): (value: Decimal) => Decimal {
  if (precision === undefined) return (value) => value;
  const end = tenTo(precision);
  return (value) => {
    const rounded = rescale(value, scale);
    if (abs(rounded.digits) >= end) throw new Fault(`a number is out of the range of DECIMAL(${precision}, ${scale})`);
    return rounded;
  };
}

export function floatingFit({ name }: DataType): (value: number) => number {
  return name === 'FLOAT' ? Math.fround : (value) => value;
}

export function floatingText(value: number, { name }: DataType): string {
  return name === 'FLOAT' ? javaNumber(shortestFloat(value), 'float') : javaNumber(value, 'double');
}
