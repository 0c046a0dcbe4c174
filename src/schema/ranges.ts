// This file works out which values a declaration allows.
import type { Cell } from '../core/change.js';
import { LARGE_SIZES } from '../sql/ddl/data-type.js';
import type { DataType } from '../sql/ddl/tree.js';

export const INTEGER_BITS: Readonly<Record<string, number>> = {
  tinyint: 8,
  smallint: 16,
  mediumint: 24,
  int: 32,
  bigint: 64,
};

/** Returns the least and the greatest whole part of an exact number. */
export function rangeOf({ name, size = 0, scale = 0, isUnsigned, type }: DataType): [bigint, bigint] | undefined {
  if (type === 'bit') return [0n, 2n ** BigInt(Math.min(size, 64)) - 1n];
  if (type === 'decimal') {
    const most = 10n ** BigInt(Math.max(0, Math.min(size - scale, 65))) - 1n;
    return [isUnsigned ? 0n : -most, most];
  }
  if (type !== 'integer' && type !== 'bigint') return undefined;
  const bits = BigInt(INTEGER_BITS[name] ?? 64);
  return isUnsigned ? [0n, 2n ** bits - 1n] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
}

/** `size` is in characters, bytes or bits. For an exact number, it counts the digits before the point that always fit. */
export function capacityOf(dataType: DataType): { size?: number; scale?: number } {
  const { name, type, size, scale, labels } = dataType;
  if (labels)
    return {
      size: labels.reduce((sum, label) => (name === 'set' ? sum + label.length + 1 : Math.max(sum, label.length)), 0),
    };
  if (type === 'integer' || type === 'bigint') return { size: String(rangeOf(dataType)?.[1]).length - 1 };
  if (type === 'decimal') return { size: (size ?? 0) - (scale ?? 0), scale };
  if (type === 'time' || type === 'datetime' || type === 'timestamp') return { scale: size ?? 0 };
  if (type === 'float' || type === 'double') return { scale };
  const large = /^(tiny|medium|long|)(?:text|blob)$/.exec(name)?.[1];
  return { size: large === undefined ? size : LARGE_SIZES[large] };
}

/** Tells whether every value that `from` allows is the same under `to`. Both are of a kind that keeps values. */
export function isWidening(from: DataType, to: DataType): boolean {
  if (to.labels) return from.name === to.name && (from.labels ?? []).every((label, i) => label === to.labels?.[i]);
  if (to.type === 'float' || to.type === 'double') {
    const isRounded = to.scale !== undefined && (from.name !== to.name || from.scale !== to.scale);
    return !isRounded && (from.size ?? 0) <= (to.size ?? Infinity) && (from.isUnsigned || !to.isUnsigned);
  }
  const [old, wanted] = [capacityOf(from), capacityOf(to)];
  if ((old.scale ?? 0) > (wanted.scale ?? 0)) return false;
  const [oldRange, range] = [rangeOf(from), rangeOf(to)];
  if (range) return oldRange !== undefined && range[0] <= oldRange[0] && oldRange[1] <= range[1];
  if (to.name === 'binary') return from.name === 'binary' && from.size === to.size;
  if (to.name === 'char' && from.name !== 'char' && !from.labels) return false;
  // A TEXT's size is in bytes, and a character can take four.
  const unit = to.name.endsWith('text') && !from.name.endsWith('text') ? 4 : 1;
  return (old.size ?? 0) * unit <= (wanted.size ?? Infinity);
}

/** Tells whether the cell is within the declaration's range or length. */
export function isAllowed(cell: Cell, dataType: DataType): boolean {
  if (cell === null || cell === undefined) return true;
  const text = String(cell);
  const range = rangeOf(dataType);
  if (range) {
    const whole = BigInt(text.split('.')[0] ?? '0');
    return whole >= range[0] && whole <= range[1] && !(dataType.isUnsigned && text.startsWith('-'));
  }
  const { size = Infinity } = capacityOf(dataType);
  if (dataType.type === 'binary') return Buffer.byteLength(text, 'base64') <= size;
  return dataType.type !== 'text' || [...text].length <= size;
}
