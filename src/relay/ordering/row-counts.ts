import type { TableName } from '../../core/change.js';
import { type CommitMark, changesKey, type Origin, type RowChange, type TableCount } from '../../core/change.js';
import type { StoredCounts } from '../checkpoint/ordering-state.js';

/** Counts the rows of one transaction for its commit mark. A transaction can span calls, so the counts are stored. */
export class RowCounts {
  private readonly tables = new Map<string, TableCount>();
  private last: Pick<RowChange, 'origin' | 'index'> | undefined;

  constructor(stored?: StoredCounts) {
    for (const count of stored?.tables ?? []) this.tables.set(keyOf(count), count);
    this.last = stored && { origin: stored.origin, index: stored.index };
  }

  static from(stored: StoredCounts | undefined): RowCounts | undefined {
    return stored && new RowCounts(stored);
  }

  get transaction(): Origin['transaction'] {
    return this.last?.origin.transaction ?? null;
  }

  add(change: RowChange): this {
    const { database, schema, name } = change.table;
    const key = keyOf(change.table);
    const { changes = 0, keyChanges = 0 } = this.tables.get(key) ?? {};
    const count = { changes: changes + 1, keyChanges: keyChanges + Number(changesKey(change)) };
    this.tables.set(key, { database, schema, name, ...count });
    this.last = change;
    return this;
  }

  toStored(): StoredCounts | undefined {
    return this.last && { origin: this.last.origin, index: this.last.index, tables: [...this.tables.values()] };
  }

  toCommitMark(): CommitMark | undefined {
    const stored = this.toStored();
    return stored && { op: 'commit', ...stored };
  }
}

function keyOf({ database, schema, name }: TableName): string {
  return `${database}\0${schema}\0${name}`;
}
