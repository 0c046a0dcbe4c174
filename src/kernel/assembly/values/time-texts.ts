// Reads dates and times that come as text in MySQL's own spelling. Any other is left to the host.
import { Kind } from '../../layout';
import { byteAt, COLON, DASH, digitsEnd, PLUS, POINT, SPACE, ZERO } from './ascii';
import { DAY_SECONDS, daysSince1970, writeDate, writeDateTime, writeInstant, writeTime } from './times';

/** `2026-01-05 08:00:00 +08:00` has its parts at these places. A fraction may come before the zone. */
const MONTH_AT: usize = 5;
const DAY_AT: usize = 8;
export const DATE_BYTES: usize = 10;
const HOUR_AT: usize = 11;
const MINUTE_AT: usize = 14;
const SECOND_AT: usize = 17;
const DATE_TIME_BYTES: usize = 19;
const ZONE_BYTES: usize = 7;
const MICRO_DIGITS: usize = 6;
/** A part that is not made of digits gets this value, which is out of every range. */
const NO_PART: u32 = 10000000;

function pairAt(at: usize): u32 {
  const tens = byteAt(at) - ZERO;
  const ones = byteAt(at + 1) - ZERO;
  return tens < 10 && ones < 10 ? 10 * tens + ones : NO_PART;
}

function pairAfter(separator: u32, at: usize): u32 {
  return byteAt(at - 1) === separator ? pairAt(at) : NO_PART;
}

function yearAt(at: usize): u32 {
  return 100 * pairAt(at) + pairAt(at + 2);
}

/** Reads all of the text as a point and up to six digits, or as nothing. */
function microsOf(from: usize, to: usize): u32 {
  if (from === to) return 0;
  const digits = from + 1;
  if (byteAt(from) !== POINT || digits === to || to - digits > MICRO_DIGITS || digitsEnd(digits, to) < to)
    return NO_PART;
  let micros: u32 = 0;
  for (let at = digits; at < digits + MICRO_DIGITS; at++) micros = 10 * micros + (at < to ? byteAt(at) - ZERO : 0);
  return micros;
}

export function writeDateText(from: usize, size: usize): Kind {
  if (size !== DATE_BYTES) return Kind.HOST;
  return writeDate(yearAt(from), pairAfter(DASH, from + MONTH_AT), pairAfter(DASH, from + DAY_AT));
}

export function writeTimeText(from: usize, size: usize): Kind {
  const to = from + size;
  const isNegative = size > 0 && byteAt(from) === DASH;
  const hours = from + usize(isNegative);
  const hoursEnd = digitsEnd(hours, to);
  const secondsEnd = hoursEnd + 6;
  if (hoursEnd - hours < 2 || hoursEnd - hours > 3 || secondsEnd > to) return Kind.HOST;
  const hour = pairAt(hoursEnd - 2) + (hoursEnd - hours === 3 ? 100 * (byteAt(hours) - ZERO) : 0);
  const minute = pairAfter(COLON, hoursEnd + 1);
  return writeTime(isNegative, hour, minute, pairAfter(COLON, hoursEnd + 4), microsOf(secondsEnd, to));
}

/** Only a TIMESTAMP may have a zone here. Without one, it is in UTC. */
export function writeDateTimeText(from: usize, size: usize, isTimestamp: bool): Kind {
  if (size < DATE_TIME_BYTES) return Kind.HOST;
  const zone = from + size - ZONE_BYTES;
  const hasZone = isTimestamp && size >= DATE_TIME_BYTES + ZONE_BYTES && byteAt(zone) === SPACE;
  const year = yearAt(from);
  const month = pairAfter(DASH, from + MONTH_AT);
  const day = pairAfter(DASH, from + DAY_AT);
  const hour = pairAfter(SPACE, from + HOUR_AT);
  const minute = pairAfter(COLON, from + MINUTE_AT);
  const second = pairAfter(COLON, from + SECOND_AT);
  const micros = microsOf(from + DATE_TIME_BYTES, hasZone ? zone : from + size);
  if (!isTimestamp) return writeDateTime(year, month, day, hour, minute, second, micros, false);
  if (!isRealDate(year, month, day) || hour > 23 || minute > 59 || second > 59) return Kind.HOST;
  const local = daysSince1970(year, month, day) * DAY_SECONDS + i64(3600 * hour + 60 * minute + second);
  return hasZone ? writeInZone(local, micros, zone) : writeInstant(f64(local), micros);
}

function writeInZone(local: i64, micros: u32, zone: usize): Kind {
  const sign = byteAt(zone + 1);
  const hours = pairAt(zone + 2);
  const minutes = pairAfter(COLON, zone + 5);
  if ((sign !== PLUS && sign !== DASH) || hours > 23 || minutes > 59) return Kind.HOST;
  const offset = i64(3600 * hours + 60 * minutes);
  return writeInstant(f64(sign === PLUS ? local - offset : local + offset), micros);
}

/** Tells whether the text begins with a date that the calendar has. */
export function beginsWithRealDate(from: usize, size: usize): bool {
  return (
    size >= DATE_BYTES && isRealDate(yearAt(from), pairAfter(DASH, from + MONTH_AT), pairAfter(DASH, from + DAY_AT))
  );
}

function isRealDate(year: u32, month: u32, day: u32): bool {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return false;
  return day <= 28 || month === 12 || daysSince1970(year, month, day) < daysSince1970(year, month + 1, 1);
}
