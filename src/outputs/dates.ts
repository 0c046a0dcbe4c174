import type { Cell, ColumnType } from '../core/change.js';

/** Every month has the days from 1 to 28. */
const SURELY_REAL = /^\d{4}-(?!00)\d\d-(?!00|29|3)/;
const MONTH_DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

export function holdsDate(type: ColumnType): boolean {
  return type === 'date' || type === 'datetime' || type === 'timestamp';
}

/**
 * MySQL can store `0000-00-00`, `2026-00-05` and `2026-02-30`, which are not real dates. `infinity` from other sources,
 * and years without four digits, also count as impossible.
 */
export function isImpossibleDate(cell: Cell, type: ColumnType): boolean {
  if (typeof cell !== 'string' || !holdsDate(type)) return false;
  if (SURELY_REAL.test(cell)) return false;
  const [, year = 0, month = 0, day = 0] = /^(\d{4})-(\d\d)-(\d\d)/.exec(cell)?.map(Number) ?? [];
  return !(day >= 1 && day <= daysIn(year, month));
}

/** Returns 0 for a month that does not exist. */
function daysIn(year: number, month: number): number {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return month === 2 && isLeap ? 29 : (MONTH_DAYS[month - 1] ?? 0);
}
