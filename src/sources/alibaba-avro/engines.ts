import { MYSQL_TYPES, ORACLE_TYPES, POSTGRESQL_TYPES, type TypeNumbers } from './type-numbers.js';

/** Describes how to read the records of one kind of source database. */
export interface Engine {
  /** The MySQL family has no name here. */
  readonly name?: string;
  readonly types: TypeNumbers;
  /** Fractions of a second are in microseconds. Without this, they are in nanoseconds. */
  readonly countsMicros?: true;
  readonly hasSchemas?: true;
  /** No sample record of this engine is public, so text that comes instead of a row is passed on. */
  readonly isSchemaless?: true;
  /** DTS adds this table to the source, and writes to it itself. */
  readonly heartbeatTable?: string;
  /** A row or DDL from this engine halts the relay. */
  readonly isRefused?: true;
}

const UNKNOWN_TYPES: TypeNumbers = new Map();
const MYSQL: Engine = { types: MYSQL_TYPES, countsMicros: true };
const LIKE_MYSQL: Engine = { types: MYSQL_TYPES };
const LIKE_POSTGRESQL: Engine = { types: POSTGRESQL_TYPES, hasSchemas: true, heartbeatTable: 'dts_postgres_heartbeat' };

/** The order is that of the schema's SourceType. The ninth is DRDS. */
const ENGINES: readonly Engine[] = [
  MYSQL,
  { name: 'oracle', types: ORACLE_TYPES, hasSchemas: true },
  { name: 'sqlserver', types: UNKNOWN_TYPES, hasSchemas: true },
  { name: 'postgresql', ...LIKE_POSTGRESQL, countsMicros: true },
  { name: 'mongodb', types: UNKNOWN_TYPES, isSchemaless: true },
  { name: 'redis', types: UNKNOWN_TYPES, isSchemaless: true },
  { name: 'db2', types: UNKNOWN_TYPES, hasSchemas: true },
  { name: 'ppas', ...LIKE_POSTGRESQL },
  MYSQL,
  { name: 'hbase', types: UNKNOWN_TYPES, isRefused: true },
  { name: 'hdfs', types: UNKNOWN_TYPES, isRefused: true },
  { name: 'file', types: UNKNOWN_TYPES, isRefused: true },
];

/** The number after the list means TiDB in some copies of the schema, and OTHER in the rest. */
export function engineOf(sourceType: number): Engine {
  return ENGINES[sourceType] ?? LIKE_MYSQL;
}
