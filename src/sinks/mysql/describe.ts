import type { Row, Session } from '../../database/database.js';
import { quote } from '../../database/mysql.js';
import { label } from '../../schema/names.js';
import { capacityOf } from '../../schema/ranges.js';
import { shownForeignKeys } from '../../sql/ddl/constraints.js';
import { parseDataType } from '../../sql/ddl/data-type.js';
import { parseDdl } from '../../sql/ddl/statement.js';
import { Halt } from '../mirror/faults.js';
import { qualified, type Target, type TargetColumn, type TargetName } from '../mirror/target/dialect.js';
import { FAMILIES } from '../mirror/target/values.js';

/** Any other collation finds `a` equal to `A` or to `a `. */
const EXACT_COLLATION = /_(?:nopad|0900)_bin$/;

export async function describe(session: Session, name: TargetName): Promise<Target | undefined> {
  // The plain comparison lets the server look at one table; the second keeps `Orders` apart from `orders`.
  const is = (column: string, value: string): string =>
    `${column} = ${quote.text(value)}${session.foldsNames ? '' : ` AND CAST(${column} AS BINARY) = CAST(${quote.text(value)} AS BINARY)`}`;
  const of = (schema: string, table: string): string => `${is(schema, name.schema)} AND ${is(table, name.name)}`;
  const here = of('TABLE_SCHEMA', 'TABLE_NAME');

  const { rows } = await session.query(
    `SELECT COLUMN_NAME AS name, COLUMN_TYPE AS type, IS_NULLABLE AS nullable, COLUMN_DEFAULT AS value, EXTRA AS extra,
    COLLATION_NAME AS collation FROM information_schema.COLUMNS WHERE ${here} ORDER BY ORDINAL_POSITION`,
  );
  if (rows.length === 0) return undefined;
  const [rules] = (
    await session.query(
      `SELECT (SELECT e.TRANSACTIONS FROM information_schema.TABLES t JOIN information_schema.ENGINES e USING (ENGINE) WHERE ${here}) AS safe,
      (SELECT GROUP_CONCAT(TRIGGER_NAME SEPARATOR '/') FROM information_schema.TRIGGERS
        WHERE ${of('EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}) AS triggers,
      EXISTS (SELECT 1 FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE ${is('CONSTRAINT_SCHEMA', name.schema)}
        AND ${quote.text(name.name)} IN (TABLE_NAME, REFERENCED_TABLE_NAME)) AS linked`,
    )
  ).rows;
  if (rules?.safe !== 'YES') {
    throw new Halt(
      `The target ${label(name)} is a view, or its engine has no transactions.`,
      'Make it an InnoDB table.',
    );
  }

  const indexes = await session.query(
    `SELECT INDEX_NAME AS name, COLUMN_NAME AS part FROM information_schema.STATISTICS WHERE ${here} AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX`,
  );
  const uniqueKeys = [...new Set(indexes.rows.map((row) => row.name))].map((index) =>
    indexes.rows.filter((row) => row.name === index).map(({ part }) => part ?? ''),
  );
  const primary = indexes.rows.flatMap((row) => (row.name === 'PRIMARY' ? [row.part ?? ''] : []));
  const primaryKey = primary.length > 0 ? { name: 'PRIMARY', columns: primary } : undefined;
  const isLinked = rules.linked === '1';
  const foreignKeys = isLinked
    ? shownForeignKeys(await definitionOf(session, name), { database: name.schema, name: name.name })
    : [];
  return {
    schema: name.schema,
    name: name.name,
    columns: rows.map(columnOf),
    uniqueKeys,
    primaryKey,
    isOrderSensitive: isLinked || rules.triggers !== null,
    triggers: rules.triggers?.split('/') ?? [],
    foreignKeys: foreignKeys.map((key) => ({ ...key, parent: { schema: key.parent.database, name: key.parent.name } })),
    referrers: isLinked ? await referrersOf(session, name) : [],
    looseColumns: rows.flatMap((row) =>
      row.collation && !EXACT_COLLATION.test(row.collation) ? [row.name ?? ''] : [],
    ),
  };
}

export function tables(session: Session): Promise<TargetName[]> {
  return namesFrom(
    session,
    "SELECT TABLE_SCHEMA AS db, TABLE_NAME AS name FROM information_schema.TABLES WHERE ENGINE = 'InnoDB'",
  );
}

function referrersOf(session: Session, { schema, name }: TargetName): Promise<TargetName[]> {
  return namesFrom(
    session,
    `SELECT DISTINCT CONSTRAINT_SCHEMA AS db, TABLE_NAME AS name FROM information_schema.REFERENTIAL_CONSTRAINTS
    WHERE CONSTRAINT_SCHEMA = ${quote.text(schema)} AND REFERENCED_TABLE_NAME = ${quote.text(name)}`,
  );
}

async function namesFrom(session: Session, sql: string): Promise<TargetName[]> {
  return (await session.query(sql)).rows.map((row) => ({ schema: row.db ?? '', name: row.name ?? '' }));
}

export async function triggers(session: Session): Promise<Pick<Target, 'schema' | 'name' | 'triggers'>[]> {
  const { rows } = await session.query(`SELECT EVENT_OBJECT_SCHEMA AS db, EVENT_OBJECT_TABLE AS name,
    GROUP_CONCAT(TRIGGER_NAME SEPARATOR '/') AS triggers FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA <> 'sys' GROUP BY 1, 2`);
  return rows.map((row) => ({ schema: row.db ?? '', name: row.name ?? '', triggers: row.triggers?.split('/') ?? [] }));
}

/** SHOW GRANTS includes the rights of active roles. */
export async function hasRight(session: Session, right: 'TRIGGER' | 'REFERENCES'): Promise<boolean> {
  const { rows } = await session.query('SHOW GRANTS');
  const grant = new RegExp(`^GRANT [^\`]*\\b(?:${right}|ALL PRIVILEGES)\\b`);
  return rows.some((row) => grant.test(Object.values(row)[0] ?? ''));
}

/** Returns each column's default as SQL, for a column that must be declared anew. */
export async function defaultsOf(session: Session, name: TargetName): Promise<Map<string, string>> {
  const ddl = parseDdl(await definitionOf(session, name), name.schema);
  const columns =
    ddl.kind === 'create' ? ddl.alterations.flatMap((item) => (item.kind === 'add' ? [item.column] : [])) : [];
  return new Map(
    columns.flatMap(({ name: column, default: value }) => {
      if (!value || !('text' in value)) return [];
      return [
        [
          column,
          value.kind === 'text' ? quote.text(value.text) : value.kind === 'hex' ? `x'${value.text}'` : value.text,
        ],
      ];
    }),
  );
}

export async function definitionOf(session: Session, name: TargetName): Promise<string> {
  return (await session.query(`SHOW CREATE TABLE ${qualified(quote, name)}`)).rows[0]?.['Create Table'] ?? '';
}

function columnOf({ name, type, nullable, value, extra, collation }: Row): TargetColumn {
  const dataType = parseDataType(type ?? '');
  const kind = dataType?.type ?? 'unknown';
  const family = kind === 'bit' || kind === 'geometry' ? kind : kind === 'unknown' ? 'other' : FAMILIES[kind];
  return {
    ...(dataType && capacityOf(dataType)),
    name: name ?? '',
    type: type ?? '',
    // A MODIFY must name the collation again, or the column loses it.
    baseType: collation ?? '',
    family,
    isFixed: dataType?.name === 'char' || dataType?.name === 'binary',
    isUnsigned: dataType?.isUnsigned,
    isNullable: nullable === 'YES',
    hasDefault: value !== null && value !== 'NULL',
    isGenerated: /(?:VIRTUAL|STORED) GENERATED/i.test(extra ?? ''),
  };
}
