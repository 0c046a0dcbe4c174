import type { Session } from '../../database/database.js';
import { quote } from '../../database/mysql.js';
import { identityOf, SERVER_VARIABLES } from '../../database/mysql-identity.js';
import { capacityOf } from '../../schema/ranges.js';
import {
  type Alterations,
  type Dialect,
  type Family,
  type NewColumn,
  qualified,
  type SourceType,
  type TargetColumn,
  type TargetName,
  withHash,
} from '../mirror/target/dialect.js';
import { isBytes, UnfitValue } from '../mirror/target/values.js';
import { defaultsOf, describe, describeAll, hasRight, tables, triggers } from './describe.js';
import { addForeignKey, dropForeignKey, foreignKeys } from './foreign-keys.js';
import { defaultLiteral, literal } from './literals.js';
import { fitsRowLimit } from './row-size.js';
import { deleteRows, insert, isIdentical, isSameValue, update } from './statements.js';

const SYSTEM_SCHEMAS = /^(?:mysql|sys|information_schema|performance_schema)$/i;
const servers = new WeakMap<Session, ReturnType<typeof identityOf>>();
const table = (name: TargetName): string => qualified(quote, name);

function typeFor({ type, dataType, scale }: SourceType, { keyBytes = 0, hasDefault = false } = {}): [string, Family] {
  // A literal default needs a column with a length, on every server but the newest.
  const isShort = hasDefault && dataType && (capacityOf(dataType).size ?? Infinity) <= 1024;
  const length = Math.max((dataType && capacityOf(dataType).size) ?? 0, 255);
  switch (type) {
    case 'boolean':
    case 'integer':
    case 'year':
      return ['BIGINT', 'integer'];
    case 'bigint':
      return dataType ? [`BIGINT${dataType.isUnsigned ? ' UNSIGNED' : ''}`, 'integer'] : ['DECIMAL(20,0)', 'decimal'];
    case 'bit':
      return ['BIGINT UNSIGNED', 'integer'];
    case 'decimal':
      return [`DECIMAL(65,${dataType?.scale ?? Math.min(scale ?? 0, 30)})`, 'decimal'];
    case 'float':
    case 'double':
    case 'date':
      return [type.toUpperCase(), type];
    case 'time':
    case 'datetime':
      return [`${type.toUpperCase()}(6)`, type];
    case 'timestamp':
      // NULL is spelt out, because some servers otherwise give the column a default and update it by themselves.
      return [keyBytes ? 'TIMESTAMP(6) NOT NULL DEFAULT 0' : 'TIMESTAMP(6) NULL', type];
    case 'binary':
    case 'geometry':
      return [keyBytes ? `VARBINARY(${keyBytes})` : isShort ? `VARBINARY(${length})` : 'LONGBLOB', 'binary'];
    default:
      return [keyBytes ? `VARCHAR(${keyBytes >> 2})` : isShort ? `VARCHAR(${length})` : 'LONGTEXT', 'text'];
  }
}

function columnText({ name, type, default: value }: NewColumn, more = ''): string {
  const bracketed = /^\w*(?:TEXT|BLOB|JSON)/i.test(type) ? `(${value})` : value;
  return `${quote.name(name)} ${type}${more}${value === undefined ? '' : ` DEFAULT ${bracketed}`}`;
}

/** Any other collation takes `a`, `A` or `a ` for one key. */
async function exactCollation(session: Session): Promise<string> {
  const { rows } = await session.query(`SELECT COLLATION_NAME AS name FROM information_schema.COLLATIONS
    WHERE COLLATION_NAME IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin') ORDER BY 1 DESC`);
  return rows[0]?.name ?? 'utf8mb4_bin';
}

export const mysqlDialect: Dialect = {
  quote,
  commitsDdl: true,
  indexBytes: 3072,
  describe,
  describeAll,
  tables,
  triggers,
  // MySQL lists a table's triggers only for a user with this right.
  hidesTriggers: async (session) => !(await hasRight(session, 'TRIGGER')),
  foreignKeys,
  dropForeignKey,
  addForeignKey,
  fitsRowLimit,
  isSameValue,
  defaultLiteral,
  literal,
  isIdentical,
  insert,
  update,
  delete: deleteRows,

  async identify(session) {
    const known = servers.get(session) ?? identityOf((await session.query(SERVER_VARIABLES)).rows);
    servers.set(session, known);
    return known;
  },

  fitName(name, kind) {
    // A table's name is also a file's, in which most characters take five bytes.
    const fits = (candidate: string): boolean =>
      candidate.length <= 64 &&
      (kind === 'column' || candidate.length + 4 * candidate.replace(/\w/g, '').length <= 240);
    const usable = name.replace(/[\0\u{10000}-\u{10ffff}]/gu, '').trimEnd();
    const isReserved = kind === 'schema' && SYSTEM_SCHEMAS.test(name);
    return usable === name && fits(name) && !isReserved ? name : withHash(name, usable, fits);
  },

  typeFor(wanted, use) {
    const [type, family] = typeFor(wanted, use);
    return { type, baseType: '', family };
  },

  exactType({ name, type, size, scale, isUnsigned, labels }) {
    if (type === 'integer' || type === 'bigint') return `${name.toUpperCase()}${isUnsigned ? ' UNSIGNED' : ''}`;
    if (type === 'decimal') return `DECIMAL(${size},${scale})`;
    if (type === 'time' || type === 'datetime') return `${name.toUpperCase()}(${size ?? 0})`;
    // Their labels would have to follow every change at the source, and text holds the same values.
    if (labels || !(type === 'text' || type === 'binary')) return undefined;
    // A long one of a narrower charset may not fit a row in utf8mb4, and neither does TEXT hold as many characters.
    // BINARY would pad a value that comes without the zeros at its end.
    if (size !== undefined)
      return size <= 512 ? `${type === 'binary' ? 'VARBINARY' : name.toUpperCase()}(${size})` : undefined;
    return type === 'binary' ? name.toUpperCase() : undefined;
  },

  asValue({ name, family }) {
    if (isBytes(family)) return `REPLACE(TO_BASE64(${quote.name(name)}), '\\n', '')`;
    // The server prints a FLOAT with six digits, and a double in full.
    return quote.name(name) + (family === 'bit' ? ' + 0' : family === 'float' ? ' + 0e0' : '');
  },

  decode: (value) => value,

  // The comparison is spelt out, since some servers use no index for a comparison of tuples.
  isAfter(columns, values) {
    const term = (i: number, operator: string): string =>
      `${quote.name(columns[i]?.name ?? '')} ${operator} ${literal(values[i] ?? null, columns[i] as TargetColumn)}`;
    const ways = columns.map((_, last) =>
      columns
        .slice(0, last + 1)
        .map((_column, i) => term(i, i === last ? '>' : '='))
        .join(' AND '),
    );
    return `(${ways.join(' OR ')})`;
  },

  async createSchema(session, schema) {
    // IF NOT EXISTS would still ask for the right to create one.
    const { rows } = await session.query('SELECT SCHEMA_NAME AS name FROM information_schema.SCHEMATA');
    if (!rows.some(({ name }) => name === schema))
      await session.define(`CREATE DATABASE IF NOT EXISTS ${quote.name(schema)}`);
  },

  async createTable(session, name, columns, key) {
    const primary = key.length > 0 ? [`PRIMARY KEY (${key.map(quote.name).join(', ')})`] : [];
    const parts = [...columns.map((column) => columnText(column)), ...primary];
    const options = `ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = ${await exactCollation(session)}`;
    await session.define(`CREATE TABLE ${table(name)} (${parts.join(', ')}) ${options}`);
  },

  async createIndex(session, name, columns) {
    const parts = columns.map(
      ({ name: column, family, size = 0 }) =>
        quote.name(column) + (/text|binary/.test(family) && size > 64 ? '(64)' : ''),
    );
    await session.define(`ALTER TABLE ${table(name)} ADD INDEX (${parts.join(', ')})`);
  },

  async dropIndex(session, name, index) {
    const { count } = await session.query(`SHOW INDEX FROM ${table(name)} WHERE Key_name = ${quote.text(index)}`);
    if (count > 0) await session.define(`ALTER TABLE ${table(name)} DROP INDEX ${quote.name(index)}`);
  },

  async alterTable(session, name, { drop, rename, retype, add, setDefault, dropKey, addKey = [] }) {
    // MySQL refuses ALTER COLUMN … SET DEFAULT on a TEXT or BLOB, so the column is declared anew.
    const changed: Alterations['retype'] = [
      ...retype,
      ...setDefault.map(({ old, default: value }) => ({ old, name: old.name, type: old.type, default: value })),
    ];
    const defaults = changed.some(({ old, isDefaultKept }) => isDefaultKept && old.hasDefault)
      ? await defaultsOf(session, name)
      : undefined;
    const clauses = [
      ...(dropKey ? ['DROP PRIMARY KEY'] : []),
      ...drop.map((column) => `DROP COLUMN ${quote.name(column)}`),
      ...rename
        .filter(([from]) => !retype.some(({ old }) => old.name === from))
        .map(([from, column]) => `RENAME COLUMN ${quote.name(from)} TO ${quote.name(column)}`),
      ...changed.map((column) => {
        const { name: from, baseType: collation, isNullable } = column.old;
        const isNull = column.allowsNull || (isNullable && !addKey.includes(column.name));
        const kept =
          (collation && /^\w*(?:CHAR|TEXT|ENUM|SET)/i.test(column.type) ? ` COLLATE ${collation}` : '') +
          (isNull ? ' NULL' : ' NOT NULL');
        const value = column.isDefaultKept ? defaults?.get(from) : column.default;
        return `CHANGE COLUMN ${quote.name(from)} ${columnText({ ...column, type: column.type.replace(/ (?:NOT )?NULL\b.*/, ''), default: value }, kept)}`;
      }),
      ...add.map((column) => `ADD COLUMN ${columnText(column)}`),
      ...(addKey.length > 0 ? [`ADD PRIMARY KEY (${addKey.map(quote.name).join(', ')})`] : []),
    ];
    if (clauses.length > 0) await session.define(`ALTER TABLE ${table(name)} ${clauses.join(', ')}`);
  },

  async renameTables(session, pairs) {
    await session.define(`RENAME TABLE ${pairs.map(([from, to]) => `${table(from)} TO ${table(to)}`).join(', ')}`);
  },

  encode(text, _source, { family, type }) {
    // The server reads a literal as a double, so this is how it must be written to equal the stored float.
    if (family === 'float') return Math.fround(Number(text)).toExponential();
    if (family === 'double') return Number(text).toExponential();
    if (text.length < 4 && text !== '0' && type.startsWith('year'))
      throw new UnfitValue('would be read as a year of another century');
    return text;
  },

  takesVerbatim: (_source, { family }) => family !== 'float' && family !== 'double',

  isOutside({ name }, charset) {
    const bytes = (text: string): string => `CAST(CONVERT(${text} USING utf8mb4) AS BINARY)`;
    return `${bytes(`CONVERT(${quote.name(name)} USING ${quote.name(charset)})`)} <> ${bytes(quote.name(name))}`;
  },

  microseconds: (expression) => `MICROSECOND(${expression})`,
  matches: (expression, pattern) => `${expression} REGEXP ${quote.text(pattern)}`,
  isImpossibleDate: (day) =>
    `(${day} + 0 <> 0 AND (MONTH(${day}) = 0 OR DAYOFMONTH(${day}) NOT BETWEEN 1 AND DAYOFMONTH(LAST_DAY(CONCAT(LEFT(${day}, 8), '01')))))`,
  whereSome: (_, condition, limit) => `WHERE ${condition} LIMIT ${limit}`,
};
