// Writes dates and times from their parts. A part that is out of range leaves the value to the host, which refuses it.
import { Kind } from '../../layout';
import { endOutputAt, outputEnd, put } from '../output';
import { CAPITAL_T, CAPITAL_Z, COLON, DASH, POINT, QUOTE, ZERO } from './ascii';

export const DAY_SECONDS: i64 = 86400;
const LAST_SECOND_OF_9999: f64 = 253402300799;
const MOST_MICROS: u32 = 999999;
const MOST_TIME_HOURS: u32 = 999;
/** The calendar repeats after an era of 400 years. Years are counted from March, so that a leap day ends one. */
const ERA_DAYS: u32 = 146097;
const DAYS_BEFORE_1970: u32 = 719468;

function putPair(value: u32): void {
  store<u16>(outputEnd, (ZERO + value / 10) | ((ZERO + (value % 10)) << 8));
  endOutputAt(outputEnd + 2);
}

/** MySQL allows zero dates and days that do not exist. As an unsigned number, a negative part is out of range. */
function putDate(year: u32, month: u32, day: u32): bool {
  if (year > 9999 || month > 12 || day > 31) return false;
  putPair(year / 100);
  putPair(year % 100);
  put(DASH);
  putPair(month);
  put(DASH);
  putPair(day);
  return true;
}

function putClock(hour: u32, minute: u32, second: u32, micros: u32): bool {
  if (hour > MOST_TIME_HOURS || minute > 59 || second > 60 || micros > MOST_MICROS) return false;
  if (hour > 99) put(ZERO + hour / 100);
  putPair(hour % 100);
  put(COLON);
  putPair(minute);
  put(COLON);
  putPair(second);
  if (micros === 0) return true;
  put(POINT);
  putPair(micros / 10000);
  putPair((micros / 100) % 100);
  putPair(micros % 100);
  return true;
}

function closeString(isWritten: bool): Kind {
  put(QUOTE);
  return isWritten ? Kind.ASCII : Kind.HOST;
}

export function writeDate(year: u32, month: u32, day: u32): Kind {
  put(QUOTE);
  return closeString(putDate(year, month, day));
}

export function writeTime(isNegative: bool, hour: u32, minute: u32, second: u32, micros: u32): Kind {
  put(QUOTE);
  if (isNegative) put(DASH);
  return closeString(putClock(hour, minute, second, micros));
}

export function writeDateTime(
  year: u32,
  month: u32,
  day: u32,
  hour: u32,
  minute: u32,
  second: u32,
  micros: u32,
  isUtc: bool,
): Kind {
  put(QUOTE);
  if (hour > 23 || !putDate(year, month, day)) return Kind.HOST;
  put(CAPITAL_T);
  const isWritten = putClock(hour, minute, second, micros);
  if (isUtc) put(CAPITAL_Z);
  return closeString(isWritten);
}

/** Second 0 stands for MySQL's zero timestamp, which is left to the host. */
export function writeInstant(unixSeconds: f64, micros: u32): Kind {
  if (unixSeconds < 1 || unixSeconds > LAST_SECOND_OF_9999) return Kind.HOST;
  const days = u32(i64(unixSeconds) / DAY_SECONDS) + DAYS_BEFORE_1970;
  const second = u32(i64(unixSeconds) % DAY_SECONDS);
  const dayOfEra = days % ERA_DAYS;
  const yearOfEra = (dayOfEra - dayOfEra / 1460 + dayOfEra / 36524 - dayOfEra / (ERA_DAYS - 1)) / 365;
  const dayOfYear = dayOfEra - daysBeforeYear(yearOfEra);
  const fromMarch = (5 * dayOfYear + 2) / 153;
  const day = dayOfYear - daysBeforeMonth(fromMarch) + 1;
  const year = 400 * (days / ERA_DAYS) + yearOfEra + u32(fromMarch >= 10);
  return writeDateTime(
    year,
    ((fromMarch + 2) % 12) + 1,
    day,
    second / 3600,
    (second / 60) % 60,
    second % 60,
    micros,
    true,
  );
}

/** Counts the days from 1970 to a real date in the year 1 or later. */
export function daysSince1970(year: u32, month: u32, day: u32): i64 {
  const days = daysBeforeYear(year - u32(month < 3)) + daysBeforeMonth((month + 9) % 12) + day - 1;
  return i64(days) - i64(DAYS_BEFORE_1970);
}

function daysBeforeYear(year: u32): u32 {
  return 365 * year + year / 4 - year / 100 + year / 400;
}

/** From March on, every five months have 153 days. */
function daysBeforeMonth(fromMarch: u32): u32 {
  return (153 * fromMarch + 2) / 5;
}
