import type { Cell, ColumnType } from '../../core/change.js';
import { decodeText, decodeUtf8, isBinaryCharset } from '../charsets.js';
import { Malformed } from '../faults.js';
import { cellOfText } from '../values.js';
import { CellReader, fractionDigits, type Parts, TEXT_OBJECT_TYPES } from './cells.js';
import { instantText, intervalText, localText, typeOfParts, utcText, zonedClockText } from './other-times.js';
import type { Reading } from './type-numbers.js';

const ORACLE_CHARSETS = new Map([
  ['AL32UTF8', 'utf8'],
  ['AL16UTF16', 'utf16'],
  ['ZHS16GBK', 'gbk'],
]);

/** Reads the values of every source except MySQL. Few are documented, so a value that would need a guess halts. */
export class OtherCells extends CellReader {
  protected character(charset: string, from: number, type: Reading): Cell {
    const bytes = this.avro.buffer.subarray(from, this.avro.position);
    if (type === 'binary') return this.bytes(bytes, type);
    if (charset === '' || isBinaryCharset(charset)) {
      return type === 'unknown' ? this.bytes(bytes, 'binary') : this.text(decodeUtf8(bytes), type);
    }
    // MySQL means Windows-1252 by this name, and PostgreSQL and Java mean ISO-8859-1.
    if (/^latin-?1$/i.test(charset) && bytes.some((byte) => byte >= 0x80 && byte <= 0x9f)) {
      throw new Malformed('text has a byte that the two charsets named latin1 read differently');
    }
    return this.text(decodeText(bytes, ORACLE_CHARSETS.get(charset.toUpperCase()) ?? charset), type);
  }

  protected geometry(bytes: Buffer, type: Reading): Cell {
    if (type !== 'unknown' && type !== 'text' && type !== 'binary') throw unexpected('bytes');
    return this.bytes(bytes, 'geometry');
  }

  protected object(objectType: string, bytes: Buffer, type: Reading): Cell {
    if (type === 'binary') return this.bytes(bytes, type);
    if (type === 'json' || TEXT_OBJECT_TYPES.test(objectType)) return this.text(decodeUtf8(bytes), type);
    if (type !== 'unknown') throw unexpected('bytes');
    return this.bytes(bytes, 'binary');
  }

  protected text(text: string, declared: Reading): Cell {
    const type = this.show(declared, 'text');
    if (!isTemporal(type)) return cellOfText(text, type);
    if (type === 'time' || !/^-?infinity$/.test(text)) throw unexpected('text');
    return text;
  }

  protected override digits(text: string, type: ColumnType): Cell {
    if (isTemporal(type)) throw unexpected('a number');
    return cellOfText(text, type);
  }

  protected timestamp(unixSeconds: number, fraction: number, type: ColumnType): Cell {
    if (type !== 'timestamp') throw unexpected('an instant');
    return instantText(unixSeconds, fractionDigits(fraction, false));
  }

  protected dateTime(parts: Parts, declared: Reading): Cell {
    const type = this.show(declared, typeOfParts(parts));
    if (declared === 'interval') return intervalText(parts, this.fractionsAreNanos);
    if (type !== 'date' && type !== 'time' && type !== 'datetime') throw unexpected('a time without a zone');
    return localText(parts, type, this.fractionsAreNanos);
  }

  protected zonedTime(parts: Parts, zone: string, declared: Reading): Cell {
    const type = declared === 'unknown' && typeOfParts(parts) === 'time' ? 'timetz' : declared;
    const shown = this.show(type, 'timestamp');
    if (type === 'timetz') return zonedClockText(parts, zone, this.fractionsAreNanos);
    if (shown !== 'timestamp') throw unexpected('a time with a zone');
    return utcText(parts, zone, this.fractionsAreNanos);
  }

  private bytes(bytes: Buffer, type: 'binary' | 'geometry'): Cell {
    this.shown = type;
    return bytes.toString('base64');
  }
}

function isTemporal(type: ColumnType): boolean {
  return type === 'date' || type === 'time' || type === 'datetime' || type === 'timestamp';
}

function unexpected(form: string): Malformed {
  return new Malformed(`a value came as ${form}, which has no known meaning for its type`);
}
