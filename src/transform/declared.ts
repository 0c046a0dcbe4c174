// Converts a cell to the type that `columns` declares, as the vendors' Flink connectors do, but never with a loss.
import type { ColumnType, FormatName } from '../core/change.js';
import type { DataType } from '../sql/expression/tree.js';
import { MILLISECOND, parseMoment } from './calendar.js';
import { castFunction, parseBoolean, utf8Text } from './casts.js';
import { cellWriter, columnOf, type Present } from './cells.js';
import { compareDecimals, type Decimal, parseDecimal } from './decimal.js';
import { Fault } from './fault.js';
import { floatingText, kindOf } from './numbers.js';
import type { Zone } from './zone.js';

type Convert = (cell: Present, format: FormatName) => Present;

const TEXT: DataType = { name: 'VARCHAR' };
const DECIMAL: DataType = { name: 'DECIMAL' };
const TEXTS: readonly ColumnType[] = ['text', 'json', 'unknown'];
const NUMBERS: readonly ColumnType[] = ['boolean', 'integer', 'bigint', 'bit', 'year', 'decimal', 'float', 'double'];
const DATES: readonly ColumnType[] = ['date', 'datetime', 'timestamp'];

export function declaredConverter(from: ColumnType, to: DataType, zone: Zone): Convert {
  const convert = choose(from, to, zone);
  return (
    convert ??
    (() => {
      throw new Fault(`the source's type is ${from}, which cannot be read as ${to.name}`);
    })
  );
}

function choose(from: ColumnType, to: DataType, zone: Zone): Convert | undefined {
  const isText = TEXTS.includes(from);
  const isNumeric = isText || NUMBERS.includes(from);
  const write = cellWriter(to);
  const digitsOf = (cell: Present): string => String(typeof cell === 'boolean' ? Number(cell) : cell).trim();
  switch (kindOf(to)) {
    case 'text':
      return toText(from, zone);
    case 'bytes':
      if (from === 'binary' || from === 'geometry') return (cell) => cell;
      return isText ? (cell) => write(Buffer.from(String(cell))) : undefined;
    case 'boolean':
      if (isText) return (cell) => parseBoolean(String(cell));
      return isNumeric ? (cell) => Number(cell) !== 0 : undefined;
    case 'floating': {
      const cast = castFunction(TEXT, to, zone);
      return isNumeric ? (cell) => write(cast(digitsOf(cell))) : undefined;
    }
    case 'temporal':
      return toTemporal(from, to, zone);
    default: {
      const [cast, back] = [castFunction(DECIMAL, to, zone), castFunction(to, DECIMAL, zone)];
      const convert: Convert = (cell) => {
        const exact = parseDecimal(digitsOf(cell));
        const value = cast(exact);
        if (compareDecimals(back(value) as Decimal, exact) === 0) return write(value);
        throw new Fault(`a number has more digits after the point than its declared ${to.name}`);
      };
      return isNumeric ? convert : undefined;
    }
  }
}

function toText(from: ColumnType, zone: Zone): Convert | undefined {
  switch (from) {
    case 'geometry':
      return undefined;
    case 'binary':
      return (cell, format) => {
        const bytes = Buffer.from(String(cell), 'base64');
        return format === 'alibaba-avro' ? bytes.toString('hex').toUpperCase() : utf8Text(bytes);
      };
    case 'float':
    case 'double':
      return (cell) => floatingText(Number(cell), { name: 'DOUBLE' });
    case 'datetime':
      return (cell) => String(cell).replace('T', ' ');
    case 'timestamp': {
      const write = cellWriter({ name: 'TIMESTAMP' });
      return (cell, format) => {
        const utc = String(cell).slice(0, -1).replace('T', ' ');
        if (format !== 'alibaba-avro') return `${utc} +00:00`;
        const instant = parseMoment(utc);
        return instant === undefined ? utc : String(write(zone.toLocal(instant))).replace('T', ' ');
      };
    }
    default:
      return String;
  }
}

/** This works on the text, so that a zero date passes. Neither connector applies a zone here. */
function toTemporal(from: ColumnType, to: DataType, zone: Zone): Convert | undefined {
  if (from === columnOf('', to).type) return (cell) => cell;
  if (to.name === 'TIME') {
    const [cast, write] = [castFunction(TEXT, { name: 'TIME' }, zone), cellWriter(to)];
    return TEXTS.includes(from) ? (cell) => write(cast(String(cell))) : undefined;
  }
  const fromLocal = (text: string): string => {
    if (to.name !== 'DATE') return to.name === 'TIMESTAMP' ? text : `${text}Z`;
    if (!text.endsWith('T00:00:00')) throw new Fault('a value has a time of day, which its declared DATE would lose');
    return text.slice(0, 10);
  };
  if (DATES.includes(from)) {
    return (cell) => fromLocal(from === 'date' ? `${cell}T00:00:00` : String(cell).replace(/Z$/, ''));
  }
  const write = cellWriter({ name: 'TIMESTAMP' });
  if (TEXTS.includes(from)) {
    const cast = castFunction(TEXT, { name: 'TIMESTAMP' }, zone);
    return (cell) => fromLocal(String(write(cast(String(cell)))));
  }
  const isEpoch = (from === 'integer' || from === 'bigint') && to.name !== 'DATE';
  return isEpoch ? (cell) => fromLocal(String(write(BigInt(cell) * MILLISECOND))) : undefined;
}
