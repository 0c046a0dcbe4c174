import type { Typed, TypedCall } from '../../sql/expression/typed.js';
import {
  addMonths,
  checkYear,
  DAY,
  dayOfYear,
  fieldsOf,
  floorTo,
  isoParts,
  MILLISECOND,
  midnightOf,
  parseMoment,
  SECOND,
  timeOfDay,
  UNIT_LENGTHS,
  UNIT_MONTHS,
  weekdayOf,
} from '../calendar.js';
import { toDecimal } from '../casts.js';
import { quotient, rescale } from '../decimal.js';
import { Fault } from '../fault.js';
import { integerFit } from '../numbers.js';
import { type Builder, type Row, type Setting, strictFor } from '../values.js';
import { type Zone, zoneOf } from '../zone.js';
import { readDate, writeDate } from './date-patterns.js';

/** Only a TIMESTAMP_LTZ is an instant. Every other type is already local time. */
function zoneFor({ args }: TypedCall, { zone }: Setting): Zone {
  return (args[0] as Typed).type.name === 'TIMESTAMP_LTZ' ? zone : zoneOf(0);
}

const thursdayOf = (time: bigint): bigint => time + BigInt(3 - weekdayOf(time)) * DAY;

const FIELDS: Readonly<Record<string, (time: bigint) => number | bigint>> = {
  YEAR: (time) => fieldsOf(time).year,
  QUARTER: (time) => Math.ceil(fieldsOf(time).month / 3),
  MONTH: (time) => fieldsOf(time).month,
  WEEK: (time) => Math.ceil(dayOfYear(thursdayOf(time)) / 7),
  ISOYEAR: (time) => fieldsOf(thursdayOf(time)).year,
  DAY: (time) => fieldsOf(time).day,
  DOY: dayOfYear,
  DOW: (time) => ((weekdayOf(time) + 1) % 7) + 1,
  ISODOW: (time) => weekdayOf(time) + 1,
  HOUR: (time) => fieldsOf(time).hour,
  MINUTE: (time) => fieldsOf(time).minute,
  SECOND: (time) => fieldsOf(time).second,
  MILLISECOND: (time) => (timeOfDay(time) % SECOND) / MILLISECOND,
  MICROSECOND: (time) => (timeOfDay(time) % SECOND) / 1000n,
  EPOCH: (time) => quotient(time, SECOND, 'floor'),
};

function startOf(time: bigint, unit: string): bigint {
  const months = UNIT_MONTHS[unit];
  // In Flink a week begins on Sunday here, though WEEK() counts ISO weeks.
  if (unit === 'WEEK') return floorTo(time, DAY) - BigInt((weekdayOf(time) + 1) % 7) * DAY;
  if (!months) return floorTo(time, UNIT_LENGTHS[unit] as bigint);
  const { year, month } = fieldsOf(time);
  return midnightOf(year, month - ((month - 1) % months), 1);
}

function toUnit(goesUp: boolean): Builder {
  return strictFor((call, setting) => {
    const [zone, unit] = [zoneFor(call, setting), call.words[0] as string];
    const months = UNIT_MONTHS[unit];
    return (time: bigint) => {
      const local = zone.toLocal(time);
      const start = startOf(local, unit);
      if (!goesUp || start === local) return zone.toInstant(start);
      const next = months ? addMonths(start, months) : start + (UNIT_LENGTHS[unit] as bigint);
      return call.type.name === 'TIME' ? timeOfDay(next) : zone.toInstant(next);
    };
  });
}

function wholeMonths(from: bigint, to: bigint): number {
  if (to < from) return -wholeMonths(to, from);
  const [a, b] = [fieldsOf(from), fieldsOf(to)];
  const months = (b.year - a.year) * 12 + b.month - a.month;
  return addMonths(from, months) > to ? months - 1 : months;
}

function reader({ format }: TypedCall): (text: string) => bigint | undefined {
  return (text) => (format ? readDate(text, format) : parseMoment(text));
}

function toMoment(step: bigint): Builder {
  return strictFor((call) => (text: string) => {
    const time = reader(call)(text);
    return time === undefined ? null : floorTo(time, step);
  });
}

const nowOf = (row: Row): bigint => BigInt(row.now) * MILLISECOND;

const unixTimestamp = strictFor((call, { zone }) => (text: string) => {
  const local = reader(call)(text);
  // Flink would give the smallest BIGINT.
  if (local === undefined) throw new Fault('the text given to UNIX_TIMESTAMP does not fit its pattern');
  return zone.toInstant(local) / SECOND;
});

export const DATE_FUNCTIONS: Readonly<Record<string, Builder>> = {
  SHIFT: strictFor(({ type, args }) => {
    if (args[1]?.type.name === 'INTERVAL_MONTHS') return (time: bigint, by: bigint) => addMonths(time, Number(by));
    if (type.name === 'TIME') return (time: bigint, by: bigint) => timeOfDay(time + by);
    return (time: bigint, by: bigint) => checkYear(time + (type.name === 'DATE' ? by - (by % DAY) : by));
  }),
  EXTRACT: strictFor((call, setting) => {
    const zone = zoneFor(call, setting);
    const field = FIELDS[call.words[0] as string] as (time: bigint) => number | bigint;
    return (time: bigint) => BigInt(field(zone.toLocal(time)));
  }),
  'FLOOR TO': toUnit(false),
  'CEIL TO': toUnit(true),
  TIMESTAMPDIFF: strictFor(({ type, words: [unit = ''] }) => {
    const [fit, months] = [integerFit(type), UNIT_MONTHS[unit]];
    if (months) return (from: bigint, to: bigint) => BigInt(Math.trunc(wholeMonths(from, to) / months));
    return (from: bigint, to: bigint) => fit((to - from) / (UNIT_LENGTHS[unit] as bigint));
  }),
  DATE_FORMAT: strictFor((call, setting) => {
    const zone = zoneFor(call, setting);
    return (time: bigint) => writeDate(zone.toLocal(time), call.format ?? []);
  }),
  FROM_UNIXTIME: strictFor(
    ({ format = [] }, { zone }) =>
      (seconds: bigint) =>
        writeDate(zone.toLocal(seconds * SECOND), format),
  ),
  UNIX_TIMESTAMP: (args, call, setting) =>
    args.length === 0 ? (row) => nowOf(row) / SECOND : unixTimestamp(args, call, setting),
  TO_DATE: toMoment(DAY),
  TO_TIMESTAMP: toMoment(MILLISECOND),
  TO_TIMESTAMP_LTZ: strictFor(({ args }) => {
    const exact = toDecimal((args[0] as Typed).type);
    return (count: never, precision = 3n) => {
      // Flink keeps the fraction of a DOUBLE's seconds, but not of a DECIMAL's.
      const whole = rescale(exact(count), typeof count === 'number' ? 3 : 0, 'down');
      return checkYear(rescale(whole, 3 - Number(precision), 'down').digits * MILLISECOND);
    };
  }),
  CONVERT_TZ: strictFor(({ zones = [] }) => {
    const [from, to] = zones.map(zoneOf) as [Zone, Zone];
    return (text: string) => {
      const local = text.includes(':') ? parseMoment(text) : undefined;
      return local === undefined ? null : isoParts(to.toLocal(from.toInstant(local)))[0].replace('T', ' ');
    };
  }),
  NOW: () => nowOf,
  PROCTIME: () => nowOf,
  CURRENT_TIMESTAMP: () => nowOf,
  LOCALTIMESTAMP: (_args, _call, setting) => (row) => setting.zone.toLocal(nowOf(row)),
  CURRENT_DATE: (_args, _call, setting) => (row) => floorTo(setting.zone.toLocal(nowOf(row)), DAY),
};
