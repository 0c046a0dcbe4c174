import { isUtf8 } from 'node:buffer';
import { own } from '../core/json.js';
import { CHARSETS, type Charset, JAVA_CHARSETS } from './charset-table.js';
import { Malformed } from './faults.js';

export function decodeUtf8(bytes: Buffer, from = 0, to = bytes.length): string {
  const text = bytes.toString(undefined, from, to);
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(from, to))) throw new Malformed('text is not valid UTF-8');
  return text;
}

export function isUtf8Charset(charsetName: string): boolean {
  return charsetName === 'utf8mb4' || charsetName === 'utf8' || /^utf-?8/i.test(charsetName);
}

export function isBinaryCharset(charsetName: string): boolean {
  return charsetName.length === 6 && /^binary$/i.test(charsetName);
}

/** Decodes exactly or throws. A leading byte order mark is data. */
export function decodeText(bytes: Buffer, charsetName: string): string {
  if (isUtf8Charset(charsetName)) return decodeUtf8(bytes);
  const charset = charsetNamed(charsetName);
  const text = decodeIn(charset, bytes);
  if (text === undefined) throw new Malformed(`text is not valid ${charsetName.slice(0, 40)}`);
  return text;
}

function charsetNamed(charsetName: string): Charset {
  const name = charsetName.toLowerCase().replaceAll('-', '');
  // A collation's name begins with that of its charset: gbk_chinese_ci.
  const charset = own(CHARSETS, name.replace(/_.*/s, '')) ?? own(JAVA_CHARSETS, name.replaceAll('_', ''));
  if (charset) return charset;
  // After a damaged length, a row's text could be read as the name, and must not appear in the error.
  const isName = /^[\w-]{1,32}$/.test(charsetName);
  throw new Malformed(isName ? `the charset ${charsetName} is not supported` : 'a charset has no readable name');
}

/** Codes that MySQL reads in its own way are looked up. The codec decodes the bytes between them. */
function decodeIn({ codec, width, own }: Charset, bytes: Buffer): string | undefined {
  const decode = (stretch: Buffer): string => codec.decode(stretch, { fatal: true, stripBOM: false });
  try {
    if (!width && !own) return decode(bytes);
    let text = '';
    let start = 0;
    for (let at = 0; at < bytes.length; ) {
      const length = width?.(bytes[at] as number, bytes[at + 1] ?? 0) ?? 1;
      if (length === 0) return undefined;
      const character = own?.get(bytes.readUIntBE(at, length));
      if (character !== undefined) {
        text += decode(bytes.subarray(start, at)) + character;
        start = at + length;
      }
      at += length;
    }
    return text + decode(bytes.subarray(start));
  } catch {
    // The codec's error is dropped, because it may quote the bytes.
    return undefined;
  }
}
