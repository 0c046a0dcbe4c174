// Positions and lengths count code points, so that no function cuts a character in two.
import { createHash } from 'node:crypto';
import { utf8Text } from '../casts.js';
import { Fault } from '../fault.js';
import { type Builder, checkLength, type Evaluate, strict, strictFor } from '../values.js';

const SURROGATE = /[\ud800-\udfff]/;

export function widthAt(text: string, at: number): number {
  return (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
}

function lengthOf(text: string): number {
  if (!SURROGATE.test(text)) return text.length;
  let length = 0;
  for (let at = 0; at < text.length; at += widthAt(text, at)) length++;
  return length;
}

/** This is `String.slice` by code points. It makes no array, which would take many times a large value's size. */
function slice(text: string, start: number, end?: number): string {
  if (!SURROGATE.test(text)) return text.slice(start, end);
  const indexOf = (position: number): number => {
    let at = 0;
    for (let left = position < 0 ? lengthOf(text) + position : position; left > 0 && at < text.length; left--) {
      at += widthAt(text, at);
    }
    return at;
  };
  return text.slice(indexOf(start), end === undefined ? undefined : indexOf(end));
}

function substring(text: string, position: bigint, length?: bigint): string | null {
  if (length !== undefined && length < 0n) return null;
  const start = position < 0n ? lengthOf(text) + Number(position) : Math.max(Number(position) - 1, 0);
  return start < 0 ? '' : slice(text, start, length === undefined ? undefined : start + Number(length));
}

function locate(part: string, text: string, from = 1n): bigint {
  if (part === '') return 1n;
  const found = text.indexOf(part, slice(text, 0, Math.max(Number(from) - 1, 0)).length);
  return BigInt(found === -1 ? 0 : lengthOf(text.slice(0, found)) + 1);
}

function trim(side: string | undefined): (text: string, characters?: string) => string {
  return (text, characters = ' ') => {
    const unwanted = new Set([...characters].map((character) => character.codePointAt(0)));
    let [start, end] = [0, text.length];
    while (side !== 'TRAILING' && start < end && unwanted.has(text.codePointAt(start))) start += widthAt(text, start);
    while (side !== 'LEADING' && start < end) {
      const last = end - widthAt(text, end - 2);
      if (!unwanted.has(text.codePointAt(last))) break;
      end = last;
    }
    return text.slice(start, end);
  };
}

function pad(join: (text: string, padding: string) => string): Builder {
  return strict((text: string, length: bigint, filler: string) => {
    if (length < 0n || filler === '') return null;
    checkLength(Number(length));
    const missing = Number(length) - lengthOf(text);
    if (missing <= 0) return slice(text, 0, Number(length));
    return join(text, slice(filler.repeat(Math.ceil(missing / lengthOf(filler))), 0, missing));
  });
}

function joined(parts: readonly string[], separator: string): string {
  checkLength(parts.reduce((length, part) => length + part.length + separator.length, 0));
  return parts.join(separator);
}

function overlay(text: string, part: string, position: bigint, length = BigInt(lengthOf(part))): string {
  const [start, count] = [Number(position) - 1, Number(length)];
  if (start < 0 || start >= lengthOf(text)) return text;
  return slice(text, 0, start) + part + (count > 0 ? slice(text, start + count) : '');
}

function digest(algorithm: string, text: string): string {
  return createHash(algorithm).update(text).digest('hex');
}

function fromBase64(text: string): string {
  const bytes = Buffer.from(text, 'base64');
  if (/[^A-Za-z0-9+/]/.test(text.replace(/==?$/, '')) || text.length % 4 === 1) throw new Fault('text is not base64');
  return utf8Text(bytes);
}

export const STRING_FUNCTIONS: Readonly<Record<string, Builder>> = {
  UPPER: strict((text: string) => text.toUpperCase()),
  LOWER: strict((text: string) => text.toLowerCase()),
  INITCAP: strict((text: string) =>
    text.replace(/[A-Za-z0-9]+/g, (word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase()),
  ),
  CHAR_LENGTH: strict((text: string) => BigInt(lengthOf(text))),
  CONCAT: (args) => (row) => {
    const parts = args.map((arg) => arg(row));
    return parts.includes(null) ? null : joined(parts as string[], '');
  },
  CONCAT_WS:
    ([first, ...args]) =>
    (row) => {
      const separator = (first as Evaluate)(row) as string | null;
      const parts = args.map((arg) => arg(row)).filter((part) => part !== null);
      return separator === null ? null : joined(parts as string[], separator);
    },
  SUBSTRING: strict(substring),
  LEFT: strict((text: string, count: bigint) => (count > 0n ? slice(text, 0, Number(count)) : '')),
  RIGHT: strict((text: string, count: bigint) => (count > 0n ? slice(text, -Number(count)) : '')),
  OVERLAY: strict(overlay),
  POSITION: strict(locate),
  LOCATE: strict(locate),
  INSTR: strict((text: string, part: string) => locate(part, text)),
  STARTSWITH: strict((text: string, part: string) => text.startsWith(part)),
  ENDSWITH: strict((text: string, part: string) => text.endsWith(part)),
  TRIM: strictFor(({ words }) => trim(words[0])),
  BTRIM: strict(trim('BOTH')),
  LTRIM: strict(trim('LEADING')),
  RTRIM: strict(trim('TRAILING')),
  LPAD: pad((text, padding) => padding + text),
  RPAD: pad((text, padding) => text + padding),
  REPLACE: strict((text: string, part: string, by: string) =>
    joined(part === '' ? ['', ...text, ''] : text.split(part), by),
  ),
  REPEAT: strict((text: string, count: bigint) => {
    checkLength(text.length * Number(count));
    return count > 0n && text !== '' ? text.repeat(Number(count)) : '';
  }),
  REVERSE: strict((text: string) => [...text].reverse().join('')),
  SPLIT_INDEX: strict((text: string, separator: string, index: bigint) =>
    text === '' ? null : (text.split(separator || /[ \t-\r]/)[Number(index)] ?? null),
  ),
  // Flink gives the first byte, with a sign.
  ASCII: strict((text: string) => BigInt(text === '' ? 0 : Buffer.from(text.slice(0, 2)).readInt8())),
  CHR: strict((code: bigint) => (code < 0n ? '' : String.fromCharCode(Number(code % 256n)))),
  HEX: strict((value: bigint | Buffer) =>
    (typeof value === 'bigint' ? BigInt.asUintN(64, value).toString(16) : value.toString('hex')).toUpperCase(),
  ),
  TO_BASE64: strict((bytes: Buffer) => bytes.toString('base64')),
  FROM_BASE64: strict(fromBase64),
  SHA2: strict((text: string, bits: bigint) => digest(`sha${bits}`, text)),
  ...Object.fromEntries(
    ['MD5', 'SHA1', 'SHA224', 'SHA256', 'SHA384', 'SHA512'].map((name) => [
      name,
      strict((text: string) => digest(name.toLowerCase(), text)),
    ]),
  ),
};
