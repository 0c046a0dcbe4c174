import { type Table, withImages } from '../../core/change.js';
import { configError } from '../../core/errors.js';
import type { Sink } from '../../core/sink.js';
import type { Database } from '../../database/database.js';
import type { Engine, Login } from '../../database/url.js';
import { perTable } from '../../outputs/json-parts.js';
import type { SinkContext } from '../context.js';
import { MirrorSink } from '../mirror/sink.js';
import type { Dialect } from '../mirror/target/dialect.js';
import { jdbcDialect } from './dialect.js';
import type { JdbcOptions } from './options.js';
import { parseTableName } from './table-name.js';
import { parseJdbcUrl } from './url.js';
import { parseZone, UTC } from './zones.js';

/** Flink's `jdbc` connector is a mirror into one existing table, which follows no DDL. */
export async function createSink(options: JdbcOptions, context: SinkContext): Promise<Sink> {
  const { url, username, password, localTimeZone } = options;
  const { key } = context;
  const { engine, login, schema, zone } = parseJdbcUrl(url, `${key}.url`);
  const name = parseTableName(options.table, engine, `${key}.table`);
  if (engine === 'mysql' && !login.database)
    throw configError(`${key}.url names no database.`, 'Add it after the port.');
  const [home] = schema === undefined ? [] : parseTableName(schema, engine, `The currentSchema in ${key}.url`);
  const local = localTimeZone === undefined ? undefined : parseZone(localTimeZone, `${key}.localTimeZone`);

  const [database, dialect] = await open(engine, {
    ...login,
    user: username ?? login.user,
    password: password ?? login.password,
  });
  const mirror = new MirrorSink(
    database,
    jdbcDialect(dialect, { local: local ?? zone ?? UTC, server: zone ?? local ?? UTC }),
    {
      url,
      into: (name.length === 1 && home ? [home, ...name] : name).join('.'),
      key: options.key && { '*': options.key },
      cursorSchema: name.length > 1 ? name[0] : home,
      // Columns come and go when the job is edited. The dialect sees to it that the table stays as it is.
      drift: 'accept',
    },
    context,
    true,
  );
  return {
    batchSize: mirror.batchSize,
    cursorTable: mirror.cursorTable,
    check: (signal) => mirror.check(signal),
    close: () => mirror.close(),
    transactions: mirror.transactions,
    get warnings() {
      return mirror.warnings;
    },
    write(batch, signal) {
      const changes = batch.changes.map((change) => {
        if (change.op === 'ddl') return change;
        const table = withoutKey(change.table);
        return change.withTable?.(table) ?? { ...withImages(change), table };
      });
      return mirror.write({ ...batch, changes }, signal);
    },
  };
}

/** Only the declared key counts: the source's need not be unique in the target. */
const withoutKey = perTable((table): Table => ({ ...table, key: null }));

async function open(engine: Engine, login: Login): Promise<[Database, Dialect]> {
  if (engine === 'mysql') {
    const [{ openMysql }, { mysqlDialect }] = await Promise.all([
      import('../../database/mysql.js'),
      import('../mysql/dialect.js'),
    ]);
    return [openMysql(login), mysqlDialect];
  }
  const [{ openPostgres }, { postgresDialect }] = await Promise.all([
    import('../../database/postgres.js'),
    import('../postgres/dialect.js'),
  ]);
  return [openPostgres(login), postgresDialect({ url: '' })];
}
