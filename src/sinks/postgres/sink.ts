import type { Sink } from '../../core/sink.js';
import { openPostgres } from '../../database/postgres.js';
import { parseDatabaseUrl } from '../../database/url.js';
import type { SinkContext } from '../context.js';
import type { MirrorOptions } from '../mirror/options.js';
import { MirrorSink } from '../mirror/sink.js';
import { postgresDialect } from './dialect.js';

export function createSink(options: MirrorOptions, context: SinkContext): Sink {
  const database = openPostgres(parseDatabaseUrl('postgres', options.url, `${context.key}.url`));
  return new MirrorSink(database, postgresDialect(options), options, context);
}
