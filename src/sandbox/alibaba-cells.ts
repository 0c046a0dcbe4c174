import type { LoggedCell, SourceColumn } from './events.js';
import { type Declaration, readDeclaration, textEncoder } from './mysql-source.js';

/** Holds one branch of the cell union, wrapped as avsc expects. */
type AvroCell = object | null;

export interface AlibabaColumn {
  readonly name: string;
  readonly dataTypeNumber: number;
  write(cell: LoggedCell): AvroCell;
}

/** These are MySQL's binlog type codes. */
const TYPE_NUMBERS: readonly [RegExp, number][] = [
  [/^(?:tinyint|bool)/, 1],
  [/^smallint/, 2],
  [/^int/, 3],
  [/^float/, 4],
  [/^(?:double|real)/, 5],
  [/^timestamp/, 7],
  [/^(?:bigint|serial)/, 8],
  [/^mediumint/, 9],
  [/^date$/, 10],
  [/^time$/, 11],
  [/^datetime/, 12],
  [/^year/, 13],
  [/^bit/, 16],
  [/^json/, 245],
  [/^(?:dec|numeric|fixed)/, 246],
  [/^enum/, 247],
  [/^set/, 248],
  [/(?:text|blob)$/, 252],
  [/^(?:n?char|binary)/, 254],
  [/^geom|point|linestring|polygon/, 255],
];
const VAR_STRING = 253;
const ABSENT = { EmptyObject: 'NONE' };

export function alibabaColumn(column: SourceColumn): AlibabaColumn {
  const declaration = readDeclaration(column);
  const writeValue = valueWriter(declaration);
  return {
    name: column.name,
    dataTypeNumber: TYPE_NUMBERS.find(([pattern]) => pattern.test(declaration.name))?.[1] ?? VAR_STRING,
    write(cell) {
      if (Buffer.isBuffer(cell)) return { Character: { charset: declaration.charsetOfBytes, value: cell } };
      return cell === undefined ? ABSENT : cell === null ? null : writeValue(String(cell));
    },
  };
}

function valueWriter({ type, name, charset }: Declaration): (text: string) => AvroCell {
  switch (type) {
    case 'integer':
    case 'bigint':
    case 'bit':
      return (value) => ({ Integer: { precision: type === 'integer' ? 4 : 8, value } });
    case 'decimal':
      return decimal;
    case 'float':
      return (text) => ({ Float: { value: Math.fround(Number(text)), precision: 12, scale: 0 } });
    case 'double':
      return (text) => ({ Float: { value: Number(text), precision: 22, scale: 0 } });
    case 'json':
      return (value) => ({ TextObject: { type: 'JSON', value } });
    case 'binary': {
      const objectType = name.endsWith('blob') ? 'BLOB' : 'BINARY';
      return (text) => ({ BinaryObject: { type: objectType, value: Buffer.from(text, 'base64') } });
    }
    case 'geometry':
      return (text) => ({ BinaryGeometry: { type: 'WKB', value: Buffer.from(text, 'base64') } });
    case 'year':
      return (text) => dateTime([Number(text)], []);
    case 'date':
      return (text) => dateTime(dateParts(text), []);
    case 'time':
      return (text) => dateTime([], clockParts(text));
    case 'datetime':
      return (text) => dateTime(dateParts(text), clockParts(text.slice(11)));
    case 'timestamp':
      return timestamp;
    default: {
      if (name === 'enum' || name === 'set') return (value) => ({ TextObject: { type: name.toUpperCase(), value } });
      const encode = textEncoder(charset);
      return (text) => ({ Character: { charset, value: encode(text) } });
    }
  }
}

function decimal(value: string): AvroCell {
  const [whole = '', fraction = ''] = value.replace('-', '').split('.');
  return { Decimal: { value, precision: whole.length + fraction.length, scale: fraction.length } };
}

function timestamp(text: string): AvroCell {
  const seconds = text.startsWith('0000') ? 0 : Date.parse(`${text.slice(0, 19)}Z`) / 1000;
  return { Timestamp: { timestamp: seconds, millis: microseconds(text.slice(20, -1)) } };
}

function dateParts(text: string): number[] {
  return [Number(text.slice(0, 4)), Number(text.slice(5, 7)), Number(text.slice(8, 10))];
}

/** In a negative time, every part is negative. */
function clockParts(text: string): number[] {
  const [clock = '', fraction = ''] = text.replace('-', '').split('.');
  const parts = [...clock.split(':').map(Number), microseconds(fraction)];
  return text.startsWith('-') ? parts.map((part) => 0 - part) : parts;
}

function microseconds(digits: string): number {
  return Number(digits.padEnd(6, '0').slice(0, 6));
}

function dateTime([year, month, day]: number[], [hour, minute, second, millis]: number[]): AvroCell {
  const part = (int: number | undefined): object | null => (int === undefined ? null : { int });
  return {
    DateTime: {
      year: part(year),
      month: part(month),
      day: part(day),
      hour: part(hour),
      minute: part(minute),
      second: part(second),
      millis: part(millis),
    },
  };
}
