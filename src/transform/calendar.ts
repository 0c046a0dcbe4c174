// Handles dates and times as nanoseconds since 1970 on the proleptic Gregorian calendar, with no zone.
import { quotient } from './decimal.js';
import { Fault } from './fault.js';

export const MILLISECOND = 1_000_000n;
export const SECOND = 1000n * MILLISECOND;
export const DAY = 86_400n * SECOND;

export const UNIT_LENGTHS: Readonly<Record<string, bigint>> = {
  WEEK: 7n * DAY,
  DAY,
  HOUR: 3600n * SECOND,
  MINUTE: 60n * SECOND,
  SECOND,
};
export const UNIT_MONTHS: Readonly<Record<string, number>> = { YEAR: 12, QUARTER: 3, MONTH: 1 };

export interface Fields {
  readonly year: number;
  readonly month: number;
  readonly day: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly nanosecond: number;
}

const FIRST = -62_167_219_200n * SECOND;
const END = 253_402_300_800n * SECOND;
const CLOCK = String.raw`(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d{1,9}))?)?)?`;
const MOMENT = new RegExp(String.raw`^(\d{4})-(\d\d?)-(\d\d?)(?:[ T]${CLOCK})?$`);

export function floorTo(time: bigint, length: bigint): bigint {
  return quotient(time, length, 'floor') * length;
}

export function timeOfDay(time: bigint): bigint {
  return time - floorTo(time, DAY);
}

export function checkYear(time: bigint): bigint {
  if (time < FIRST || time >= END) throw new Fault('a date is outside the years 0 to 9999');
  return time;
}

export function fieldsOf(time: bigint): Fields {
  const whole = floorTo(checkYear(time), SECOND);
  const date = new Date(Number(whole / MILLISECOND));
  return {
    year: date.getUTCFullYear(),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    hour: date.getUTCHours(),
    minute: date.getUTCMinutes(),
    second: date.getUTCSeconds(),
    nanosecond: Number(time - whole),
  };
}

/** A month or a day that is out of range carries over. */
export function midnightOf(year: number, month: number, day: number): bigint {
  const milliseconds = new Date(0).setUTCFullYear(year, month - 1, day);
  return Number.isNaN(milliseconds) ? checkYear(END) : BigInt(milliseconds) * MILLISECOND;
}

/** Returns undefined if the date or the time does not exist. */
export function timeOf({ year, month, day, hour, minute, second, nanosecond }: Fields): bigint | undefined {
  const midnight = midnightOf(year, month, day);
  const isDate = month >= 1 && month <= 12 && day >= 1 && (day <= 28 || midnight < midnightOf(year, month + 1, 1));
  if (!isDate || hour > 23 || minute > 59 || second > 59) return undefined;
  return midnight + BigInt(hour * 3600 + minute * 60 + second) * SECOND + BigInt(nanosecond);
}

/** Reads a date, with or without a time of day. */
export function parseMoment(text: string): bigint | undefined {
  const parts = MOMENT.exec(text);
  if (!parts) return undefined;
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = parts.slice(1, 7).map((n) => Number(n ?? 0));
  return timeOf({ year, month, day, hour, minute, second, nanosecond: Number((parts[7] ?? '').padEnd(9, '0')) });
}

export function parseClock(text: string): bigint | undefined {
  return parseMoment(`1970-01-01 ${text}`);
}

/** Returns text such as `2026-01-05T08:00:00`, and the nine digits of the fraction. */
export function isoParts(time: bigint): [seconds: string, fraction: string] {
  const whole = floorTo(checkYear(time), SECOND);
  return [new Date(Number(whole / MILLISECOND)).toISOString().slice(0, 19), String(time - whole).padStart(9, '0')];
}

/** If the new month lacks the day, its last day is used. */
export function addMonths(time: bigint, months: number): bigint {
  const { year, month, day } = fieldsOf(time);
  const { day: lastDay } = fieldsOf(midnightOf(year, month + months + 1, 0));
  return midnightOf(year, month + months, Math.min(day, lastDay)) + timeOfDay(time);
}

/** Monday is 0. */
export function weekdayOf(time: bigint): number {
  return Number((((floorTo(time, DAY) / DAY + 3n) % 7n) + 7n) % 7n);
}

export function dayOfYear(time: bigint): number {
  return Number((time - midnightOf(fieldsOf(time).year, 1, 1)) / DAY) + 1;
}
