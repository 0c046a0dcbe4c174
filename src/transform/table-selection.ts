import type { Change, DdlChange, Table, TableName } from '../core/change.js';
import { isExcluded, isIncluded, isNamed, matches, type TablePattern } from '../core/table-pattern.js';
import { replacedBy, workTableOf } from '../core/work-tables.js';
import type { DdlTarget } from '../schema/targets.js';
import { MatchLog } from './match-log.js';

/** Says what a statement acts on, or undefined where that cannot be told. */
type DdlReader = (sql: string, database: string) => readonly DdlTarget[] | undefined;

interface SelectionOptions {
  /** The sink asks for the work tables of schema tools. */
  readonly workTables?: boolean;
  /** The sink is a mirror, which keeps a table's copy out of sight until the copy takes the table's place. */
  readonly stagesCopies?: boolean;
}

/** Chooses a sink's changes by its `tables`. */
export class TableSelection {
  readonly log = new MatchLog();
  private readonly verdicts = new WeakMap<Table, boolean>();
  private lastWanted: Table | undefined;

  constructor(
    private readonly patterns: readonly TablePattern[],
    private readonly readDdl: DdlReader,
    private readonly options: SelectionOptions = {},
  ) {
    this.log.expect('tables', patterns);
  }

  get matched(): string[] {
    return this.log.matched;
  }

  get unmatched(): string[] {
    return this.log.unmatched;
  }

  addMatched(ids: readonly string[]): void {
    this.log.restore(ids);
  }

  /** Tells whether the sink gets the change, to show or to stage. */
  selects(change: Change): boolean {
    return change.op === 'ddl' ? this.selectsDdl(change) : this.getsRowsOf(change.table);
  }

  getsRowsOf(table: Table): boolean {
    // Neighbouring rows are mostly of one table.
    if (table === this.lastWanted) return true;
    let verdict = this.verdicts.get(table);
    if (verdict === undefined) {
      verdict = this.selectsTable(table) || this.stagedFor(table) !== undefined;
      this.verdicts.set(table, verdict);
    }
    if (verdict) this.lastWanted = table;
    return verdict;
  }

  /** Returns false for a table that is only staged. */
  selectsTable(table: TableName): boolean {
    const isSelected = this.isSelected(table);
    // A pattern that has matched only work tables, which the sink does not get, has not yet been of use.
    const counts = (pattern: TablePattern): boolean => isSelected || pattern.excludes || !workTableOf(table);
    this.log.note(
      'tables',
      this.patterns.filter((pattern) => matches(pattern, table) && counts(pattern)),
    );
    return isSelected;
  }

  /** Returns the selected table that this unselected one may be about to replace. */
  stagedFor(table: TableName): TableName | undefined {
    const replaced = this.options.stagesCopies ? replacedBy(table) : undefined;
    if (!replaced || this.isSelected(table)) return undefined;
    // Users exclude a tool's tables to keep them out of sight, which staging does. Any other exclusion is meant in full.
    if (!workTableOf(table) && isExcluded(this.patterns, table)) return undefined;
    const owner = { ...replaced, ...(table.schema !== undefined && { schema: table.schema }) };
    return this.isSelected(owner) ? owner : undefined;
  }

  private isSelected(table: TableName): boolean {
    const { patterns, options } = this;
    if (isExcluded(patterns, table)) return false;
    const owner = workTableOf(table)?.owner;
    if (!owner) return isIncluded(patterns, table);
    if (isNamed(patterns, table)) return true;
    // The copy of an excluded table holds the same rows.
    if (!options.workTables || isExcluded(patterns, owner)) return false;
    return isIncluded(patterns, table) || isIncluded(patterns, owner);
  }

  /** The vendors seldom name a statement's table. It is left out only if it is known to concern no selected one. */
  private selectsDdl({ sql, database, table }: DdlChange): boolean {
    const targets: DdlTarget[] = [
      ...(table === undefined ? [] : [{ database, name: table }]),
      ...(this.readDdl(sql, database) ?? []),
    ];
    if (targets.length === 0) return true;
    // Only a mirror knows the views and triggers by which a write to another table reaches a selected one.
    if (this.options.stagesCopies && targets.some(({ isWritten }) => isWritten)) return true;
    return targets.some(({ database, name }) =>
      name === undefined ? this.selectsFrom(database) : this.getsDdlOf({ database, name }),
    );
  }

  private getsDdlOf(table: TableName): boolean {
    if (this.selectsTable(table) || this.stagedFor(table)) return true;
    const owner = this.options.stagesCopies ? workTableOf(table)?.owner : undefined;
    return owner !== undefined && this.isSelected(owner);
  }

  private selectsFrom(database: string): boolean {
    const matching = this.patterns.filter((pattern) => pattern.database.test(database));
    if (matching.some(({ excludes, table }) => excludes && table.source === '^.*$')) return false;
    return this.patterns.every(({ excludes }) => excludes) || matching.some(({ excludes }) => !excludes);
  }
}
