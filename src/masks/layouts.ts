import type { Table, TableName } from '../core/change.js';
import { type Lineage, tableId, tableOfId } from './lineage.js';

/** Lists the columns that a table's rows have had, in lower case. */
type Layout = {
  /** The newest rows have these columns. */
  readonly columns: readonly string[];
  /** The first row with these columns was logged at this time, in Unix seconds. */
  readonly time: number;
  /** Only older rows had these columns. */
  readonly former: readonly string[];
};

export type LayoutFacts = {
  readonly layouts: readonly (readonly [tableId: string, Layout])[];
  /** Lists the columns that a statement has added. Each entry begins with its table's id. */
  readonly added: readonly string[];
};

/** This column may hold the values of masked columns, because it appeared when they disappeared. */
export interface PossibleRename {
  readonly column: string;
  readonly replaces: readonly string[];
}

/** A column's first rows follow its statement soon, so only the latest statements are needed. */
const MAX_ADDED = 5000;

/** Remembers the columns of tables that have a mask, to notice a rename whose DDL the stream does not show. */
export class Layouts {
  /** This increases with each new fact. */
  version = 0;
  private readonly layouts = new Map<string, Layout>();
  private added = new Set<string>();
  /** For each list of columns, this holds the ones that are masked in some table with that list. */
  private readonly maskedByColumns = new Map<string, Set<string>>();
  private indexedVersion = -1;

  constructor(
    private readonly lineage: Lineage,
    private readonly isMasked: (table: TableName, column: string) => boolean,
  ) {}

  /** Notes that a statement has added the column to this table, so it is not another column under a new name. */
  noteAdded(table: TableName, column: string): void {
    const id = `${tableId(table)}\0${column.toLowerCase()}`;
    if (!this.added.has(id)) this.version++;
    this.added.add(id);
  }

  /** Compares a row's columns with those that the table had or, for a copy, with those of its original. */
  possibleRenamesOf(table: Table, time: number): PossibleRename[] {
    const id = tableId(table);
    const columns = namesIn(table);
    const own = this.layouts.get(id);
    // Partitions have no order within a second, so a former column counts as new only in a row of a later second.
    const known = new Set([...(own?.columns ?? []), ...(own && time <= own.time ? own.former : [])]);
    const fresh = columns.filter((column) => !known.has(column) && !this.added.has(`${id}\0${column}`));
    const baselines = fresh.length === 0 ? [] : [...(own ? [own] : []), ...this.originalsOf(table, columns)];
    if (baselines.length === 0) return [];

    const ancestors = this.lineage.ancestorsOf([table]);
    const present = new Set(columns.flatMap((column) => this.lineage.namesOf(ancestors, column)));
    return baselines.flatMap(({ columns: had }) => {
      const replaces = had.filter((column) => !present.has(column) && this.isMasked(table, column));
      if (replaces.length === 0) return [];
      return fresh.filter((column) => !had.includes(column)).map((column) => ({ column, replaces }));
    });
  }

  /** Tells whether another table has the same columns and more masks. It could take this table's name unnoticed. */
  hasMaskedLookalike(table: Table): boolean {
    const version = this.version + this.lineage.version;
    if (this.indexedVersion !== version) this.index();
    this.indexedVersion = version;
    const masked = this.maskedByColumns.get(String(namesIn(table))) ?? [];
    return [...masked].some((column) => !this.isMasked(table, column));
  }

  note(table: Table, time: number): void {
    const id = tableId(table);
    const columns = namesIn(table);
    if (this.layouts.has(id) || columns.some((column) => this.isMasked(table, column)))
      this.put(id, { columns, time, former: [] }, true);
  }

  get facts(): LayoutFacts {
    return { layouts: [...this.layouts], added: [...this.added].slice(-MAX_ADDED) };
  }

  merge({ layouts, added }: LayoutFacts): void {
    for (const [id, layout] of layouts) this.put(id, layout, false);
    this.added = new Set([...added, ...this.added]);
  }

  private index(): void {
    this.maskedByColumns.clear();
    for (const [id, { columns }] of this.layouts) {
      const masked = this.maskedByColumns.get(String(columns)) ?? new Set();
      const table = tableOfId(id);
      for (const column of columns) if (!masked.has(column) && this.isMasked(table, column)) masked.add(column);
      this.maskedByColumns.set(String(columns), masked);
    }
  }

  private put(id: string, layout: Layout, winsTie: boolean): void {
    const known = this.layouts.get(id);
    const isNewer = !known || layout.time > known.time || (layout.time === known.time && winsTie);
    const { columns, time } = isNewer && String(known?.columns) !== String(layout.columns) ? layout : (known as Layout);
    const all = new Set([known, layout].flatMap((one) => (one ? [...one.former, ...one.columns] : [])));
    const former = [...all].filter((column) => !columns.includes(column));
    if (columns === known?.columns && former.length === known.former.length) return;
    this.layouts.set(id, { columns, time, former });
    this.version++;
  }

  private originalsOf(table: TableName, columns: readonly string[]): Layout[] {
    const proven = new Set(this.lineage.provenParentsOf(table).map(tableId));
    return this.lineage.parentsOf(table).flatMap((parent) => {
      const layout = this.layouts.get(tableId(parent));
      if (!layout) return [];
      // `new_users` may have nothing to do with `users`. A copy has most of the columns of its original.
      const plain = layout.columns.filter((column) => !this.isMasked(parent, column));
      const isAlike = plain.filter((column) => columns.includes(column)).length > plain.length / 2;
      return proven.has(tableId(parent)) || isAlike ? [layout] : [];
    });
  }
}

function namesIn({ columns }: Table): string[] {
  return columns.map(({ name }) => name.toLowerCase());
}
