import mysql from 'mysql2/promise';
import type { SourceEvent } from '../../src/sandbox/events.js';
import { cellReader } from '../chaos/binlog/cells.js';
import { BinlogParser } from '../chaos/binlog/parser.js';
import { readCatalog, type Table } from './catalog.js';
import { backticked, type Connection, connectMysql, texts } from './connections.js';
import { type Engine, startEngine } from './engines.js';
import { type Contents, MYSQL_OWN, readRows } from './judge/read.js';

export const DATABASE = 'yard';

export interface Result {
  /** What the binlog gained. A statement that fails halfway may have logged something. */
  readonly events: SourceEvent[];
  /** Why the server refused the statement. */
  readonly refusal?: string;
}

const FLAGS = ['--log-bin=binlog', '--binlog-format=ROW', '--binlog-row-metadata=FULL', '--default-time-zone=+08:00'];
const ROW_STATEMENT = /^(?:insert|update|delete|replace)\b/i;
const CONTROL_STATEMENT = /^(?:begin|start transaction|commit|rollback|savepoint|lock|unlock|use)\b/i;
/** It changes nothing, and yet the server logs it, with the session's settings and a position of its own. */
const PLACEHOLDER = 'DROP TABLE IF EXISTS no_such_table';

/** A real server, and its binlog as the events that the sandbox's encoders take. */
export class Source {
  private session?: mysql.Connection;
  private catalog?: Table[];
  private transaction = 0;

  private constructor(
    readonly engine: Engine,
    readonly foldsTableNames: boolean,
    private readonly server,
    private readonly reader: Connection,
    private readonly binlog: { parser: BinlogParser; file: string; serverVersion: string },
  ) {}

  static async start(engine: Engine, foldsTableNames = false): Promise<Source> {
    const server = await startEngine(engine, [...FLAGS, ...(foldsTableNames ? ['--lower-case-table-names=1'] : [])]);
    try {
      const reader = await connectMysql(server.url());
      const results = await reader.query('SELECT @@datadir, VERSION()', 'SHOW BINARY LOGS', 'SET sql_log_bin = 0');
      const [[[folder, serverVersion]], logs] = results.slice(0, 2).map(texts);
      const binlog = { parser: new BinlogParser(), file: `${folder}/${logs.at(-1)[0]}`, serverVersion };
      return new Source(engine, foldsTableNames, server, reader, binlog);
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  get url(): string {
    return this.server.url();
  }

  /** Leaves one empty database, and a new session in it. */
  async reset(): Promise<void> {
    await this.session?.end();
    const [databases] = await this.reader.query(
      `SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN ${MYSQL_OWN}`,
    );
    const drops = texts(databases).map(([name]) => `DROP DATABASE ${backticked(name)}`);
    await this.reader.query(...drops, `CREATE DATABASE ${DATABASE}`);
    // The driver would add IGNORE_SPACE to the SQL mode.
    const options = { uri: this.server.url(DATABASE), charset: 'utf8mb4', flags: ['-IGNORE_SPACE'], trace: false };
    this.session = await mysql.createConnection(options);
    this.catalog = undefined;
    for await (const _ of this.binlog.parser.read(this.binlog.file));
  }

  async run(sql: string): Promise<Result> {
    let refusal: string | undefined;
    try {
      await this.session.query(sql);
    } catch (error) {
      if (error.fatal || error.sqlState === undefined)
        throw new Error(`${this.engine} failed at ${sql}`, { cause: error });
      refusal = `${error.errno} ${error.message}`;
    }
    if (!ROW_STATEMENT.test(sql) && !CONTROL_STATEMENT.test(sql)) this.catalog = undefined;
    return { events: await this.newEvents(), refusal };
  }

  /** As `run`, but a statement that is not about rows is in the stream as it was typed, and with no rows. */
  async runAsTyped(sql: string): Promise<Result> {
    const result = await this.run(sql);
    if (result.refusal || ROW_STATEMENT.test(sql) || CONTROL_STATEMENT.test(sql)) return result;
    const logged = result.events.find(({ kind }) => kind === 'ddl');
    return logged ? { events: [{ ...logged, sql }] } : this.log(sql);
  }

  /** Puts a statement into the stream without running it. */
  async log(sql: string): Promise<Result> {
    const { events, refusal } = await this.run(PLACEHOLDER);
    if (events.length !== 1) throw new Error(`${this.engine} logged nothing in the place of ${sql}. ${refusal ?? ''}`);
    return { events: [{ ...events[0], sql }] };
  }

  async tables(): Promise<Table[]> {
    this.catalog ??= await readCatalog(this.reader);
    return this.catalog;
  }

  async contents(): Promise<Contents<Table>[]> {
    return readRows(this.reader, await this.tables());
  }

  /** Asks in another session than the script's. */
  async ask(sql: string): Promise<string[][]> {
    const [rows] = await this.reader.query(sql);
    return texts(rows);
  }

  async stop(): Promise<void> {
    this.binlog.parser.stop();
    this.session?.destroy();
    await this.reader.close();
    await this.server.stop();
  }

  private async newEvents(): Promise<SourceEvent[]> {
    const { parser, file, serverVersion } = this.binlog;
    const events = [];
    let isInTransaction = false;
    for await (const { time, end, serverId, sqlMode, skipsForeignKeys, ...logged } of parser.read(file)) {
      const { sql, database, gtid, isStandalone } = logged;
      const isBegin = sql === 'BEGIN' || (gtid !== undefined && !isStandalone);
      if (isStandalone || /^(?:SAVEPOINT|ROLLBACK TO)\b/.test(sql)) continue;
      if (!isInTransaction) this.transaction++;
      isInTransaction = isBegin || (isInTransaction && sql !== 'COMMIT');
      const place = { time, position: end, transaction: this.transaction, serverId, serverVersion };
      const session = { sqlMode: sqlMode === undefined ? undefined : BigInt(sqlMode), skipsForeignKeys };
      // MariaDB logs no flags with BEGIN, so they are taken from the event that follows.
      if (events.at(-1)?.kind === 'begin') events.at(-1).skipsForeignKeys ??= skipsForeignKeys;
      if (isBegin) events.push({ kind: 'begin', ...place, ...session });
      else if (sql === undefined) events.push({ ...(await this.rowsOf(logged)), ...place });
      else if (sql === 'COMMIT') events.push({ kind: 'commit', ...place });
      else events.push({ kind: 'ddl', database, sql, ...place, ...session, foldsTableNames: this.foldsTableNames });
    }
    return events;
  }

  private async rowsOf({ op, table: [database, name, names], included, rows }) {
    const table = (await this.tables()).find((other) => other.database === database && other.name === name);
    if (!table) throw new Error(`The binlog has rows of ${database}.${name}, which the server does not describe.`);
    // MariaDB also logs columns that no query shows, such as the hash behind a unique index on long text.
    const readers = names.map((logged) => table.columns.find((column) => column.name === logged)).map(readerOf);
    const image = (cells, side: number) => {
      if (!cells) return null;
      const shown = included[side].map((column, i) => [column, cells[i]]).filter(([column]) => readers[column]);
      return Object.fromEntries(
        shown.map(([column, cell]) => [names[column], cell === null ? null : readers[column](cell)]),
      );
    };
    const pairs = rows.map((row) => ({ insert: [null, row], update: row, delete: [row, null] })[op].map(image));
    // The labels of an ENUM or SET stay text under the charset `binary`, in the bytes that the session sent.
    const columns = table.columns.map((column) =>
      column.charset === 'binary' && /^(?:enum|set)$/.test(column.type) ? { ...column, charset: 'utf8mb4' } : column,
    );
    return {
      kind: 'rows',
      op,
      table: { ...table, columns },
      rows: pairs.map(([before, after]) => ({ before, after })),
    };
  }
}

function readerOf(column) {
  if (!column) return undefined;
  const { logged, promised } = cellReader(column);
  // A vendor writes a FLOAT with the fewest digits that identify it.
  return column.family === 'float' ? promised : logged;
}
