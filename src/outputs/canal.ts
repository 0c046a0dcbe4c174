import type { Cell, Column, ColumnType, RowChange } from '../core/change.js';
import { javaNumber } from '../core/floats.js';
import { Form } from '../kernel/layout.js';
import { endRelayMember, foreignSpelling, SIDES_OF } from './foreign.js';
import { perTable, quote, type Value } from './json-parts.js';
import { type JsonWriter, literal } from './json-writer.js';
import { writeLabels } from './labels.js';
import { Members } from './members.js';
import { filledCell } from './rows.js';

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
const WIDER = new Map<number, readonly [number, number]>([
  [-6, [2 ** 7, 5]],
  [5, [2 ** 15, 4]],
  [4, [2 ** 31, -5]],
  [-5, [2 ** 63, 3]],
]);

/** These names are used when the vendor sends no declaration. */
const TYPE_NAMES: Partial<Record<ColumnType, string>> = {
  integer: 'int',
  text: 'varchar',
  unknown: 'varchar',
  binary: 'blob',
};

const CANAL = foreignSpelling(formOf, valueText);
const ID = literal('{"id":');
const SENT_AT = literal(',"ts":');
const OLD = literal('],"old":[');
const RELAY = { afterOld: literal('],"relay":'), withoutOld: literal('],"old":null,"relay":') };

const textsOf = perTable(({ database, schema, name, columns, key }) => {
  const declarations = columns.map(({ type, declared }) => declared ?? TYPE_NAMES[type] ?? type);
  const sqlTypes = columns.map(({ type }, at) => sqlTypeOf(type, (declarations[at] as string).toLowerCase()));
  const byColumn = (values: readonly unknown[]): string =>
    `{${columns.map((column, at) => `${quote(column.name)}:${quote(values[at])}`).join(',')}}`;
  const names = `"database":${quote(database)},"table":${quote(name)},"pkNames":${quote(key?.map((at) => columns[at]?.name) ?? null)}`;
  const head = (type: string) => literal(`,${names},"isDdl":false,"type":"${type}","es":`);
  const mysqlType = byColumn(declarations);
  const typesText = (types: readonly number[]): string =>
    `,"sql":"","gtid":"","sqlType":${byColumn(types)},"mysqlType":${mysqlType},"data":[`;
  return {
    heads: { insert: head('INSERT'), update: head('UPDATE'), delete: head('DELETE') },
    sqlTypes,
    /** A large value in one of these columns gets a wider type. */
    integers: [...columns.keys()].filter(
      (at) => WIDER.has(sqlTypes[at] as number) && (columns[at]?.type === 'integer' || columns[at]?.type === 'bigint'),
    ),
    typesText,
    usualTypes: literal(typesText(sqlTypes)),
    members: new Members(CANAL, columns),
    labelsEnd: literal(schema === undefined ? '"' : `","schema":${quote(schema)}`),
  };
});

export function writeCanal(out: JsonWriter, change: RowChange, epoch: number): void {
  const { op, origin } = change;
  const { heads, sqlTypes, integers, typesText, usualTypes, members, labelsEnd } = textsOf(change.table);
  out.literal(ID);
  out.digits(origin.offset);
  out.literal(heads[op]);
  out.digits(origin.time * 1000);
  out.literal(SENT_AT);
  out.digits(origin.time * 1000);

  let types: number[] | undefined;
  for (const column of integers) {
    const type = widened(sqlTypes[column] as number, filledCell(change, 'after', column));
    if (type !== sqlTypes[column]) types = (types ?? sqlTypes).with(column, type);
  }
  if (types) out.text(typesText(types));
  else out.literal(usualTypes);

  let isUsual = members.writeImage(out, change, op === 'delete' ? 'before' : 'after');
  if (op === 'update') {
    out.literal(OLD);
    isUsual = members.writeChanged(out, change) && isUsual;
  }
  out.literal(op === 'update' ? RELAY.afterOld : RELAY.withoutOld);
  writeLabels(out, change, epoch, '');
  out.literal(labelsEnd);
  endRelayMember(out, change, isUsual ? undefined : SIDES_OF[op]);
}

function sqlTypeOf(type: ColumnType, declaration: string): number {
  if (type === 'binary' || type === 'geometry') return BLOB;
  // Canal has the number of an ENUM or SET, but we have its text. A reader must not bind that text as a number.
  if (/^(?:enum|set)/.test(declaration)) return VARCHAR;
  return SQL_TYPES.find(([pattern]) => pattern.test(declaration))?.[1] ?? VARCHAR;
}

function widened(sqlType: number, cell: Cell): number {
  const [limit, wider] = WIDER.get(sqlType) as readonly [number, number];
  // A double is quicker to compare, and is exact unless it is at the limit.
  return cell && Number(cell) >= limit && BigInt(cell) >= limit ? wider : sqlType;
}

function formOf({ type }: Column): Form {
  if (type === 'float' || type === 'double' || type === 'binary' || type === 'geometry') return Form.HOST;
  if (type === 'datetime' || type === 'timestamp') return Form.LOCAL_DATE_TIME;
  return type === 'date' ? Form.DATE : Form.STRING;
}

function valueText(cell: Value, { type }: Column): string {
  if (typeof cell === 'boolean') return `"${cell}"`;
  if (typeof cell === 'number') return `"${type === 'float' || type === 'double' ? javaNumber(cell, type) : cell}"`;
  if (type === 'binary' || type === 'geometry') return quote(Buffer.from(cell, 'base64').toString('latin1'));
  return quote(type === 'datetime' || type === 'timestamp' ? cell.replace('T', ' ').replace('Z', '') : cell);
}
