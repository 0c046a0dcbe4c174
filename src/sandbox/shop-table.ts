import type { Row, RowImages, RowsBody, SourceTable } from './events.js';
import type { NewColumn } from './shop-schema.js';

/** Holds a table's current rows. Each write returns the event that the binlog would hold for it. */
export class ShopTable {
  readonly added: NewColumn[] = [];
  private readonly rowsByKey = new Map<string, Row>();

  constructor(private table: SourceTable) {}

  get size(): number {
    return this.rowsByKey.size;
  }

  /** Lists the rows, oldest first. */
  rows(): Row[] {
    return [...this.rowsByKey.values()];
  }

  insert(rows: readonly Row[]): RowsBody {
    return this.apply('insert', rows, (after) => ({ before: null, after }));
  }

  update(rows: readonly Row[], set: (row: Row) => Row): RowsBody {
    return this.apply('update', rows, (before) => ({ before, after: { ...before, ...set(before) } }));
  }

  delete(rows: readonly Row[]): RowsBody {
    return this.apply('delete', rows, (before) => ({ before, after: null }));
  }

  /** Returns the DDL statement. */
  addColumn(column: NewColumn): string {
    const { name, declared, initial } = column;
    this.added.push(column);
    this.table = { ...this.table, columns: [...this.table.columns, { name, declared }] };
    for (const [key, row] of this.rowsByKey) this.rowsByKey.set(key, { ...row, [name]: initial });
    const literal = typeof initial === 'string' ? `'${initial}'` : (initial ?? 'NULL');
    return `ALTER TABLE \`${this.table.name}\` ADD COLUMN \`${name}\` ${declared} DEFAULT ${literal}`;
  }

  private apply(op: RowsBody['op'], targets: readonly Row[], imagesOf: (row: Row) => RowImages): RowsBody {
    const rows = targets.map((row) => {
      const images = imagesOf(row);
      const key = this.table.key.map((name) => row[name]).join();
      if (images.after) this.rowsByKey.set(key, images.after);
      else this.rowsByKey.delete(key);
      return images;
    });
    return { kind: 'rows', op, table: this.table, rows };
  }
}
