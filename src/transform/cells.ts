// Converts between cells, which are as native output writes them, and the evaluator's values.

import type { Cell, Column, ColumnType } from '../core/change.js';
import { shortestFloat } from '../core/floats.js';
import type { DataType, TypeName } from '../sql/expression/tree.js';
import { isoParts, parseClock, parseMoment } from './calendar.js';
import { type Decimal, decimalText, parseDecimal } from './decimal.js';
import { Fault } from './fault.js';
import { floatingFit, kindOf } from './numbers.js';
import type { Value } from './values.js';

export type Present = NonNullable<Cell>;

const COLUMN_TYPES: Readonly<Record<TypeName, readonly [type: ColumnType, mysql?: string]>> = {
  BOOLEAN: ['boolean'],
  TINYINT: ['integer', 'tinyint'],
  SMALLINT: ['integer', 'smallint'],
  INT: ['integer', 'int'],
  BIGINT: ['bigint', 'bigint'],
  DECIMAL: ['decimal', 'decimal'],
  FLOAT: ['float', 'float'],
  DOUBLE: ['double', 'double'],
  CHAR: ['text', 'varchar'],
  VARCHAR: ['text', 'varchar'],
  BINARY: ['binary', 'varbinary'],
  VARBINARY: ['binary', 'varbinary'],
  DATE: ['date', 'date'],
  TIME: ['time', 'time'],
  TIMESTAMP: ['datetime', 'datetime'],
  TIMESTAMP_LTZ: ['timestamp', 'timestamp'],
  NULL: ['text'],
  UNKNOWN: ['unknown'],
  INTERVAL_MONTHS: ['unknown'],
  INTERVAL_SECONDS: ['unknown'],
};

/** MySQL allows no longer VARCHAR of utf8mb4. */
const MAX_DECLARED_LENGTH = 16_383;

export function columnOf(name: string, dataType: DataType): Column {
  const [type, mysql] = COLUMN_TYPES[dataType.name];
  const size = sizeOf(dataType);
  return mysql === undefined || size === undefined ? { name, type } : { name, type, declared: mysql + size };
}

/** Returns what follows the type's name in MySQL, or undefined if no declaration is sure to hold every value. */
function sizeOf(type: DataType): string | undefined {
  const { precision, scale = 0, wide } = type;
  switch (kindOf(type)) {
    case 'decimal':
      return precision === undefined || scale > 30 ? undefined : `(${precision},${scale})`;
    case 'text':
    case 'bytes':
      return precision === undefined || precision > MAX_DECLARED_LENGTH ? undefined : `(${precision})`;
    case 'temporal':
      // A value keeps the fraction that it came with, whatever its type says.
      return type.name === 'DATE' ? '' : '(6)';
    default:
      return wide ? undefined : '';
  }
}

export function cellReader(type: DataType): (cell: Present) => Value {
  switch (kindOf(type)) {
    case 'boolean':
      return (cell) => cell;
    case 'integer':
      return BigInt;
    case 'decimal':
      return (cell) => parseDecimal(String(cell));
    case 'floating':
      return floatingFit(type) as (cell: Present) => number;
    case 'bytes':
      return (cell) => Buffer.from(String(cell), 'base64');
    case 'text':
      return String;
    case 'temporal':
      return (cell) => {
        const time = type.name === 'TIME' ? parseClock(String(cell)) : parseMoment(String(cell).replace(/Z$/, ''));
        if (time !== undefined) return time;
        throw new Fault(type.name === 'TIME' ? 'a TIME is not a time of day' : 'a date is not on the calendar');
      };
  }
}

/** The writer takes a value that is not NULL. */
export function cellWriter(type: DataType): (value: Value) => Present {
  switch (kindOf(type)) {
    case 'integer':
      return type.name === 'BIGINT' ? String : Number;
    case 'decimal':
      return (value) => decimalText(value as Decimal);
    case 'floating':
      return (value) => {
        if (!Number.isFinite(value)) throw new Fault('a number is not finite');
        return type.name === 'FLOAT' ? shortestFloat(value as number) : (value as number);
      };
    case 'bytes':
      return (value) => (value as Buffer).toString('base64');
    case 'temporal':
      return (value) => {
        const [seconds, nine] = isoParts(value as bigint);
        if (type.name === 'DATE') return seconds.slice(0, 10);
        const text = Number(nine) === 0 ? seconds : `${seconds}.${nine.replace(/0{1,3}$/, '')}`;
        return type.name === 'TIME' ? text.slice(11) : type.name === 'TIMESTAMP' ? text : `${text}Z`;
      };
    default:
      return (value) => value as Present;
  }
}
