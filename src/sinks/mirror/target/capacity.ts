// This file tells whether a column of the target can hold what a declaration of the source allows.
import type { ColumnType } from '../../../core/change.js';
import { capacityOf, rangeOf } from '../../../schema/ranges.js';
import type { Family, SourceType, TargetColumn } from './dialect.js';
import { FAMILIES, greatestOf } from './values.js';

/** These are the families that can hold a value of each, besides its own. */
const ALSO_HELD_BY: Readonly<Partial<Record<Family, readonly Family[]>>> = {
  integer: ['decimal', 'boolean', 'bit'],
  float: ['double'],
  json: ['text'],
  binary: ['geometry'],
  date: ['datetime', 'timestamp'],
  datetime: ['timestamp'],
  timestamp: ['datetime'],
};

export function isOfKind(column: TargetColumn, type: ColumnType): boolean {
  return column.family === FAMILIES[type] || ALSO_HELD_BY[FAMILIES[type]]?.includes(column.family) === true;
}

export function holds(column: TargetColumn, { type, dataType }: SourceType): boolean {
  // A column of a kind that we do not know is the user's own choice.
  if (column.family === 'other' || (type === 'text' && column.family === 'json')) return true;
  if (!isOfKind(column, type)) return false;
  if (!dataType) return true;
  const { size = 0, scale = 0 } = capacityOf(dataType);
  if (scale > (column.scale ?? Infinity)) return false;
  if (column.family === 'boolean') return dataType.name === 'tinyint' || size <= 1;
  const [low = 0n, high = 0n] = rangeOf(dataType) ?? [];
  if (column.isUnsigned && low < 0n) return false;
  if (column.family === 'bit' || FAMILIES[type] !== 'integer')
    return size <= (column.size ?? Infinity) && !(column.isFixed && /^var|text|blob/.test(dataType.name));
  return high <= (greatestOf(column) ?? high);
}
