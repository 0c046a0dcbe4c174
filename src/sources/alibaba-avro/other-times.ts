// Formats dates and times of sources other than MySQL. There are no zero dates, and a year can be negative or long.
import { pad } from '../../core/change.js';
import { offsetsAtWallClock, offsetsOf, parseZone } from '../../core/zones.js';
import { Malformed } from '../faults.js';
import { clockText, dateTimeText, fractionText } from '../times.js';
import { fractionDigits, type Parts } from './cells.js';

/** Guesses the type of a column whose type number is unknown. */
export function typeOfParts([year, month, day, hour]: Parts): 'date' | 'time' | 'datetime' {
  if (!year && !month && !day) return 'time';
  return hour === undefined ? 'date' : 'datetime';
}

export function localText(parts: Parts, type: 'date' | 'time' | 'datetime', isNanos: boolean): string {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, fraction = 0] = parts;
  const digits = fractionDigits(fraction, isNanos);
  if (type === 'time') {
    if (parts[3] === undefined || hour > 24) throw new Malformed('a time is out of range');
    return clockText(hour, minute, second, digits);
  }
  const date = wideDateText(year, month, day);
  if (type === 'datetime') return dateTimeText(date, hour, minute, second, digits);
  if (hour || minute || second || fraction) throw new Malformed('a date has a time of day');
  return date;
}

/** The year stays as sent: Oracle's -1 is 1 BC, ISO's is 2 BC, and DTS does not say which it follows. */
function wideDateText(year: number, month: number, day: number): string {
  if (month < 1 || month > 12 || day < 1 || day > 31) throw new Malformed('a date is out of range');
  return `${year < 0 ? '-' : ''}${pad(Math.abs(year), 4)}-${pad(month, 2)}-${pad(day, 2)}`;
}

export function instantText(unixSeconds: number, fraction: string): string {
  const at = new Date(unixSeconds * 1000);
  if (!(at.getUTCFullYear() >= 0)) throw new Malformed('a timestamp is out of range');
  const date = wideDateText(at.getUTCFullYear(), at.getUTCMonth() + 1, at.getUTCDate());
  return `${dateTimeText(date, at.getUTCHours(), at.getUTCMinutes(), at.getUTCSeconds(), fraction)}Z`;
}

/** The parts are the local time in `zone`. */
export function utcText(parts: Parts, zone: string, isNanos: boolean): string {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, fraction = 0] = parts;
  // A zone's offset can change the day. That needs the calendar, which is not known before year 1.
  if (year < 1) throw new Malformed('a timestamp with a zone is before the year 1');
  const local = new Date(0);
  local.setUTCFullYear(year, month - 1, day);
  local.setUTCHours(hour, minute, second);
  const seconds = local.getTime() / 1000;
  const digits = fractionDigits(fraction, isNanos);
  // A Date rolls 30 February over into March.
  if (instantText(seconds, digits) !== `${localText(parts, 'datetime', isNanos)}Z`) {
    throw new Malformed('a timestamp is not a real time');
  }
  return instantText(seconds - offsetAtLocalTime(zone, seconds), digits);
}

/** `localSeconds` is the time on the zone's clocks, counted as if it were UTC. */
function offsetAtLocalTime(zoneText: string, localSeconds: number): number {
  const zone = parseZone(zoneText);
  if (zone === undefined) throw new Malformed('a time zone is neither an offset nor a known region');
  if (typeof zone === 'number') return zone;
  const [offset, other] = offsetsAtWallClock(offsetsOf(zone), localSeconds * 1000);
  if (offset === undefined) throw new Malformed('a local time does not exist in its time zone');
  if (other !== undefined) throw new Malformed('a local time occurs twice in its time zone');
  return offset / 1000;
}

/** The offset is part of such a value: PostgreSQL treats 08:00+08 and 00:00+00 as different. */
export function zonedClockText(parts: Parts, zone: string, isNanos: boolean): string {
  const offset = parseZone(zone);
  if (typeof offset !== 'number') throw new Malformed('the zone of a time of day is not an offset from UTC');
  const size = Math.abs(offset);
  const text = clockText(Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60, '').replace(/:00$/, '');
  return `${localText(parts, 'time', isNanos)}${offset < 0 ? '-' : '+'}${text}`;
}

/** An Oracle interval has one sign, so it is negative if any part is. Each part repeats it, as PostgreSQL writes it. */
export function intervalText(parts: Parts, isNanos: boolean): string {
  const sign = parts.some((part = 0) => part < 0) ? '-' : '';
  const [years, months, days, hours, minutes, seconds = 0, fraction = 0] = parts.map((part = 0) => Math.abs(part));
  const term = (count: number | undefined, unit: string): string => (count ? `${sign}${count}${unit}` : '');
  const date = term(years, 'Y') + term(months, 'M') + term(days, 'D');
  const last = seconds || fraction ? `${sign}${seconds}${fractionText(fractionDigits(fraction, isNanos))}S` : '';
  const clock = term(hours, 'H') + term(minutes, 'M') + last;
  return date || clock ? `P${date}${clock && `T${clock}`}` : 'PT0S';
}
