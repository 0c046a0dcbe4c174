// A conversion is exact if every stored value survives it. This file says what a sink must look for to know that.
import type { ColumnType } from '../core/change.js';
import type { DataType } from '../sql/ddl/tree.js';
import type { Conversion } from './effects.js';
import { INHERITED } from './facts.js';
import { capacityOf, isWidening, rangeOf } from './ranges.js';

/** Each describes a value that the source has had to alter. */
export type ValueCheck =
  | { readonly finds: 'anyRow' | 'anyValue' | 'null' | 'zero' | 'endSpace' | 'timeOfDay' | 'impossibleDate' }
  /** This finds a number whose whole part is outside these bounds. */
  | { readonly finds: 'outOfRange'; readonly range: readonly [bigint, bigint] }
  /** This finds a number or a time with more digits after the point. */
  | { readonly finds: 'moreDigits' | 'finerTime'; readonly digits: number }
  /** Text is measured in the bytes of UTF-8. */
  | { readonly finds: 'moreCharacters' | 'moreBytes' | 'otherByteCount'; readonly size: number }
  /** This finds a number that takes more characters when it is written with `scale` digits after the point. */
  | { readonly finds: 'longerNumber'; readonly size: number; readonly scale: number }
  /** This finds text that is not a plain number within the range and scale. */
  | { readonly finds: 'notANumber'; readonly range: readonly [bigint, bigint]; readonly scale: number }
  | { readonly finds: 'outsideCharset'; readonly charset: string }
  | { readonly finds: 'notALabel'; readonly dataType: DataType };

export interface Judgement {
  readonly checks: readonly ValueCheck[];
  /** The values keep their kind. Otherwise a sink must convert them too, for example from a number to text. */
  readonly isKept: boolean;
  /** Whatever the old declaration allowed is the same under the new one. */
  readonly isWider: boolean;
  /** Even a source in strict mode may have altered a value. */
  readonly mayRound: boolean;
}

const WHOLE: readonly ColumnType[] = ['integer', 'bigint', 'decimal'];
/** These conversions keep every value that fits. */
const KEEPS_VALUES: Readonly<Partial<Record<ColumnType, readonly ColumnType[]>>> = {
  integer: WHOLE,
  bigint: WHOLE,
  decimal: WHOLE,
  year: WHOLE,
  float: ['double'],
  date: ['datetime'],
};
const ALL_OF_UNICODE = ['utf8mb4', 'utf16', 'utf16le', 'utf32', 'gb18030'];
/** A FLOAT and a DOUBLE hold every whole number of up to this many bits. */
const EXACT_BITS = { float: 24n, double: 53n };

export function keepsValues(from: ColumnType, to: ColumnType): boolean {
  return from === to || KEEPS_VALUES[from]?.includes(to) === true;
}

/** `type` is what the column's rows have shown, and `declared` its last declaration that the sink knows. */
export function judge(type: ColumnType, declared: DataType | undefined, conversion: Conversion): Judgement {
  const { to, allowsNull, isCounter, isRecomputed, toCharset } = conversion;
  const from = declared ?? conversion.from;
  // MariaDB's JSON is text under another name, as are the types that we do not know.
  const isSameName = (conversion.from ?? from)?.name === to.name && (to.type === 'json' || to.type === 'unknown');
  const isKept = isSameName || (to.type !== 'unknown' && keepsValues(type, to.type));
  const isWider = isKept && (isSameName || (from !== undefined && isWidening(from, to)));

  const checks = isKept ? keptChecks(type, to, isWider) : convertedChecks(type, from, conversion);
  if (!allowsNull) checks.push({ finds: 'null' });
  if (isCounter) checks.push({ finds: 'zero' });
  if (isRecomputed) checks.push({ finds: 'anyRow' });
  if (type === 'text' && to.type === 'text' && toCharset) checks.push(...charsetChecks(toCharset, to));
  return { checks, isKept, isWider, mayRound: /decimal|time|float|double/.test(`${type} ${to.type}`) };
}

/** Outside strict mode, the source puts `?` for each character that the new charset lacks, and cuts what no longer fits. */
export function charsetChecks(charset: string, to?: DataType): ValueCheck[] {
  // The database's charset is not known, so only ASCII is sure to be in it.
  const least = charset === INHERITED || charset === 'default' ? 'ascii' : charset;
  const checks: ValueCheck[] = ALL_OF_UNICODE.includes(charset) ? [] : [{ finds: 'outsideCharset', charset: least }];
  const size = to?.name.endsWith('text') ? capacityOf(to).size : undefined;
  if (size === undefined) return checks;
  const isWide = /^(?:ucs2|utf16|utf32|gb18030|ujis|eucjpms)/.test(charset);
  return [...checks, isWide ? { finds: 'moreCharacters', size: Math.floor(size / 4) } : { finds: 'moreBytes', size }];
}

function keptChecks(type: ColumnType, to: DataType, isWider: boolean): ValueCheck[] {
  const { size = 0, scale = 0 } = capacityOf(to);
  const range = rangeOf(to);
  // The declaration that we know may be older than an online schema change, so digits are always checked.
  const digits: ValueCheck[] = type === 'decimal' ? [{ finds: 'moreDigits', digits: scale }] : [];
  if (/time/.test(type) && scale < 6) digits.push({ finds: 'finerTime', digits: scale });
  // Whether the source keeps a day such as 30 February depends on its SQL mode.
  if (/^date/.test(type) && !(isWider && type === to.type)) digits.push({ finds: 'impossibleDate' });
  if (isWider) return digits;

  if (range) return [...digits, { finds: 'outOfRange', range }];
  if (to.labels) return [{ finds: 'notALabel', dataType: to }];
  if (to.type === 'binary') return [{ finds: to.name === 'binary' ? 'otherByteCount' : 'moreBytes', size }];
  if (to.type === 'text') {
    const length: ValueCheck = { finds: to.name.endsWith('text') ? 'moreBytes' : 'moreCharacters', size };
    return to.name === 'char' ? [length, { finds: 'endSpace' }] : [length];
  }
  const isLimited = (to.type === 'float' || to.type === 'double') && (to.scale !== undefined || to.isUnsigned);
  return isLimited ? [{ finds: 'anyValue' }] : digits;
}

function convertedChecks(type: ColumnType, from: DataType | undefined, conversion: Conversion): ValueCheck[] {
  const { to, fromCharset } = conversion;
  const { size = 0, scale = 0 } = capacityOf(to);
  const range = rangeOf(to);
  // Only its declaration tells whether a number is written with leading zeros, or text is a label with a number.
  const isPlain = from?.type === type && !from.isZerofill && !from.labels;

  if (WHOLE.includes(type) && to.type === 'text' && !to.labels && isPlain) {
    const isWide = to.name.endsWith('text');
    const digits = from.scale ?? 0;
    return [
      { finds: 'longerNumber', size: isWide ? Math.floor(size / 4) : size, scale: digits },
      ...(type === 'decimal' ? [{ finds: 'moreDigits', digits } as const] : []),
    ];
  }
  if (type === 'text' && WHOLE.includes(to.type) && range && isPlain) return [{ finds: 'notANumber', range, scale }];
  if (type === 'text' && to.type === 'binary' && to.name !== 'binary' && isPlain && fromCharset?.startsWith('utf8'))
    return [{ finds: 'moreBytes', size }];
  if (type === 'datetime' && to.type === 'date') return [{ finds: 'timeOfDay' }, { finds: 'impossibleDate' }];
  if ((type === 'integer' || type === 'bigint') && (to.type === 'float' || to.type === 'double') && !to.size) {
    const most = 2n ** EXACT_BITS[to.type];
    return [{ finds: 'outOfRange', range: [to.isUnsigned ? 0n : -most, most] }];
  }
  return [{ finds: 'anyValue' }];
}

/** Completes "the source changed the type of column c, and …". */
export function failureOf({ finds }: ValueCheck): string {
  if (finds === 'outsideCharset') return 'some values have characters that the new charset may lack';
  if (finds === 'anyValue' || finds === 'notANumber')
    return 'it converted its values in a way that the stream does not tell';
  return 'it has had to alter some of its values';
}
