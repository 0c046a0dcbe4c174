// Finds what a sink's readers would need for a right copy of a table, but are not told.
import type { Change, DdlChange, Table, TableName } from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import { workTableOf } from '../core/work-tables.js';
import { readStatement } from '../schema/readings.js';
import { ddlTargets, replacesRows } from '../schema/targets.js';

/** A warning names at most this many tables of one statement. */
const MAX_NAMES = 3;

/** Returns a warning if a statement that the sink does not deliver may have removed rows of its tables. */
export function lostStatementWarning(
  change: DdlChange,
  selects: (table: TableName) => boolean,
  key: string,
): string | undefined {
  const { sql, database, origin } = change;
  const targets = ddlTargets(sql, database) ?? [];
  if (!replacesRows(sql, database)) return undefined;
  const tables = targets.flatMap((target) => (target.name ? [{ database: target.database, name: target.name }] : []));
  // A schema tool ends with a rename, which leaves the table with the same rows.
  if (readStatement(change).kind === 'rename' && tables.some(workTableOf)) return undefined;
  // RDS writes its health checks in the server's own database.
  const names = targets
    .filter(({ database, name }) => database !== 'mysql' && (name === undefined || selects({ database, name })))
    .map(({ database, name = '*' }) => `${database}.${name}`);
  const distinct = [...new Set(names)];
  if (distinct.length === 0) return undefined;
  const listed = distinct.slice(0, MAX_NAMES).join(', ') + (distinct.length > MAX_NAMES ? ' and others' : '');
  return `A statement of ${isoSeconds(origin.time)} may have removed or replaced rows of ${listed}, and this sink delivers no DDL. A reader that keeps a copy still has the old rows: remove them there. If no reader does, set ${key}.truncate to ignore.`;
}

/** Canal's readers know a table by its database and name alone. The function warns at a second schema's table. */
export function watchSchemas(): (change: Change) => string | undefined {
  const schemas = new Map<string, Table['schema']>();
  return (change) => {
    if (change.op === 'ddl' || change.table.schema === undefined) return undefined;
    const { database, schema, name } = change.table;
    const id = `${database}.${name}`;
    if (!schemas.has(id)) schemas.set(id, schema);
    if (schemas.get(id) === schema) return undefined;
    return `Several schemas have a table ${id}, which Canal's readers take for one table. Tell them apart by relay.schema, or use debezium or native output.`;
  };
}
