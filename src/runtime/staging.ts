import type { Change, Table } from '../core/change.js';
import { RelayError } from '../core/errors.js';
import type { TableSelection } from '../transform/table-selection.js';

type Transform = (change: Change) => Change | undefined;

/**
 * A staged copy may not fit its owner's settings. It may also never replace its owner, so the sink does not halt.
 * Instead of such rows, the mirror gets an unreadable statement about the copy, and then no longer trusts the copy.
 */
export function sparingStagedCopies(transform: Transform, tables: TableSelection): Transform {
  let reported = new WeakSet<Table>();
  return (change) => {
    if (change.op === 'ddl') {
      // The statement may have recreated the copy.
      reported = new WeakSet();
      return transform(change);
    }
    try {
      return transform(change);
    } catch (error) {
      const { table, origin, index } = change;
      if (!(error instanceof RelayError) || !tables.stagedFor(table)) throw error;
      if (reported.has(table)) return undefined;
      reported.add(table);
      const sql = `ALTER TABLE \`${table.name.replaceAll('`', '``')}\` HAS ROWS THAT THE SETTINGS CANNOT HANDLE`;
      return { op: 'ddl', database: table.database, table: table.name, sql, origin, index };
    }
  };
}
