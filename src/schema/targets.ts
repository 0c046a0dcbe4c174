import { readStatement, tablesOf } from './readings.js';

/** This names a table. Without a name, it means the whole database. */
export interface DdlTarget {
  readonly database: string;
  readonly name?: string;
  /** The statement writes rows, so through a view or a trigger it can change other tables too. */
  readonly isWritten?: true;
}

/** Returns what a MySQL statement acts on, or undefined if it is not about tables or cannot be read. */
export function ddlTargets(sql: string, database: string): readonly DdlTarget[] | undefined {
  const ddl = readStatement({ sql, database });
  // RDS writes its health checks in the server's own database, at times as statements.
  if (ddl.kind === 'opaque' && ddl.rows === 'writes')
    return ddl.tables?.map((table) => (table.database === 'mysql' ? table : { ...table, isWritten: true }));
  return ddl.kind === 'database' ? [{ database: ddl.database }] : tablesOf(ddl);
}

/** Tells whether the statement can remove or replace rows of its targets, of which the source then logs none. */
export function replacesRows(sql: string, database: string): boolean {
  const ddl = readStatement({ sql, database });
  if (ddl.kind === 'alter') return ddl.to !== undefined;
  if (ddl.kind === 'create') return ddl.replaces;
  if (ddl.kind === 'database') return ddl.isDropped;
  return ['rename', 'drop', 'truncate', 'opaque'].includes(ddl.kind);
}
