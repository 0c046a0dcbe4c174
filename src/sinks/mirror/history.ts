import { type Change, type Column, changeId, changeSequence, type RowChange, type Table } from '../../core/change.js';
import { isoSeconds } from '../../core/clock.js';
import { rowParts } from '../../outputs/native.js';
import type { Into } from './option-values.js';

const COLUMNS: readonly Column[] = [
  { name: 'id', type: 'text' },
  { name: 'sequence', type: 'text' },
  { name: 'op', type: 'text' },
  { name: 'source_database', type: 'text' },
  { name: 'source_table', type: 'text' },
  { name: 'row_key', type: 'json' },
  { name: 'row_before', type: 'json' },
  { name: 'row_after', type: 'json' },
  { name: 'statement', type: 'text' },
  { name: 'source_time', type: 'timestamp' },
  { name: 'source_partition', type: 'integer' },
  { name: 'source_offset', type: 'integer' },
];

/** Turns each change into the insert of an audit row, which then goes the way of any other row. */
export class History {
  private readonly tables = new Map<string, Table>();

  constructor(private readonly into: Into) {}

  insertOf(change: Change, epoch: number): RowChange {
    const { origin, index, op } = change;
    const [database, name] =
      change.op === 'ddl' ? [change.database, change.table] : [change.table.database, change.table.name];
    const parts =
      change.op === 'ddl' ? [null, null, null] : rowParts(change).map((text) => (text === 'null' ? null : text));
    const sql = change.op === 'ddl' ? change.sql.replaceAll('\0', '\\0') : null;
    const after = [
      changeId(change),
      changeSequence(change, epoch),
      op,
      database,
      name ?? null,
      ...parts,
      sql,
      isoSeconds(origin.time),
      origin.partition,
      origin.offset,
    ];
    return { op: 'insert', table: this.tableFor(database, name ?? 'ddl'), before: null, after, origin, index, row: 0 };
  }

  /** Returns one table for each target, with only the parts of the name that `into` uses. */
  private tableFor(database: string, name: string): Table {
    const template = `${this.into.schema}.${this.into.table}`;
    const source = {
      database: template.includes('{database}') ? database || 'ddl' : '',
      name: template.includes('{table}') ? name : '',
    };
    const id = JSON.stringify(source);
    const table = this.tables.get(id) ?? { ...source, columns: COLUMNS, key: [0] };
    this.tables.set(id, table);
    return table;
  }
}
