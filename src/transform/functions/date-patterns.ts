import type { DatePart } from '../../sql/expression/typed.js';
import { dayOfYear, type Fields, fieldsOf, timeOf, weekdayOf } from '../calendar.js';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');
const FIELDS: Readonly<Record<string, keyof Fields>> = {
  y: 'year',
  M: 'month',
  d: 'day',
  H: 'hour',
  m: 'minute',
  s: 'second',
  S: 'nanosecond',
};

export function writeDate(time: bigint, format: readonly DatePart[]): string {
  const fields = fieldsOf(time);
  const write = ({ letter, width }: Exclude<DatePart, string>): string => {
    const padded = (value: number): string => String(value).padStart(width, '0');
    const named = (name = ''): string => (width === 4 ? name : name.slice(0, 3));
    if (letter === 'y' && width === 2) return padded(fields.year % 100);
    if (letter === 'M' && width > 2) return named(MONTHS[fields.month - 1]);
    if (letter === 'E') return named(WEEKDAYS[weekdayOf(time)]);
    if (letter === 'S') return String(fields.nanosecond).padStart(9, '0').slice(0, width);
    if (letter === 'a') return fields.hour < 12 ? 'AM' : 'PM';
    if (letter === 'h') return padded(fields.hour % 12 || 12);
    return padded(letter === 'D' ? dayOfYear(time) : fields[FIELDS[letter] as keyof Fields]);
  };
  return format.map((part) => (typeof part === 'string' ? part : write(part))).join('');
}

/** Returns undefined unless the whole text fits the pattern and is a real date. */
export function readDate(text: string, format: readonly DatePart[]): bigint | undefined {
  const fields = { year: 1970, month: 1, day: 1, hour: 0, minute: 0, second: 0, nanosecond: 0 };
  let at = 0;
  for (const part of format) {
    if (typeof part === 'string') {
      if (!text.startsWith(part, at)) return undefined;
      at += part.length;
      continue;
    }
    const { letter, width } = part;
    const digits = /^\d+/.exec(text.slice(at, at + (letter === 'S' ? width : Math.max(width, 2))))?.[0];
    if (digits === undefined || (letter === 'y' && digits.length < width)) return undefined;
    fields[FIELDS[letter] as keyof Fields] = Number(letter === 'S' ? digits.padEnd(9, '0') : digits);
    at += digits.length;
  }
  return at === text.length ? timeOf(fields) : undefined;
}
