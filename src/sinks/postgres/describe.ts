import { type Row, rowsBy, type Session } from '../../database/database.js';
import type { Family, Target, TargetColumn, TargetName } from '../mirror/target/dialect.js';

const FIRES = "NOT tgisinternal AND tgenabled IN ('O', 'A')";

// Only the indexes that ON CONFLICT can use are listed. A foreign key, in either direction, shows as a trigger,
// though on older servers not in a partitioned table itself.
const RELATIONS = `SELECT w.place, c.oid, c.relhastriggers OR c.relkind = 'p' AS linked, (
    SELECT json_agg(json_build_array(attnum, attname, concat_ws(' ', atttypid, atttypmod, attcollation), attnotnull,
      atthasdef, attgenerated <> ''))
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns, (
    SELECT json_agg((indkey::int2[])[0:indnkeyatts - 1]) FROM pg_index
    WHERE indrelid = c.oid AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL) AS keys, (
    SELECT json_build_array(conname, conkey) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') AS main,
    CASE WHEN c.relhastriggers THEN (
      SELECT json_agg(json_build_array(tgname, ${FIRES})) FROM pg_trigger WHERE tgrelid = c.oid) END AS triggers
  FROM unnest($1::name[], $2::name[]) WITH ORDINALITY AS w(schema, name, place), LATERAL (
    SELECT oid, relkind, relhastriggers FROM pg_class WHERE relname = w.name AND relkind IN ('r', 'p')
      AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = w.schema) LIMIT 1) c`;

// A domain rounds and cuts as the type under it does.
const TYPES = `WITH RECURSIVE resolved AS (
    SELECT id, split_part(id, ' ', 1)::oid AS type, split_part(id, ' ', 2)::int AS modifier FROM unnest($1::text[]) AS id
    UNION ALL
    SELECT r.id, t.typbasetype, t.typtypmod FROM resolved r JOIN pg_type t ON t.oid = r.type WHERE t.typtype = 'd')
  SELECT r.id, format_type(r.type, r.modifier) AS type, format('%I.%I', n.nspname, t.typname) AS base, t.typname AS kind,
    t.typname = 'citext' OR EXISTS (
      SELECT FROM pg_collation WHERE oid = split_part(r.id, ' ', 3)::oid AND NOT collisdeterministic) AS loose
  FROM resolved r JOIN pg_type t ON t.oid = r.type AND t.typtype <> 'd' JOIN pg_namespace n ON n.oid = t.typnamespace`;

const actionOf = (column: string): string =>
  `CASE ${column} WHEN 'c' THEN 'cascade' WHEN 'n' THEN 'set null' ELSE 'none' END`;

const namesOf = (table: string, numbers: string): string =>
  `(SELECT json_agg(attname ORDER BY array_position(${numbers}, attnum)) FROM pg_attribute WHERE attrelid = ${table} AND attnum = ANY (${numbers}))`;

const nameOf = (table: string): string =>
  `(SELECT json_build_object('schema', nspname, 'name', relname) FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ${table})`;

const LINKS = `SELECT conrelid AS child, confrelid AS parent, ${nameOf('conrelid')} AS referrer,
    json_build_object('parent', ${nameOf('confrelid')},
      'onDelete', ${actionOf('confdeltype')}, 'onUpdate', ${actionOf('confupdtype')},
      'columns', ${namesOf('conrelid', 'conkey')}, 'parentColumns', ${namesOf('confrelid', 'confkey')}) AS key
  FROM pg_constraint WHERE contype = 'f' AND (conrelid = ANY ($1::oid[]) OR confrelid = ANY ($1::oid[]))`;

type Attribute = [
  number: number,
  name: string,
  typeId: string,
  isRequired: boolean,
  hasDefault: boolean,
  isGenerated: boolean,
];
type ColumnKind = Omit<TargetColumn, 'name' | 'isNullable' | 'hasDefault' | 'isGenerated'>;

const KINDS: Readonly<Record<string, { family: Family; size?: number; scale?: number; isFixed?: boolean }>> = {
  int2: { family: 'integer', size: 4 },
  int4: { family: 'integer', size: 9 },
  int8: { family: 'integer', size: 18 },
  numeric: { family: 'decimal' },
  money: { family: 'decimal', scale: 2 },
  float4: { family: 'float' },
  float8: { family: 'double' },
  bool: { family: 'boolean' },
  bit: { family: 'bit', isFixed: true },
  varbit: { family: 'bit' },
  text: { family: 'text' },
  varchar: { family: 'text' },
  bpchar: { family: 'text', isFixed: true },
  char: { family: 'text', size: 1 },
  name: { family: 'text', size: 15 },
  citext: { family: 'text' },
  json: { family: 'json' },
  jsonb: { family: 'json' },
  bytea: { family: 'binary' },
  date: { family: 'date' },
  time: { family: 'time' },
  timetz: { family: 'time' },
  interval: { family: 'time' },
  timestamp: { family: 'datetime' },
  timestamptz: { family: 'timestamp' },
};

export async function describe(session: Session, name: TargetName): Promise<Target | undefined> {
  return (await describeAll(session, [name]))[0];
}

/** It takes two round trips for any number of tables. */
export async function describeAll(session: Session, names: readonly TargetName[]): Promise<Target[]> {
  if (names.length === 0) return [];
  const { rows } = await session.query(RELATIONS, [names.map(({ schema }) => schema), names.map(({ name }) => name)]);
  const relations = rows.flatMap((row) => (row.columns ? [{ row, attributes: attributesOf(row.columns) }] : []));
  if (relations.length === 0) return [];
  const typeIds = new Set(relations.flatMap(({ attributes }) => attributes.map(([, , typeId]) => typeId)));
  const mayBeLinked = rows.flatMap(({ oid, linked }) => (linked === 't' ? [oid] : []));
  const [types, links] = await Promise.all([
    session.query(TYPES, [[...typeIds]]),
    mayBeLinked.length > 0 ? session.query(LINKS, [mayBeLinked]) : { rows: [] },
  ]);
  const kinds = new Map(types.rows.map((type) => [type.id, kindOf(type)]));
  const looseTypes = new Set(types.rows.flatMap(({ id, loose }) => (loose === 't' ? [id] : [])));
  const [byChild, byParent] = [rowsBy(links.rows, 'child'), rowsBy(links.rows, 'parent')];

  return relations.map(({ row, attributes }) => {
    const { schema, name } = names[Number(row.place) - 1] as TargetName;
    const namesAt = (numbers: readonly number[]): string[] =>
      attributes.filter(([number]) => numbers.includes(number)).map(([, column]) => column);
    const main: [name: string, numbers: number[]] | null = JSON.parse(row.main ?? 'null');
    const triggers: [name: string, fires: boolean][] = JSON.parse(row.triggers ?? '[]');
    return {
      schema,
      name,
      columns: attributes.map((attribute) => columnOf(attribute, kinds.get(attribute[2]) as ColumnKind)),
      uniqueKeys: JSON.parse(row.keys ?? '[]').map(namesAt),
      primaryKey: main ? { name: main[0], columns: namesAt(main[1]) } : undefined,
      isOrderSensitive: triggers.length > 0,
      triggers: triggers.filter(([, fires]) => fires).map(([trigger]) => trigger),
      foreignKeys: byChild.get(row.oid ?? '')?.map(({ key }) => JSON.parse(key ?? '')) ?? [],
      referrers: byParent.get(row.oid ?? '')?.map(({ referrer }) => JSON.parse(referrer ?? '')) ?? [],
      looseColumns: attributes.filter(([, , typeId]) => looseTypes.has(typeId)).map(([, column]) => column),
    };
  });
}

function attributesOf(json: string): Attribute[] {
  return (JSON.parse(json) as Attribute[]).sort(([a], [b]) => a - b);
}

export async function tables(session: Session): Promise<TargetName[]> {
  const { rows } = await session.query(`SELECT n.nspname AS schema, c.relname AS name FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition`);
  return rows.map((row) => ({ schema: row.schema ?? '', name: row.name ?? '' }));
}

export async function triggers(session: Session): Promise<Pick<Target, 'schema' | 'name' | 'triggers'>[]> {
  const { rows } = await session.query(`SELECT n.nspname AS schema, c.relname AS name, json_agg(tgname) AS triggers
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE ${FIRES} GROUP BY 1, 2`);
  return rows.map((row) => ({
    schema: row.schema ?? '',
    name: row.name ?? '',
    triggers: JSON.parse(row.triggers ?? '[]'),
  }));
}

function columnOf([, name, , isRequired, hasDefault, isGenerated]: Attribute, kind: ColumnKind): TargetColumn {
  const { family, size, scale, isFixed, type, baseType } = kind;
  return { family, size, scale, isFixed, name, type, baseType, isNullable: !isRequired, hasDefault, isGenerated };
}

function kindOf(row: Row): ColumnKind {
  const type = row.type ?? '';
  const kind = Object.hasOwn(KINDS, row.kind ?? '') ? KINDS[row.kind ?? ''] : undefined;
  const [first, second] =
    /\((\d+)(?:,(-?\d+))?\)/
      .exec(type)
      ?.slice(1)
      .map((digits) => Number(digits ?? 0)) ?? [];
  const family = kind?.family ?? 'other';
  let limits = {};
  if (first !== undefined && family === 'decimal') limits = { size: first - (second ?? 0), scale: second };
  else if (first !== undefined) limits = family === 'text' || family === 'bit' ? { size: first } : { scale: first };
  return { ...kind, ...limits, type, baseType: row.base ?? '', family };
}
