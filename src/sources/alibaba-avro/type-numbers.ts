// Maps a field's `dataTypeNumber` to a type. The meaning depends on the source.
import type { ColumnType } from '../../core/change.js';

/** `timetz` and `interval` are built from date and time parts, and are delivered as text. */
export type Reading = ColumnType | 'timetz' | 'interval';
export type TypeNumbers = ReadonlyMap<number, Reading>;

export function columnTypeOf(reading: Reading): ColumnType {
  return reading === 'timetz' || reading === 'interval' ? 'text' : reading;
}

function byNumber(numbers: Partial<Record<Reading, number[]>>): TypeNumbers {
  return new Map(Object.entries(numbers).flatMap(([type, list]) => list.map((number) => [number, type as Reading])));
}

/** These are binlog type codes. Strings and blobs are left out, because one code is used for both text and bytes. */
export const MYSQL_TYPES = byNumber({
  integer: [1, 2, 3, 9],
  bigint: [8],
  bit: [16],
  year: [13],
  decimal: [0, 246],
  float: [4],
  double: [5],
  text: [247, 248],
  json: [245],
  geometry: [255],
  date: [10, 14],
  time: [11, 19],
  datetime: [12, 18],
  timestamp: [7, 17],
});

/** These are type OIDs. A value that comes in PostgreSQL's own text form, such as interval, bit or point, is text. */
export const POSTGRESQL_TYPES = byNumber({
  boolean: [16],
  integer: [21, 23],
  bigint: [20],
  decimal: [1700],
  float: [700],
  double: [701],
  text: [
    18, 25, 142, 600, 601, 602, 603, 604, 628, 650, 718, 790, 829, 869, 1042, 1043, 1186, 1560, 2950, 2970, 3220, 3614,
    3615,
  ],
  json: [114, 3802],
  binary: [17],
  date: [1082],
  time: [1083],
  timetz: [1266],
  datetime: [1114],
  timestamp: [1184],
});

/** Type 12 is DATE, which in Oracle has a time of day. */
export const ORACLE_TYPES = byNumber({
  decimal: [2],
  float: [100],
  double: [101],
  text: [1, 8, 58, 69, 96, 112, 114, 208],
  binary: [23, 24, 113],
  datetime: [12, 180],
  timestamp: [181, 231],
  interval: [182, 183],
});
