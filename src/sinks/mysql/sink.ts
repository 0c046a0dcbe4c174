import type { Sink } from '../../core/sink.js';
import { openMysql } from '../../database/mysql.js';
import { parseDatabaseUrl } from '../../database/url.js';
import type { SinkContext } from '../context.js';
import type { MirrorOptions } from '../mirror/options.js';
import { MirrorSink } from '../mirror/sink.js';
import { mysqlDialect } from './dialect.js';

export function createSink(options: MirrorOptions, context: SinkContext): Sink {
  const database = openMysql(parseDatabaseUrl('mysql', options.url, `${context.key}.url`));
  return new MirrorSink(database, mysqlDialect, options, context);
}
