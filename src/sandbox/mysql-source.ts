// Describes the imaginary MySQL server that both encoders read.
import iconv from 'iconv-lite';
import { type ColumnType, pad } from '../core/change.js';
import { typeOfDeclaration } from '../core/declared-type.js';
import type { SourceColumn } from './events.js';

/** A mirror refuses a target that has the stream's server id, so this id is one that no local server has. */
export const SERVER = {
  id: 3_735_928_559,
  version: '8.0.28',
  binlogNumber: 1,
  binlogFile: binlogFileOf(1),
} as const;
const SERVER_UUID = '5a4db0c5-0000-4000-8000-000000000001';

export function binlogFileOf(number: number): string {
  return `mysql-bin.${pad(number, 6)}`;
}

export function gtidOf(transaction: number | undefined): string | undefined {
  return transaction === undefined ? undefined : `${SERVER_UUID}:${transaction}`;
}

export interface Declaration {
  readonly type: ColumnType;
  /** This is only the type's name, such as `mediumint`. */
  readonly name: string;
  readonly isUnsigned: boolean;
  readonly charset: string;
  /** This is the charset of a cell that is given as bytes. MariaDB logs its UUID and INET types as binary strings. */
  readonly charsetOfBytes: string;
}

export function readDeclaration({ declared, charset = 'utf8mb4' }: SourceColumn): Declaration {
  const type = typeOfDeclaration(declared);
  return {
    type,
    name: /[a-z]+/.exec(declared.toLowerCase())?.[0] ?? '',
    isUnsigned: /\bunsigned\b/i.test(declared),
    charset,
    charsetOfBytes: type === 'text' || type === 'json' ? charset : 'binary',
  };
}

/** For these charsets, iconv-lite has another name, or gives MySQL's name another meaning. */
const ICONV_NAMES = new Map([
  ['latin1', 'windows-1252'],
  ['ucs2', 'utf-16be'],
  ['utf16', 'utf-16be'],
  ['utf32', 'utf-32be'],
  ['ujis', 'euc-jp'],
  ['eucjpms', 'euc-jp'],
  ['latin7', 'iso-8859-13'],
]);

export function textEncoder(charset: string): (text: string) => Buffer {
  if (charset.startsWith('utf8')) return (text) => Buffer.from(text);
  const name = ICONV_NAMES.get(charset) ?? charset;
  // A cell that is given as bytes needs no encoder, so an unknown charset is an error only when text is written.
  return (text) => {
    if (!iconv.encodingExists(name)) throw new Error(`The sandbox cannot write text in the charset ${charset}.`);
    return iconv.encode(text, name);
  };
}
