import type { Cell, Column, ColumnType, RowChange } from '../core/change.js';
import { javaNumber } from '../core/floats.js';
import { type Label, objectText, perTable, quote, relayMember, type Value } from './json-parts.js';
import { imageOf } from './rows.js';

/** Gives the `java.sql.Types` number that Canal uses for each MySQL type. */
const SQL_TYPES: readonly (readonly [RegExp, number])[] = [
  [/^bit/, -7],
  [/^bool/, 16],
  [/^tinyint/, -6],
  [/^smallint/, 5],
  [/^(?:medium)?int/, 4],
  [/^bigint/, -5],
  [/^float/, 7],
  [/^double/, 8],
  [/^decimal/, 3],
  [/^char/, 1],
  [/^datetime|^timestamp/, 93],
  [/^date/, 91],
  [/^time/, 92],
  [/^\w*text/, 2005],
];
const [VARCHAR, BLOB] = [12, 2004];

/** For each integer type, gives the first unsigned value that it cannot hold, and the type that Canal then reports. */
const WIDER = new Map<number, readonly [bigint, number]>([
  [-6, [2n ** 7n, 5]],
  [5, [2n ** 15n, 4]],
  [4, [2n ** 31n, -5]],
  [-5, [2n ** 63n, 3]],
]);

/** These names are used when the vendor sends no declaration. */
const TYPE_NAMES: Partial<Record<ColumnType, string>> = {
  integer: 'int',
  text: 'varchar',
  unknown: 'varchar',
  binary: 'blob',
};

const shapeOf = perTable(({ database, name, columns, key }) => {
  const declarations = columns.map(({ type, declared }) => declared ?? TYPE_NAMES[type] ?? type);
  const labels = columns.map((column) => `${quote(column.name)}:`);
  return {
    labels,
    sqlTypes: columns.map(({ type }, at) => sqlTypeOf(type, (declarations[at] as string).toLowerCase())),
    head: `"database":${quote(database)},"table":${quote(name)},"pkNames":${quote(key?.map((at) => columns[at]?.name) ?? null)}`,
    mysqlType: `{${labels.map((label, at) => label + quote(declarations[at])).join(',')}}`,
  };
});

export function canalText(change: RowChange, label: Label): string {
  const { op, table, origin } = change;
  const { head, labels, sqlTypes, mysqlType } = shapeOf(table);
  const data = imageOf(change, 'after');
  const before = op === 'insert' ? null : imageOf(change, 'before');
  const changed = op === 'update' && before?.map((cell, at) => (Object.is(cell, data[at]) ? undefined : cell));
  const old = changed ? `[${objectText(table, changed, valueText)}]` : 'null';
  const sqlType = sqlTypes.map((type, at) => `${labels[at]}${widened(type, table.columns[at] as Column, data[at])}`);
  const time = origin.time * 1000;
  const relay = relayMember(change, label, before, op === 'delete' ? null : data, table.schema);
  return `{"id":${origin.offset},${head},"isDdl":false,"type":"${op.toUpperCase()}","es":${time},"ts":${time},"sql":"","gtid":"","sqlType":{${sqlType.join(',')}},"mysqlType":${mysqlType},"data":[${objectText(table, data, valueText)}],"old":${old},${relay}}`;
}

function sqlTypeOf(type: ColumnType, declaration: string): number {
  if (type === 'binary' || type === 'geometry') return BLOB;
  // Canal has the number of an ENUM or SET, but we have its text. A reader must not bind that text as a number.
  if (/^(?:enum|set)/.test(declaration)) return VARCHAR;
  return SQL_TYPES.find(([pattern]) => pattern.test(declaration))?.[1] ?? VARCHAR;
}

function widened(sqlType: number, { type }: Column, cell: Cell): number {
  const wider = WIDER.get(sqlType);
  if (!wider || cell === null || cell === undefined) return sqlType;
  return (type === 'integer' || type === 'bigint') && BigInt(cell) >= wider[0] ? wider[1] : sqlType;
}

function valueText(cell: Value, { type }: Column): string {
  if (typeof cell === 'boolean') return `"${cell}"`;
  if (typeof cell === 'number') return `"${type === 'float' || type === 'double' ? javaNumber(cell, type) : cell}"`;
  if (type === 'binary' || type === 'geometry') return quote(Buffer.from(cell, 'base64').toString('latin1'));
  return quote(type === 'datetime' || type === 'timestamp' ? cell.replace('T', ' ').replace('Z', '') : cell);
}
