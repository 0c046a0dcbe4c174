import { type DataType, type Literal, SqlError } from './tree.js';
import { BIGINT, BOOLEAN, BYTES, DOUBLE, INT, STRING } from './type-rules.js';
import type { Typed } from './typed.js';

const SECOND = 1_000_000_000n;
const MONTHS: Readonly<Record<string, bigint>> = { YEAR: 12n, QUARTER: 3n, MONTH: 1n };
const NANOSECONDS: Readonly<Record<string, bigint>> = {
  WEEK: 604_800n * SECOND,
  DAY: 86_400n * SECOND,
  HOUR: 3600n * SECOND,
  MINUTE: 60n * SECOND,
  SECOND,
};

const DATE = String.raw`(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)`;
const TIME = String.raw`(?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:\.(?<fraction>\d{1,9}))?`;
const TEMPORAL = {
  DATE: [new RegExp(`^${DATE}$`), '2026-01-05'],
  TIME: [new RegExp(`^${TIME}$`), '08:00:00'],
  TIMESTAMP: [new RegExp(`^${DATE}(?: ${TIME})?$`), '2026-01-05 08:00:00'],
} as const;

export function typeLiteral(literal: Literal): Typed {
  const { form, text, at } = literal;
  const constant = (type: DataType): Typed => ({ kind: 'constant', type, text });
  switch (form) {
    case 'NULL':
      return { kind: 'constant', type: { name: 'NULL' }, text: null };
    case 'BOOLEAN':
      return constant(BOOLEAN);
    case 'STRING':
      return constant(STRING);
    case 'NUMBER':
      return constant(numberType(literal));
    case 'BINARY':
      if (text.length % 2 || /[^0-9a-f]/i.test(text)) throw new SqlError("X'…' needs pairs of hexadecimal digits", at);
      return constant(BYTES);
    case 'INTERVAL':
      return interval(literal);
    default: {
      const [pattern, example] = TEMPORAL[form];
      const parts = pattern.exec(text)?.groups;
      const { year = '2000', month = '1', day = '1', fraction = '' } = parts ?? {};
      // The calendar repeats every 400 years, and Date.UTC misreads years below 100.
      const date = new Date(Date.UTC(2000 + (Number(year) % 400), Number(month) - 1, Number(day)));
      if (!parts || date.getUTCMonth() + 1 !== Number(month)) {
        throw new SqlError(`this is not a ${form} such as '${example}'`, at);
      }
      return constant(form === 'DATE' ? { name: form } : { name: form, precision: fraction.length });
    }
  }
}

function numberType({ text, at }: Literal): DataType {
  const [whole = '', fraction = ''] = text.replace(/^-?0*/, '').split('.');
  const precision = text.replace(/\D/g, '').length;
  if (/e/i.test(text) ? !Number.isFinite(Number(text)) : whole.length + fraction.length > 38) {
    throw new SqlError('the number has too many digits', at);
  }
  if (/e/i.test(text)) return DOUBLE;
  if (fraction === '') {
    const value = BigInt(whole || 0) * (text.startsWith('-') ? -1n : 1n);
    if (BigInt.asIntN(32, value) === value) return INT;
    if (BigInt.asIntN(64, value) === value) return BIGINT;
  }
  return { name: 'DECIMAL', precision: Math.min(precision, 38), scale: fraction.length };
}

function interval({ text, units = [], at }: Literal): Typed {
  const [first = '', last = first] = units;
  const sizes = first in MONTHS ? MONTHS : NANOSECONDS;
  const order = Object.keys(sizes).filter((unit) => first === last || (unit !== 'QUARTER' && unit !== 'WEEK'));
  const spanned = order.includes(first) ? order.slice(order.indexOf(first), order.indexOf(last) + 1) : [];
  const [, sign, body = '', fraction = ''] = /^(-?)(\d{1,10}(?:[-: ]\d\d?){0,3})(?:\.(\d{1,9}))?$/.exec(text) ?? [];
  const fields = body.split(/[-: ]/);
  if (!body || fields.length !== spanned.length || (fraction && last !== 'SECOND')) {
    throw new SqlError(`this is not an INTERVAL of ${units.join(' TO ')}`, at);
  }
  let count = BigInt(fraction.padEnd(9, '0'));
  for (const [i, unit] of spanned.entries()) count += BigInt(fields[i] as string) * (sizes[unit] as bigint);
  const type: DataType = { name: sizes === MONTHS ? 'INTERVAL_MONTHS' : 'INTERVAL_SECONDS' };
  return { kind: 'constant', type, text: `${sign}${count}` };
}
