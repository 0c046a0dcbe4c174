import { createHash } from 'node:crypto';
import type { Change, DdlChange, RowChange, Table, TableName } from '../core/change.js';
import { replacedBy } from '../core/work-tables.js';
import { renamingsOf } from '../schema/renames.js';
import { ddlTargets } from '../schema/targets.js';
import { clausesOf } from './clauses.js';
import { type LayoutFacts, Layouts } from './layouts.js';
import { type LineageFacts, tableId } from './lineage.js';
import type { Masks } from './masks.js';
import { definitionsIn, likelyTables } from './statements.js';

export type Facts = LineageFacts &
  LayoutFacts & {
    /**
     * Lists the tables for whose first row the other partitions have been read. Each is a hash of its name and columns.
     */
    readonly familiar: readonly string[];
  };

/** Forgetting a table is safe: the relay only reads the other partitions once more. */
const MAX_FAMILIAR = 10_000;
/** This many renames of unmasked tables are kept, since a mask may apply to those tables later. */
const MAX_IDLE_FACTS = 5000;

/** Follows renames in the stream, so that a sink's masks stay on their columns under the new names. */
export class RenameTracker {
  private readonly layouts: Layouts;
  private familiar = new Set<string>();
  private readonly signatures = new WeakMap<Table, string>();
  /** For each table that has a mask, this holds the signature of the row that was examined last. */
  private readonly lastSeen = new Map<string, string>();

  constructor(
    private readonly masks: Masks,
    /** This is called for each column that gets a mask although no statement has renamed it. */
    private readonly onPossibleRename: (table: TableName, column: string, replaces: readonly string[]) => void,
  ) {
    this.layouts = new Layouts(masks.lineage, (table, column) => masks.maskOf(table, column) !== undefined);
  }

  /** This increases with each new fact. */
  get version(): number {
    return this.masks.lineage.version + this.layouts.version + this.familiar.size;
  }

  /** Tells whether a statement that has not been read yet could change the masks of this change. */
  isUnfamiliar(change: Change): boolean {
    if (change.op === 'ddl') return true;
    return !this.familiar.has(this.signatureOf(change.table)) || this.layouts.hasMaskedLookalike(change.table);
  }

  /**
   * `own` are changes of one partition, in order. `others` are earlier changes from the other partitions, if any exist.
   */
  learn(own: readonly Change[], others?: readonly Change[]): void {
    const all = [...(others ?? []), ...own];
    for (const change of all) if (change.op === 'ddl') this.readStatement(change);
    const rows = all.filter((change) => change.op !== 'ddl');
    // Within one second, the rows that still have their masked columns are assumed to be the earlier ones.
    if (others) rows.sort((a, b) => a.origin.time - b.origin.time || this.maskCount(b) - this.maskCount(a));
    for (const row of rows) this.readRow(row);
    if (others) for (const change of own) if (change.op !== 'ddl') this.familiar.add(this.signatureOf(change.table));
  }

  /** Learns from a row that may not have come through the stream, such as a backfilled one. */
  meet(row: RowChange): void {
    if (!this.signatures.has(row.table)) this.readRow(row);
  }

  get facts(): Facts {
    const { parents, aliases } = this.masks.lineage.facts;
    const trimmed = <Fact extends readonly [string, string, ...string[]]>(facts: readonly Fact[]): Fact[] =>
      facts.filter(
        ([database, name], i) => i >= facts.length - MAX_IDLE_FACTS || this.masks.concerns({ database, name }),
      );
    return {
      parents: trimmed(parents),
      aliases: trimmed(aliases),
      ...this.layouts.facts,
      familiar: [...this.familiar].slice(-MAX_FAMILIAR),
    };
  }

  merge(facts: Facts): void {
    this.masks.lineage.merge(facts);
    this.layouts.merge(facts);
    this.familiar = new Set([...facts.familiar, ...this.familiar]);
  }

  private readStatement(change: DdlChange): void {
    const { lineage } = this.masks;
    const renamings = renamingsOf(change);
    for (const renaming of renamings ?? []) {
      if (renaming.kind === 'column') lineage.addAlias(renaming.table, renaming.to, renaming.from);
      else lineage.addParent(renaming.to, renaming.from);
    }
    const clauses = clausesOf(change);
    if (!renamings && clauses.verb) {
      // We do not know which way the rows moved, so each table in the statement gets the masks of all the others.
      const [first, ...rest] = likelyTables(clauses, change.database);
      for (const other of rest) {
        lineage.addParent(other, first as TableName);
        lineage.addParent(first as TableName, other);
      }
    }

    const [target] = ddlTargets(change.sql, change.database) ?? likelyTables(clauses, change.database);
    if (target?.name === undefined) return;
    const table = { database: target.database, name: target.name };
    for (const { column, isAdded, inputs } of definitionsIn(clauses)) {
      // A copy is filled after its DDL, so its new column may get the values of any column of the original.
      if (isAdded && !replacedBy(table)) this.layouts.noteAdded(table, column);
      for (const input of inputs) if (this.masks.maskOf(table, input)) lineage.addAlias(table, column, input);
    }
  }

  private readRow({ table, origin }: RowChange): void {
    const signature = this.signatureOf(table);
    if (!this.masks.concerns(table)) return;
    const seen = `${signature} ${this.masks.lineage.version}`;
    if (this.lastSeen.get(tableId(table)) === seen) return;
    for (const { column, replaces } of this.layouts.possibleRenamesOf(table, origin.time)) {
      const earlier = this.masks.maskOf(table, column);
      for (const name of replaces) this.masks.lineage.addAlias(table, column, name);
      if (this.masks.maskOf(table, column) !== earlier) this.onPossibleRename(table, column, replaces);
    }
    this.layouts.note(table, origin.time);
    this.lastSeen.set(tableId(table), seen);
  }

  private maskCount({ table }: RowChange): number {
    return this.masks.tableOf(table)?.masks.filter(Boolean).length ?? 0;
  }

  private signatureOf(table: Table): string {
    let signature = this.signatures.get(table);
    if (signature === undefined) {
      const names = [tableId(table), ...table.columns.map(({ name }) => name)];
      signature = createHash('sha256').update(names.join('\0')).digest('base64url').slice(0, 10);
      this.signatures.set(table, signature);
    }
    return signature;
  }
}
