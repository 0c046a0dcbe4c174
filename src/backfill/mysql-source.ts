import type { Cell, Column, ColumnType, Table, TableName } from '../core/change.js';
import { typeOfDeclaration } from '../core/declared-type.js';
import { RelayError } from '../core/errors.js';
import type { SourceTable, TableSource } from '../core/table-source.js';
import { type Database, DatabaseError, type Row, type Session } from '../database/database.js';
import { quote } from '../database/mysql.js';
import { identityOf, SERVER_VARIABLES } from '../database/mysql-identity.js';
import { shownForeignKeys } from '../sql/ddl/constraints.js';
import { STORING_ENGINES } from '../sql/ddl/options.js';
import { requireCurrent } from './replicas.js';

/** Converts a value's text into a cell, in the same way as the decoders do. */
type TextReader = (text: string, type: ColumnType) => Cell;

const KEYS_A_QUERY = 500;
const NUMBER = /^-?\d+(?:\.\d+)?$/;

/** Reads the source's tables with single statements. It takes no lock, opens no transaction and writes no binlog. */
export class MysqlSource implements TableSource {
  private checked: Session | undefined;

  constructor(
    private readonly database: Database,
    private readonly readText: TextReader,
  ) {}

  async check(signal: AbortSignal): Promise<void> {
    await this.query('SELECT 1', signal);
  }

  async identify(signal: AbortSignal): Promise<string> {
    return identityOf(await this.query(SERVER_VARIABLES, signal)).identity;
  }

  async now(signal: AbortSignal): Promise<number> {
    const [row] = await this.query('SELECT UNIX_TIMESTAMP(NOW(3)) AS now', signal);
    return Math.round(Number(row?.now) * 1000);
  }

  async foldsTableNames(signal: AbortSignal): Promise<boolean | undefined> {
    const [row] = await this.query('SELECT @@lower_case_table_names AS rule', signal);
    return [false, true][Number(row?.rule)];
  }

  async list(signal: AbortSignal): ReturnType<TableSource['list']> {
    const rows = await this.query(
      `SELECT TABLE_SCHEMA AS db, TABLE_NAME AS name, TABLE_ROWS AS estimate FROM information_schema.TABLES
      WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1, 2`,
      signal,
    );
    return rows.map(({ db, name, estimate }) => ({ database: db ?? '', name: name ?? '', estimate: Number(estimate) }));
  }

  async describe({ database, name }: TableName, signal: AbortSignal): Promise<SourceTable | undefined> {
    const from = async (view: string, columns: string, more = ''): Promise<Row[]> => {
      const where = `TABLE_SCHEMA = ${quote.text(database)} AND TABLE_NAME = ${quote.text(name)}`;
      const rows = await this.query(
        `SELECT TABLE_NAME AS own, ${columns} FROM information_schema.${view} WHERE ${where} ${more}`,
        signal,
      );
      // These views can ignore letter case where the server does not.
      return rows.filter(({ own }) => own === name);
    };
    const [facts] = await from(
      'TABLES',
      'TABLE_ROWS AS estimate, CREATE_TIME AS created, TABLE_TYPE AS kind, ENGINE AS engine',
    );
    if (!facts) return undefined;
    const columns = (
      await from('COLUMNS', 'COLUMN_NAME AS name, COLUMN_TYPE AS type', 'ORDER BY ORDINAL_POSITION')
    ).map(
      (row): Column => ({ name: row.name ?? '', type: typeOfDeclaration(row.type ?? ''), declared: row.type ?? '' }),
    );
    const parts = await from(
      'STATISTICS',
      'INDEX_NAME AS owner, COLUMN_NAME AS name, NULLABLE AS nullable',
      'AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX',
    );
    const indexes = [...new Set(parts.map(({ owner }) => owner))].sort().map((owner) => {
      const own = parts.filter((part) => part.owner === owner);
      const key = own.map((part) => columns.findIndex((column) => column.name === part.name));
      return { key, isPrimary: owner === 'PRIMARY', allowsNull: own.some(({ nullable }) => nullable === 'YES') };
    });
    // A part that is an expression has no column.
    const plain = indexes.filter(({ key }) => !key.includes(-1));
    const faultOf = (key: readonly number[]): string | undefined => faultOfKey(key.map((index) => columns[index]));
    const chosen =
      plain.find(({ isPrimary }) => isPrimary) ?? plain.find(({ key, allowsNull }) => !allowsNull && !faultOf(key));
    // information_schema hides foreign keys' rules from a user who may only SELECT.
    const [shown] = await this.query(`SHOW CREATE TABLE ${quote.name(database)}.${quote.name(name)}`, signal);
    const definition = shown?.['Create Table'] ?? '';
    return {
      database,
      name,
      columns: columns.map((column) => (column.type === 'unknown' ? { ...column, type: 'text' } : column)),
      key: chosen?.key ?? null,
      isKeyedByIndex: (chosen && !chosen.isPrimary) || undefined,
      uniqueKeys: plain.map(({ key }) => key.map((index) => columns[index]?.name ?? '')),
      definition,
      estimate: Number(facts.estimate),
      createdAt: facts.created ?? '',
      unusable: faultOf(chosen?.key ?? []),
      unlogged: whyUnlogged(facts),
      foreignKeys: shownForeignKeys(definition, { database, name }),
    };
  }

  chunk(table: Table, after: readonly Cell[] | undefined, limit: number, signal: AbortSignal): Promise<Cell[][]> {
    const key = keyColumns(table);
    // The comparison is written column by column, because some servers use no index to compare tuples.
    const later =
      after &&
      key.map(
        (_, last) =>
          `(${key
            .slice(0, last + 1)
            .map((column, i) => compare(column, i === last ? '>' : '=', after[i]))
            .join(' AND ')})`,
      );
    const order = key.map(({ name }) => `t.${quote.name(name)}`).join(', ');
    return this.select(
      table,
      `${later ? `WHERE ${later.join(' OR ')}` : ''} ${order && `ORDER BY ${order}`} LIMIT ${limit}`,
      signal,
    );
  }

  async rows(table: Table, keys: readonly (readonly Cell[])[], signal: AbortSignal): Promise<Cell[][]> {
    const key = keyColumns(table);
    const found: Cell[][] = [];
    for (let from = 0; from < keys.length; from += KEYS_A_QUERY) {
      const some = keys.slice(from, from + KEYS_A_QUERY);
      const [only] = key;
      const where =
        only && key.length === 1
          ? `t.${quote.name(only.name)} IN (${some.map(([cell]) => literal(cell, only.type)).join(', ')})`
          : some
              .map((cells) => `(${key.map((column, i) => compare(column, '=', cells[i])).join(' AND ')})`)
              .join(' OR ');
      found.push(...(await this.select(table, `WHERE ${where}`, signal)));
    }
    return found;
  }

  parseKey(table: Table, texts: readonly string[]): Cell[] {
    return keyColumns(table).map(({ type }, i) => (isBytes(type) ? texts[i] : this.readText(texts[i] ?? '', type)));
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async select({ database, name, columns }: Table, clauses: string, signal: AbortSignal): Promise<Cell[][]> {
    const list = columns.map((column, i) => `${expression(column)} AS c${i}`).join(', ');
    const rows = await this.query(
      `SELECT ${list} FROM ${quote.name(database)}.${quote.name(name)} AS t ${clauses}`,
      signal,
    );
    const readers = columns.map(({ type }, i) => {
      const alias = `c${i}`;
      return (row: Row): Cell => {
        const text = row[alias] ?? null;
        if (text === null) return null;
        return isBytes(type) ? Buffer.from(text, 'hex').toString('base64') : this.readText(text, type);
      };
    });
    return rows.map((row) => readers.map((read) => read(row)));
  }

  private async query(sql: string, signal: AbortSignal): Promise<readonly Row[]> {
    try {
      return await this.database.use(signal, async (session) => {
        if (this.checked !== session) await requireCurrent(session, this.database.address);
        this.checked = session;
        return (await session.query(sql)).rows;
      });
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      throw new RelayError(error.kind === 'transient' ? 'SOURCE_UNAVAILABLE' : 'SOURCE_REFUSED', {
        message: `Cannot read the source database at ${this.database.address}: ${error.message}.`,
        nextStep: 'Check backfill.url, and that its user may SELECT from the tables.',
      });
    }
  }
}

function whyUnlogged({ kind, engine }: Row): string | undefined {
  if (kind === 'SYSTEM VERSIONED') return 'it has system versioning, so the stream does not show its deletes';
  if (!engine || STORING_ENGINES.includes(engine.toLowerCase())) return undefined;
  return `its engine is ${engine}, which may hold other rows than the stream shows`;
}

function faultOfKey(key: readonly (Column | undefined)[]): string | undefined {
  if (key.length === 0) return 'it has no primary key, and no unique index on columns that are NOT NULL';
  const odd = key.find(
    (column) =>
      !column || /float|double|geometry|json/.test(column.type) || /^(?:enum|set)\b/i.test(column.declared ?? ''),
  );
  return odd && `its key column ${odd.name} is of a type that does not sort as it compares`;
}

function keyColumns({ columns, key }: Table): Column[] {
  return key?.map((index) => columns[index] as Column) ?? [];
}

function isBytes(type: ColumnType): boolean {
  return type === 'binary' || type === 'geometry';
}

function expression({ name, type }: Column): string {
  const column = `t.${quote.name(name)}`;
  if (isBytes(type)) return `HEX(${column})`;
  // The server prints a FLOAT with six digits, and a double in full.
  if (type === 'float' || type === 'double') return `${column} + 0e0`;
  // This drops the zeros of ZEROFILL, and gives BIT as a number.
  return type === 'bit' || type === 'decimal' || type === 'year' ? `${column} + 0` : column;
}

function compare({ name, type }: Column, operator: string, cell: Cell): string {
  return `t.${quote.name(name)} ${operator} ${literal(cell, type)}`;
}

function literal(cell: Cell, type: ColumnType): string {
  const text = String(cell);
  if (isBytes(type)) return `x'${Buffer.from(text, 'base64').toString('hex')}'`;
  // In quotes, a large number would be compared as a double.
  if (/integer|bigint|bit|year|decimal/.test(type) && NUMBER.test(text)) return text;
  return quote.text(type === 'datetime' || type === 'timestamp' ? text.replace('T', ' ').replace('Z', '') : text);
}
