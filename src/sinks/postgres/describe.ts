import type { Row, Session } from '../../database/database.js';
import type { Family, Target, TargetColumn, TargetName } from '../mirror/target/dialect.js';

const RELATION = `(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p'))`;

// A domain rounds and cuts as the type under it does.
const COLUMNS = `WITH RECURSIVE resolved AS (
    SELECT attnum, atttypid AS type, atttypmod AS modifier FROM pg_attribute
    WHERE attrelid = ${RELATION} AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT r.attnum, t.typbasetype, t.typtypmod FROM resolved r JOIN pg_type t ON t.oid = r.type WHERE t.typtype = 'd')
  SELECT a.attname AS name, format_type(r.type, r.modifier) AS type, format('%I.%I', n.nspname, t.typname) AS base,
    t.typname AS kind, a.attnotnull AS required, a.atthasdef AS has_default, a.attgenerated <> '' AS generated,
    t.typname = 'citext' OR EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) AS loose
  FROM resolved r JOIN pg_type t ON t.oid = r.type AND t.typtype <> 'd' JOIN pg_namespace n ON n.oid = t.typnamespace
  JOIN pg_attribute a ON a.attrelid = ${RELATION} AND a.attnum = r.attnum ORDER BY a.attnum`;

const FIRES = "NOT tgisinternal AND tgenabled IN ('O', 'A')";
const actionOf = (column: string): string =>
  `CASE ${column} WHEN 'c' THEN 'cascade' WHEN 'n' THEN 'set null' ELSE 'none' END`;

const namesOf = (table: string, numbers: string): string =>
  `(SELECT json_agg(attname ORDER BY array_position(${numbers}, attnum)) FROM pg_attribute WHERE attrelid = ${table} AND attnum = ANY (${numbers}))`;

// This lists only the indexes that ON CONFLICT can use. A foreign key, in either direction, shows as a trigger.
const RULES = `SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ${RELATION}) AS entangled, (
    SELECT json_agg((SELECT json_agg(attname) FROM pg_attribute
      WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])))
    FROM pg_index WHERE indrelid = ${RELATION} AND indisunique AND indisvalid AND indimmediate
      AND indpred IS NULL AND indexprs IS NULL) AS keys, (
    SELECT json_build_object('name', conname, 'columns', (SELECT json_agg(attname) FROM pg_attribute
      WHERE attrelid = conrelid AND attnum = ANY (conkey)))
    FROM pg_constraint WHERE conrelid = ${RELATION} AND contype = 'p') AS main, (
    SELECT json_agg(tgname) FROM pg_trigger WHERE tgrelid = ${RELATION} AND ${FIRES}) AS triggers, (
    SELECT json_agg(json_build_object('parent', json_build_object('schema', n.nspname, 'name', p.relname),
      'onDelete', ${actionOf('confdeltype')}, 'onUpdate', ${actionOf('confupdtype')},
      'columns', ${namesOf('conrelid', 'conkey')}, 'parentColumns', ${namesOf('confrelid', 'confkey')}))
    FROM pg_constraint JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace n ON n.oid = p.relnamespace
    WHERE conrelid = ${RELATION} AND contype = 'f') AS links, (
    SELECT json_agg(json_build_object('schema', n.nspname, 'name', c.relname))
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE confrelid = ${RELATION}) AS referrers`;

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

export async function describe(session: Session, { schema, name }: TargetName): Promise<Target | undefined> {
  const { rows } = await session.query(COLUMNS, [schema, name]);
  if (rows.length === 0) return undefined;
  const [rules] = (await session.query(RULES, [schema, name])).rows;
  return {
    schema,
    name,
    columns: rows.map(columnOf),
    uniqueKeys: JSON.parse(rules?.keys ?? '[]'),
    primaryKey: rules?.main ? JSON.parse(rules.main) : undefined,
    isOrderSensitive: rules?.entangled === 't',
    triggers: JSON.parse(rules?.triggers ?? '[]'),
    foreignKeys: JSON.parse(rules?.links ?? '[]'),
    referrers: JSON.parse(rules?.referrers ?? '[]'),
    looseColumns: rows.flatMap((row) => (row.loose === 't' ? [row.name ?? ''] : [])),
  };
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

function columnOf(row: Row): TargetColumn {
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
  return {
    ...kind,
    ...limits,
    name: row.name ?? '',
    type,
    baseType: row.base ?? '',
    family,
    isNullable: row.required !== 't',
    hasDefault: row.has_default === 't',
    isGenerated: row.generated === 't',
  };
}
