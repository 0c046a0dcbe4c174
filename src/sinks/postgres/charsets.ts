import { own } from '../../core/json.js';
import { quote } from '../../database/postgres.js';
import type { TargetColumn } from '../mirror/target/dialect.js';

/** This maps MySQL's charsets to the encodings that hold the same characters. */
const ENCODINGS: Readonly<Record<string, string>> = {
  big5: 'BIG5',
  cp1251: 'WIN1251',
  gb2312: 'EUC_CN',
  gbk: 'GBK',
  latin1: 'WIN1252',
  latin2: 'LATIN2',
};
/** MySQL's latin1 also has these, where Windows has nothing. */
const LATIN1_EXTRAS = '\x81\x8d\x8f\x90\x9d';

export function isOutside({ name }: TargetColumn, charset: string): string {
  const text = `${quote.name(name)}::text COLLATE "C"`;
  const encoding = own(ENCODINGS, charset);
  if (encoding) {
    const rest = charset === 'latin1' ? `translate(${text}, '${LATIN1_EXTRAS}', '')` : text;
    return `convert_from(convert_to(${rest}, '${encoding}'), '${encoding}') <> ${rest}`;
  }
  // Any other charset is trusted to hold only ASCII, and swe7 lacks some of that.
  const held = /^(?:utf8|utf8mb3|ucs2)$/.test(charset) ? '-\\uffff' : charset === 'swe7' ? '-?A-Z_a-z' : '-\\u007f';
  return `${text} ~ ${quote.text(`[^\\u0001${held}]`)}`;
}
