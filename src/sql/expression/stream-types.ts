import type { Column, ColumnType } from '../../core/change.js';
import type { DataType } from './tree.js';

const TYPES: Readonly<Record<ColumnType, DataType>> = {
  boolean: { name: 'BOOLEAN' },
  integer: { name: 'INT', wide: true },
  bigint: { name: 'BIGINT', wide: true },
  bit: { name: 'BIGINT', wide: true },
  year: { name: 'INT' },
  decimal: { name: 'DECIMAL' },
  float: { name: 'FLOAT' },
  double: { name: 'DOUBLE' },
  text: { name: 'VARCHAR' },
  json: { name: 'VARCHAR' },
  binary: { name: 'VARBINARY' },
  geometry: { name: 'VARBINARY' },
  date: { name: 'DATE' },
  time: { name: 'TIME', precision: 6 },
  datetime: { name: 'TIMESTAMP', precision: 6 },
  timestamp: { name: 'TIMESTAMP_LTZ', precision: 6 },
  unknown: { name: 'UNKNOWN' },
};

/** Returns the type of a column that no column list declares. */
export function typeOfColumn({ type, declared }: Column): DataType {
  const general = TYPES[type];
  if (declared === undefined) return general;
  if (general.wide && type !== 'bit' && !/unsigned|zerofill|serial/i.test(declared)) return { name: general.name };
  const [, precision, scale = '0'] = /\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)/.exec(declared) ?? [];
  if (type === 'decimal' && Number(precision) <= 38) {
    return { name: 'DECIMAL', precision: Number(precision), scale: Number(scale) };
  }
  return general.precision === undefined ? general : { name: general.name, precision: Number(precision ?? 0) };
}
