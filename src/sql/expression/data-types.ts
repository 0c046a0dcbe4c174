import { own } from '../../core/json.js';
import { type Cursor, reading } from './cursor.js';
import type { DataType, TypeName } from './tree.js';

const NAMES: Readonly<Record<string, TypeName>> = {
  BOOLEAN: 'BOOLEAN',
  TINYINT: 'TINYINT',
  SMALLINT: 'SMALLINT',
  INT: 'INT',
  INTEGER: 'INT',
  BIGINT: 'BIGINT',
  DECIMAL: 'DECIMAL',
  DEC: 'DECIMAL',
  NUMERIC: 'DECIMAL',
  FLOAT: 'FLOAT',
  DOUBLE: 'DOUBLE',
  CHAR: 'CHAR',
  CHARACTER: 'CHAR',
  VARCHAR: 'VARCHAR',
  STRING: 'VARCHAR',
  BINARY: 'BINARY',
  VARBINARY: 'VARBINARY',
  BYTES: 'VARBINARY',
  DATE: 'DATE',
  TIME: 'TIME',
  TIMESTAMP: 'TIMESTAMP',
  TIMESTAMP_LTZ: 'TIMESTAMP_LTZ',
};

const MAX_LENGTH = 2 ** 31 - 1;

/** Gives the minimum, the maximum and the default of the number in brackets. */
const SIZES: Partial<Record<TypeName, readonly [number, number, number?]>> = {
  DECIMAL: [1, 38, 10],
  CHAR: [1, 65535, 1],
  VARCHAR: [1, MAX_LENGTH],
  BINARY: [1, 65535, 1],
  VARBINARY: [1, MAX_LENGTH],
  TIME: [0, 9, 0],
  TIMESTAMP: [0, 9, 6],
  TIMESTAMP_LTZ: [0, 9, 6],
};

/** Fills in Flink's defaults, so `DECIMAL` comes back as DECIMAL(10, 0). It stops before NOT NULL. */
export function parseDataType(input: string | Cursor): DataType {
  return reading(input, (cursor) => {
    const { kind, keyword } = cursor.next;
    if (kind !== 'word') throw cursor.expected('a type');
    let name = own(NAMES, keyword);
    if (!name) throw cursor.error(`the type ${keyword.slice(0, 40)} is not supported`);
    cursor.take();
    if (name === 'DOUBLE') cursor.accept('PRECISION');

    const size = SIZES[name];
    let precision = size?.[2];
    let scale = 0;
    if (size && keyword !== 'STRING' && keyword !== 'BYTES' && cursor.accept('(')) {
      precision = wholeNumber(cursor, size[0], size[1]);
      if (name === 'DECIMAL' && cursor.accept(',')) scale = wholeNumber(cursor, 0, precision);
      cursor.expect(')');
    }
    if (name === 'TIME' || name === 'TIMESTAMP') cursor.accept('WITHOUT', 'TIME', 'ZONE');
    if (name === 'TIMESTAMP' && cursor.accept('WITH', 'LOCAL', 'TIME', 'ZONE')) name = 'TIMESTAMP_LTZ';
    if (cursor.is('WITH', 'TIME')) throw cursor.error('a type WITH TIME ZONE is not supported');
    if (cursor.is('ARRAY') || cursor.is('MULTISET')) {
      throw cursor.error(`the type ${cursor.next.keyword} is not supported`);
    }
    if (name === 'DECIMAL') return { name, precision, scale };
    return precision === undefined || precision === MAX_LENGTH ? { name } : { name, precision };
  });
}

export function wholeNumber(cursor: Cursor, least: number, most: number): number {
  const value = cursor.next.kind === 'number' ? Number(cursor.next.text) : Number.NaN;
  if (!Number.isInteger(value) || value < least || value > most) {
    throw cursor.expected(`a whole number from ${least} to ${most}`);
  }
  cursor.take();
  return value;
}

export function printDataType({ name, precision, scale }: DataType): string {
  if (name === 'INTERVAL_MONTHS') return 'INTERVAL YEAR TO MONTH';
  if (name === 'INTERVAL_SECONDS') return 'INTERVAL DAY TO SECOND';
  if (precision === undefined) return name === 'VARCHAR' ? 'STRING' : name === 'VARBINARY' ? 'BYTES' : name;
  return `${name}(${precision}${scale === undefined ? '' : `, ${scale}`})`;
}
