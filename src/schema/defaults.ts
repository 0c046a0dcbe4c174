import type { Cell } from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import { withoutEndSpaces } from '../sql/ddl/data-type.js';
import type { ColumnDefinition, DataType, DefaultValue } from '../sql/ddl/tree.js';
import { isAllowed } from './ranges.js';

type Literal = Extract<DefaultValue, { text: string }>;

/**
 * Returns what the source gave the existing rows when it added the column, or undefined if the statement does not tell.
 * `time` is the second in which they got it. `zoneSeconds` is the offset of the source's sessions, if it is known.
 */
export function fillOf(
  { dataType, isNotNull, isNull, default: value }: ColumnDefinition,
  time: number | undefined,
  zoneSeconds: number | undefined,
): Cell {
  // Without explicit_defaults_for_timestamp, a TIMESTAMP is NOT NULL unless it says otherwise.
  const mayRefuseNull = isNotNull || (dataType.type === 'timestamp' && !isNull);
  if (value === undefined) return mayRefuseNull ? implicitDefault(dataType) : null;
  if ('text' in value) {
    // The server checks a literal against the column, but may cut the value of an expression.
    const cell = literalCell(value, dataType, zoneSeconds);
    return isAllowed(cell, dataType) ? cell : undefined;
  }
  if (value.kind === 'null') return mayRefuseNull ? undefined : null;
  // The log has the statement's second, but not its fraction.
  if (value.kind === 'computed' || dataType.size || time === undefined) return undefined;
  if (dataType.type === 'timestamp') return isoSeconds(time);
  return dataType.type === 'datetime' && zoneSeconds !== undefined
    ? isoSeconds(time + zoneSeconds).slice(0, -1)
    : undefined;
}

function implicitDefault(dataType: DataType): Cell {
  const { type, name, labels } = dataType;
  // The default of a TIMESTAMP depends on the server's settings, and that of JSON differs between MySQL and MariaDB.
  if (['timestamp', 'json', 'geometry', 'unknown'].includes(type)) return undefined;
  if (name === 'enum') return labels?.[0];
  const text = type === 'text' || type === 'binary' ? '' : '0';
  return literalCell({ kind: text ? 'number' : 'text', text }, dataType, undefined);
}

function literalCell(value: Literal, dataType: DataType, zoneSeconds: number | undefined): Cell {
  const { type, name, size, scale = 0, labels } = dataType;
  const bytes = Buffer.from(value.text, value.kind === 'hex' ? 'hex' : 'utf8');
  const asNumber =
    value.kind === 'hex' || (type === 'bit' && value.kind === 'text')
      ? BigInt(`0x0${bytes.toString('hex')}`).toString()
      : value.text.trim();
  // As text, the server spells a number in its own way.
  const isRespelled = value.kind === 'number' && !/^(?:0|-?[1-9]\d*)(?:\.\d+)?$/.test(value.text);
  switch (type) {
    case 'integer':
    case 'bigint':
    case 'bit':
    case 'decimal':
      return withScale(asNumber, type === 'decimal' ? scale : 0);
    case 'year':
      return yearOf(asNumber, value.kind);
    case 'float':
    case 'double':
      return approximate(asNumber, dataType);
    case 'binary':
      if (isRespelled) return undefined;
      return Buffer.concat([bytes], name === 'binary' ? size : bytes.length).toString('base64');
    case 'text':
    case 'json':
      if (value.kind === 'hex' || isRespelled) return undefined;
      // MySQL rewrites JSON, and these are the texts that it is known to leave alone.
      if (type === 'json') return /^(?:\{\}|\[\]|null)$/.test(value.text) ? value.text : undefined;
      if (labels) return value.kind === 'text' ? labelsOf(value.text, name, labels) : undefined;
      return name === 'char' ? withoutEndSpaces(value.text) : value.text;
    case 'date':
    case 'time':
    case 'datetime':
    case 'timestamp':
      return value.kind === 'hex' ? undefined : temporalCell(value.text, dataType, zoneSeconds);
    default:
      return undefined;
  }
}

/** Rounds half away from zero, as the server does for a number without an exponent. */
function withScale(text: string, scale: number): string | undefined {
  if (/e/i.test(text)) return Number.isSafeInteger(Number(text)) ? withScale(String(Number(text)), scale) : undefined;
  const [, sign, whole, fraction = ''] = /^([+-]?)(\d{1,80})(?:\.(\d*))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const carry = fraction.charAt(scale) >= '5' ? 1n : 0n;
  const digits = String(BigInt(whole + fraction.slice(0, scale).padEnd(scale, '0')) + carry).padStart(scale + 1, '0');
  const number = scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits;
  return sign === '-' && /[1-9]/.test(digits) ? `-${number}` : number;
}

function yearOf(text: string, kind: Literal['kind']): string | undefined {
  if (/^\d{4}$/.test(text) || (text === '0' && kind === 'number')) return String(Number(text));
  const year = /^\d\d?$/.test(text) ? Number(text) : 0;
  return year > 0 ? String(year + (year < 70 ? 2000 : 1900)) : undefined;
}

function approximate(text: string, { scale }: DataType): number | undefined {
  const value = /^[+-]?[\d.]+(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (!Number.isFinite(value)) return undefined;
  if (scale === undefined) return value + 0;
  // With a scale, the server rounds the whole part and the fraction apart, which can move the last bit.
  const [whole, unit] = [Math.floor(value), 10 ** scale];
  return whole + Math.round((value - whole) * unit) / unit === value ? value + 0 : undefined;
}

/** Returns the labels in the declaration's spelling and order. */
export function labelsOf(text: string, kind: string, labels: readonly string[]): string | undefined {
  const given = kind === 'set' ? text.split(',').filter(Boolean) : [text];
  const found = given.map(
    (part) =>
      labels.find((label) => label === part) ?? labels.find((label) => label.toLowerCase() === part.toLowerCase()),
  );
  return found.includes(undefined) ? undefined : labels.filter((label) => found.includes(label)).join(',');
}

function temporalCell(text: string, { type, size = 0 }: DataType, zoneSeconds: number | undefined): Cell {
  const written = text === '0' ? (type === 'time' ? '00:00:00' : '0000-00-00') : text;
  const padded = written.replace(/(?<![\d.])\d(?!\d)/g, '0$&').replace(/(?<=^|[ T])-?\d+:\d\d$/, '$&:00');
  const [, date, given, digits = ''] =
    /^(\d{4}-\d\d-\d\d)?[ T]?(?:(-?\d{2,3}:\d\d:\d\d)(?:\.(\d+))?)?$/.exec(padded) ?? [];
  if (/[1-9]/.test(digits.slice(size)) || (type === 'time' ? date || !given : !date)) return undefined;
  const clock = given ?? '00:00:00';
  const fraction = /[1-9]/.test(digits) ? `.${digits.slice(0, 6).padEnd(6, '0')}` : '';
  if (type === 'date' || type === 'time') return type === 'date' ? date : clock + fraction;
  if (type === 'datetime') return `${date}T${clock}${fraction}`;
  if (date === '0000-00-00') return `${date}T${clock}Z`;
  const seconds = Date.parse(`${date}T${clock}Z`) / 1000 - (zoneSeconds ?? Number.NaN);
  return Number.isNaN(seconds) ? undefined : `${isoSeconds(seconds).slice(0, -1)}${fraction}Z`;
}
