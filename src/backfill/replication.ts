// Reads the replication state of a MySQL or MariaDB server. Only `listsSource` needs a privilege.
import { basename } from 'node:path/posix';
import { DatabaseError, type Row, type Session } from '../database/database.js';
import { quote } from '../database/mysql.js';

/** Holds global variables or status counters. The keys are their names in lower case. */
export type Values = ReadonlyMap<string, string>;

/** Counts a server's transactions by where they began. */
export interface Origins {
  readonly local: number;
  readonly replicated: number;
}

/** The first is MariaDB's and shows every channel. The second needs MySQL 8.0.22. The third is for older servers. */
const STATUS_STATEMENTS = ['SHOW ALL SLAVES STATUS', 'SHOW REPLICA STATUS', 'SHOW SLAVE STATUS'];
/** MySQL gives this error for a statement that names no channel, if it has several. */
const MULTIPLE_CHANNELS = 3079;
const USUAL_BINLOG_NAMES = ['binlog', 'mysql-bin'];
/** MySQL 8 has no status variable for replication, but it counts these statements, which manage replication. */
const REPLICATION_STATEMENTS = [
  ...['com_change_master', 'com_change_replication_source'],
  ...['com_slave_start', 'com_replica_start', 'com_slave_stop', 'com_replica_stop'],
];
const ROW_STATEMENTS = ['insert', 'insert_select', 'replace', 'update', 'delete', 'load'].map((name) => `com_${name}`);

export async function readGlobals(session: Session, kind: 'VARIABLES' | 'STATUS'): Promise<Values> {
  const { rows } = await session.query(`SHOW GLOBAL ${kind}`);
  return new Map(rows.map((row) => [row.Variable_name?.toLowerCase() ?? '', row.Value ?? '']));
}

/** Tells whether the server is set up to replicate. Returns undefined if the user lacks the privilege to ask. */
export async function listsSource(session: Session): Promise<boolean | undefined> {
  for (const sql of STATUS_STATEMENTS) {
    const answer = await ask(session, sql);
    if (!(answer instanceof DatabaseError)) return answer.length > 0;
  }
  return undefined;
}

export async function seemsToReplicate(session: Session, variables: Values, status: Values): Promise<boolean> {
  if (isMariaDb(variables)) return sum(status, 'slaves_running', 'slave_heartbeat_period') > 0;
  return (
    sum(status, ...REPLICATION_STATEMENTS) > 0 ||
    status.get('slave_running') === 'ON' ||
    // Clients cannot have begun and ended more transactions than they have sent statements.
    (variables.get('gtid_mode') !== 'ON' && sum(status, 'com_begin', 'com_commit') > sum(status, 'questions')) ||
    (await isApplierRunning(session, variables))
  );
}

/**
 * MySQL counts binlog requests together with other administrative commands, so only a count of zero proves anything.
 */
export function mayHaveServedBinlog(status: Values): boolean {
  return sum(status, status.has('slave_connections') ? 'slave_connections' : 'com_admin_commands') > 0;
}

/** Returns undefined for a server without GTIDs. */
export async function originsByGtid(session: Session, variables: Values): Promise<Origins | undefined> {
  // SHOW VARIABLES truncates long values, so these are read with SELECT.
  if (isMariaDb(variables)) {
    const [row] = (await session.query('SELECT @@gtid_binlog_state AS logged, @@gtid_slave_pos AS applied')).rows;
    return originsInMariaDb(row?.logged ?? '', row?.applied ?? '', variables.get('server_id'));
  }
  if (variables.get('gtid_mode') !== 'ON') return undefined;
  const [row] = (await session.query('SELECT @@global.gtid_executed AS executed')).rows;
  // The one writable member of a replication group logs under the group's name.
  const isGroupPrimary = variables.get('group_replication_single_primary_mode') === 'ON';
  const ownIds = [variables.get('server_uuid'), isGroupPrimary ? variables.get('group_replication_group_name') : ''];
  return originsInMysql(row?.executed ?? '', ownIds);
}

/** Returns a lower bound for local transactions and an upper bound for replicated ones, since the server started. */
export function originsByCounters(status: Values): Origins {
  const replicated = nonClientStatements(status);
  return { local: sum(status, 'binlog_cache_use') - replicated, replicated };
}

/** Tells whether rows have changed since the server started, and replication cannot explain most of those changes. */
export function clientsChangeRows(status: Values): boolean {
  const commits = sum(status, 'com_commit');
  // A replicated change of rows counts as a COMMIT, and as two statements or more.
  const mostReplicated = Math.min(commits, Math.floor(nonClientStatements(status) / 2));
  return sum(status, ...ROW_STATEMENTS) > 0 && (mostReplicated === 0 || commits > 2 * mostReplicated);
}

/** A GTID set has the form `uuid:1-5:7,uuid:tag:1-2`. */
export function originsInMysql(gtidSet: string, ownIds: readonly (string | undefined)[]): Origins {
  const origins = { local: 0, replicated: 0 };
  for (const entry of gtidSet.split(',')) {
    const [id, ...parts] = entry.trim().split(':');
    for (const interval of parts.filter((part) => /^\d/.test(part))) {
      const [first = 0, last = first] = interval.split('-').map(Number);
      origins[ownIds.includes(id) ? 'local' : 'replicated'] += last - first + 1;
    }
  }
  return origins;
}

/**
 * A GTID has the form `domain-server-number`, and all servers of a domain share one series of numbers. So only the
 * local transactions after the last replicated one can be counted.
 */
export function originsInMariaDb(logged: string, applied: string, serverId: string | undefined): Origins {
  const domains = new Map<string, { local: number; replicated: number }>();
  for (const [, domain = '', server, number] of `${logged},${applied}`.matchAll(/(\d+)-(\d+)-(\d+)/g)) {
    const newest = domains.get(domain) ?? { local: 0, replicated: 0 };
    // A server that has never replicated may have had another id.
    const origin = server === serverId || applied === '' ? 'local' : 'replicated';
    domains.set(domain, { ...newest, [origin]: Math.max(newest[origin], Number(number)) });
  }
  const origins = { local: 0, replicated: 0 };
  for (const { local, replicated } of domains.values()) {
    origins.local += Math.max(local - replicated, 0);
    origins.replicated += replicated;
  }
  return origins;
}

/**
 * Asks the server to wait for a binlog position that it has already passed. The answer is NULL unless replication is
 * running and we guessed the binlog's name. A server with named channels refuses the query.
 */
async function isApplierRunning(session: Session, variables: Values): Promise<boolean> {
  const names = new Set([basename(variables.get('log_bin_basename') || 'binlog'), ...USUAL_BINLOG_NAMES]);
  for (const wait of ['SOURCE_POS_WAIT', 'MASTER_POS_WAIT']) {
    const calls = [...names].map((name) => `${wait}(${quote.text(`${name}.000000`)}, 4, 1)`);
    const answer = await ask(session, `SELECT COALESCE(${calls.join(', ')}) AS events`);
    if (!(answer instanceof DatabaseError)) return typeof answer[0]?.events === 'string';
    if (answer.errno === MULTIPLE_CHANNELS) return true;
  }
  return false;
}

/** Counts the statements that no client sent. They come from replication, stored programs and pings. */
function nonClientStatements(status: Values): number {
  return Math.max(sum(status, 'queries') - sum(status, 'questions'), 0);
}

function isMariaDb(variables: Values): boolean {
  return variables.has('gtid_slave_pos');
}

function sum(status: Values, ...names: string[]): number {
  return names.reduce((total, name) => total + (Number(status.get(name)) || 0), 0);
}

/** Returns the server's error, instead of throwing it, if the user lacks a privilege or the statement is unknown. */
async function ask(session: Session, sql: string): Promise<readonly Row[] | DatabaseError> {
  try {
    return (await session.query(sql)).rows;
  } catch (error) {
    if (error instanceof DatabaseError && error.kind !== 'transient') return error;
    throw error;
  }
}
