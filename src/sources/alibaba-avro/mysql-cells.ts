import type { Cell, ColumnType } from '../../core/change.js';
import { decodeUtf8, isBinaryCharset } from '../charsets.js';
import { checkedTime, Malformed } from '../faults.js';
import { clockText, dateText, dateTimeText, parseDateTime, timestampText, ZERO_TIMESTAMP } from '../times.js';
import { bitCell, cellOfText } from '../values.js';
import { CellReader, fractionDigits, type Parts, TEXT_OBJECT_TYPES } from './cells.js';
import type { Reading } from './type-numbers.js';

/** Reads the values of the MySQL family, which has zero dates, negative times and strings that may be bytes. */
export class MysqlCells extends CellReader {
  protected character(charset: string, from: number, type: Reading): Cell {
    const { avro } = this;
    const isBytes = charset === '' || isBinaryCharset(charset) || type === 'bit';
    return isBytes
      ? this.bytes(avro.buffer.subarray(from, avro.position), type)
      : this.text(avro.textIn(charset, from), type);
  }

  protected geometry(bytes: Buffer, type: Reading): Cell {
    return this.bytes(bytes, this.show(type, 'geometry'));
  }

  protected object(objectType: string, bytes: Buffer, type: Reading): Cell {
    if (TEXT_OBJECT_TYPES.test(objectType)) return this.text(decodeUtf8(bytes), type);
    return this.bytes(bytes, this.show(type, objectType.toUpperCase() === 'BIT' ? 'bit' : 'binary'));
  }

  /** A geometry that comes as WKT stays text. */
  protected text(text: string, type: Reading): Cell {
    return cellOfText(text, this.show(type === 'geometry' ? 'text' : type, 'text'));
  }

  protected timestamp(unixSeconds: number, fraction: number, type: ColumnType): Cell {
    const isZero = checkedTime(unixSeconds) === 0 && fraction === 0;
    const text = isZero ? ZERO_TIMESTAMP : timestampText(unixSeconds, fractionDigits(fraction, false));
    return type === 'timestamp' ? text : cellOfText(text, type);
  }

  protected dateTime(parts: Parts, declared: Reading): Cell {
    return this.partsAs(parts, this.show(declared, 'datetime'));
  }

  protected zonedTime(parts: Parts, zone: string, declared: Reading): Cell {
    const type = this.show(declared, 'timestamp');
    if (type !== 'timestamp') throw new Malformed('a value that is not a TIMESTAMP has a time zone');
    if (!/^(?:$| ?[ZUG+-])/.test(zone)) throw new Malformed('a time zone is not an offset from UTC');
    return parseDateTime(`${this.partsAs(parts, 'datetime')}${zone}`, type);
  }

  private bytes(bytes: Buffer, declared: Reading): Cell {
    const type = this.show(declared, 'binary');
    if (type === 'binary' || type === 'geometry') return bytes.toString('base64');
    return type === 'bit' ? bitCell(bytes) : cellOfText(decodeUtf8(bytes), type);
  }

  private partsAs(parts: Parts, type: ColumnType): Cell {
    const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, fraction = 0] = parts;
    if (type === 'year') return year;
    if (type === 'date') return dateText(year, month, day);
    if (type === 'time') {
      const sign = Math.min(hour, minute, second, fraction) < 0 ? '-' : '';
      const digits = fractionDigits(Math.abs(fraction), this.fractionsAreNanos);
      return sign + clockText(Math.abs(hour), Math.abs(minute), Math.abs(second), digits);
    }
    const digits = fractionDigits(fraction, this.fractionsAreNanos);
    const text = dateTimeText(dateText(year, month, day), hour, minute, second, digits);
    if (type === 'timestamp') return `${text}Z`;
    return type === 'datetime' ? text : cellOfText(text, type);
  }
}
