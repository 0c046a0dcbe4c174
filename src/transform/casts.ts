import { isUtf8 } from 'node:buffer';
import type { DataType } from '../sql/expression/tree.js';
import { DAY, floorTo, isoParts, parseClock, parseMoment, timeOfDay } from './calendar.js';
import { type Decimal, decimalText, parseDecimal, rescale, tenTo } from './decimal.js';
import { Fault } from './fault.js';
import { decimalFit, floatingFit, floatingText, integerFit, kindOf } from './numbers.js';
import type { Value } from './values.js';
import type { Zone } from './zone.js';

/** A cast takes a value that is not NULL. */
type Cast<To = Value> = (value: never) => To;

const TRUE_WORDS = ['t', 'true', 'y', 'yes', '1'];
const FALSE_WORDS = ['f', 'false', 'n', 'no', '0'];

/** The type checker must have allowed this pair of types. */
export function castFunction(from: DataType, to: DataType, zone: Zone): (value: Value) => Value {
  return choose(from, to, zone) as (value: Value) => Value;
}

function choose(from: DataType, to: DataType, zone: Zone): Cast {
  switch (kindOf(to)) {
    case 'text':
      return chain(toText(from, zone), textFit(to));
    case 'bytes':
      return chain((value: string | Buffer) => Buffer.from(value), bytesFit(to));
    case 'boolean':
      return kindOf(from) === 'text' ? parseBoolean : chain(toDecimal(from), ({ digits }) => digits !== 0n);
    case 'integer':
      return chain(toInteger(from), integerFit(to));
    case 'decimal':
      return chain(toDecimal(from), decimalFit(to));
    case 'floating':
      return toFloating(from, to);
    case 'temporal':
      return toTemporal(from, to, zone);
  }
}

function chain<Middle, To>(first: Cast<Middle>, second: (value: Middle) => To): Cast<To> {
  return (value) => second(first(value));
}

export function utf8Text(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new Fault('bytes that are read as text are not UTF-8');
  return bytes.toString();
}

function toText(from: DataType, zone: Zone): Cast<string> {
  switch (kindOf(from)) {
    case 'boolean':
      return (value: boolean) => (value ? 'TRUE' : 'FALSE');
    case 'decimal':
      return decimalText;
    case 'floating':
      return (value: number) => floatingText(value, from);
    case 'bytes':
      return utf8Text;
    case 'temporal':
      return (value: bigint) => {
        const [seconds, nine] = isoParts(from.name === 'TIMESTAMP_LTZ' ? zone.toLocal(value) : value);
        if (from.name === 'DATE') return seconds.slice(0, 10);
        const digits = nine.replace(/0+$/, '').padEnd(from.precision ?? 0, '0');
        return (from.name === 'TIME' ? seconds.slice(11) : seconds.replace('T', ' ')) + (digits && `.${digits}`);
      };
    default:
      return String;
  }
}

function textFit({ name, precision }: DataType): (text: string) => string {
  if (precision === undefined) return (text) => text;
  return (text) => {
    if (name === 'VARCHAR' && text.length <= precision) return text;
    const kept = [...text].slice(0, precision);
    return kept.join('') + (name === 'CHAR' ? ' '.repeat(precision - kept.length) : '');
  };
}

function bytesFit({ name, precision }: DataType): (bytes: Buffer) => Buffer {
  if (precision === undefined) return (bytes) => bytes;
  return (bytes) => (name === 'BINARY' ? Buffer.concat([bytes], precision) : bytes.subarray(0, precision));
}

export function parseBoolean(text: string): boolean {
  const word = text.toLowerCase();
  if (!TRUE_WORDS.includes(word) && !FALSE_WORDS.includes(word)) throw new Fault('a value is not a BOOLEAN');
  return TRUE_WORDS.includes(word);
}

function finite(value: number): number {
  if (!Number.isFinite(value)) throw new Fault('a number is not finite');
  return value;
}

export function toDecimal(from: DataType): Cast<Decimal> {
  switch (kindOf(from)) {
    case 'decimal':
      return (value: Decimal) => value;
    case 'floating':
      return (value: number) => parseDecimal(String(finite(value)));
    case 'text':
      return (text: string) => parseDecimal(text.trim());
    default:
      return (value: bigint | boolean) => ({ digits: BigInt(value), scale: 0 });
  }
}

function toInteger(from: DataType): Cast<bigint> {
  if (kindOf(from) === 'floating') return (value: number) => BigInt(Math.trunc(finite(value)));
  const cut = chain(toDecimal(from), (value) => rescale(value, 0, 'down').digits);
  if (kindOf(from) !== 'text') return cut;
  return (text: string) => {
    if (/e/i.test(text)) throw new Fault('a value is not a whole number');
    return cut(text as never);
  };
}

function toFloating(from: DataType, to: DataType): Cast<number> {
  const fit = floatingFit(to);
  const narrow = (value: number): number => (Number.isFinite(value) ? finite(fit(value)) : value);
  if (kindOf(from) === 'decimal') return (value: Decimal) => narrow(Number(decimalText(value)));
  if (kindOf(from) !== 'text') return (value: bigint | boolean | number) => narrow(Number(value));
  return (text: string) => {
    const [, number] =
      /^([+-]?(?:NaN|Infinity|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?))[dDfF]?$/.exec(text.trim()) ?? [];
    if (number === undefined) throw new Fault('a value is not a number');
    return narrow(Number(number));
  };
}

function toTemporal(from: DataType, to: DataType, zone: Zone): Cast<bigint> {
  const step = to.name === 'DATE' ? DAY : tenTo(9 - (to.precision ?? 9));
  if (from.name === to.name) return (value: bigint) => floorTo(value, step);
  return (value: bigint | string) => {
    const parse = to.name === 'TIME' ? parseClock : parseMoment;
    const time = typeof value === 'string' ? parse(value.trim()) : value;
    if (time === undefined) throw new Fault(`a value is not a ${to.name}`);
    const local = floorTo(from.name === 'TIMESTAMP_LTZ' ? zone.toLocal(time) : time, step);
    return to.name === 'TIMESTAMP_LTZ' ? zone.toInstant(local) : to.name === 'TIME' ? timeOfDay(local) : local;
  };
}
