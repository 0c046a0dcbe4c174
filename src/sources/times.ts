import { pad } from '../core/change.js';
import { parseZone } from '../core/zones.js';
import { Malformed } from './faults.js';

const [DASH, ZERO, COLON, LETTER_T] = [0x2d, 0x30, 0x3a, 0x54];
const DAY_SECONDS = 86_400;
const tens = (value: number): number => ZERO + ((value / 10) | 0);
const ones = (value: number): number => ZERO + (value % 10);

/** Returns the value of up to nine digits. */
export function numberAt(text: string, from: number, to: number): number {
  let value = 0;
  for (let at = from; at < to; at++) value = 10 * value + text.charCodeAt(at) - ZERO;
  return value;
}

export function sixDigits(value: number): string {
  const high = (value / 10_000) | 0;
  const middle = ((value / 100) | 0) % 100;
  const low = value % 100;
  return String.fromCharCode(tens(high), ones(high), tens(middle), ones(middle), tens(low), ones(low));
}

/** The parts never go through a Date, because MySQL allows zero dates and days that do not exist. */
export function dateText(year: number, month: number, day: number): string {
  if (year < 0 || year > 9999 || month < 0 || month > 12 || day < 0 || day > 31) {
    throw new Malformed('a date is out of range');
  }
  const century = (year / 100) | 0;
  const rest = year % 100;
  // biome-ignore format: a part a line
  return String.fromCharCode(
    tens(century), ones(century), tens(rest), ones(rest), DASH,
    tens(month), ones(month), DASH,
    tens(day), ones(day),
  );
}

/** `fraction` is the digits after the point. */
export function clockText(hour: number, minute: number, second: number, fraction: string): string {
  checkClock(hour, minute, second);
  return `${pad(hour, 2)}:${pad(minute, 2)}:${pad(second, 2)}${fractionText(fraction)}`;
}

function checkClock(hour: number, minute: number, second: number, mostHours = Number.POSITIVE_INFINITY): void {
  if (hour < 0 || hour > mostHours || minute < 0 || minute > 59 || second < 0 || second > 60) {
    throw new Malformed('a time is out of range');
  }
}

export function dateTimeText(date: string, hour: number, minute: number, second: number, fraction: string): string {
  checkClock(hour, minute, second, 23);
  // biome-ignore format: a part a line
  const clock = String.fromCharCode(
    LETTER_T, tens(hour), ones(hour),
    COLON, tens(minute), ones(minute),
    COLON, tens(second), ones(second),
  );
  return date + clock + fractionText(fraction);
}

export const ZERO_TIMESTAMP = '0000-00-00T00:00:00Z';

/** A Date is slow to print, and a table's timestamps fall on few days. */
const recentDays = new Map<number, string>();

export function timestampText(unixSeconds: number, fraction: string): string {
  const day = Math.floor(unixSeconds / DAY_SECONDS);
  let date = recentDays.get(day);
  if (date === undefined) {
    if (recentDays.size >= 10_000) recentDays.clear();
    date = new Date(day * DAY_SECONDS * 1000).toISOString().slice(0, -14);
    if (date.length > 10) throw new Malformed('a timestamp is outside the years 0 to 9999');
    recentDays.set(day, date);
  }
  const second = (unixSeconds - day * DAY_SECONDS) | 0;
  return `${dateTimeText(date, (second / 3600) | 0, ((second / 60) | 0) % 60, second % 60, fraction)}Z`;
}

/** `digits` has at most nine characters. */
export function fractionText(digits: string): string {
  if (numberAt(digits, 0, digits.length) === 0) return '';
  if (digits.length === 6) return `.${digits}`;
  return `.${numberAt(digits, 6, digits.length) === 0 ? digits.slice(0, 6).padEnd(6, '0') : digits}`;
}

const TIME = /^(-?)(\d{1,3}):(\d\d):(\d\d)(?:\.(\d{1,9}))?$/;
/** The parts are at fixed positions, so the pattern needs no groups. */
const LOCAL_DATE_TIME = /\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?)?(?=$| ?[ZUG+-])/y;
/** Go writes a zone's abbreviation after its offset. */
const ZONE_PADDING = /^ |(?<=\d) [A-Z]{3,5}$/g;

export function parseTime(text: string): string {
  const parts = TIME.exec(text);
  if (!parts) throw new Malformed('a time is not written as hh:mm:ss');
  const [, sign, hour, minute, second, fraction = ''] = parts;
  return sign + clockText(Number(hour), Number(minute), Number(second), fraction);
}

/** A zone applies only to a TIMESTAMP. A TIMESTAMP without a zone is in UTC. */
export function parseDateTime(text: string, type: 'date' | 'datetime' | 'timestamp'): string {
  LOCAL_DATE_TIME.lastIndex = 0;
  if (!LOCAL_DATE_TIME.test(text)) throw new Malformed('a date is not written as YYYY-MM-DD');
  const end = LOCAL_DATE_TIME.lastIndex;
  const offset = end === text.length ? 0 : offsetSeconds(text.slice(end));
  const year = numberAt(text, 0, 4);
  const month = numberAt(text, 5, 7);
  const day = numberAt(text, 8, 10);
  const date = dateText(year, month, day);
  if (type === 'date') return date;

  const part = (at: number): number => (at < end ? numberAt(text, at, at + 2) : 0);
  const hour = part(11);
  const minute = part(14);
  const second = part(17);
  const fraction = text.slice(20, end);
  const local = dateTimeText(date, hour, minute, second, fraction);
  if (type === 'datetime') return local;
  if (year + month + day === 0) return ZERO_TIMESTAMP;
  if (month === 0 || day === 0) return `${local}Z`;
  if (second === 60 || (day > 28 && new Date(date).getUTCDate() !== day)) {
    throw new Malformed('a timestamp is not a real time');
  }
  if (offset === 0) return `${local}Z`;
  // Date.UTC adds 1900 to a year below 100. So we add 400 years, after which the calendar repeats, and subtract them.
  const seconds = Date.UTC(year + 400, month - 1, day, hour, minute, second) / 1000 - 146_097 * DAY_SECONDS;
  return timestampText(seconds - offset, fraction);
}

let recentZone = { text: '', seconds: 0 };

function offsetSeconds(zone: string): number {
  if (zone === recentZone.text) return recentZone.seconds;
  const seconds = parseZone(zone.replace(ZONE_PADDING, ''));
  if (typeof seconds !== 'number') throw new Malformed('a time zone is not an offset from UTC');
  recentZone = { text: zone, seconds };
  return recentZone.seconds;
}
