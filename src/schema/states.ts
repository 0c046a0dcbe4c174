// This file keeps the state of each table in one sink. Whatever makes a table unproven goes through here.
import type { TableName } from '../core/change.js';
import { RelayError } from '../core/errors.js';
import type { TableStatus } from '../core/table-state.js';
import type { Move } from './effects.js';
import { label } from './names.js';
import { TableRecords } from './records.js';

/** This is a stored format. A table that has none is `following`. */
export type StoredState = {
  /** If there is a partition, the cause is the change at its cursor. Otherwise the cause is in the sink's settings. */
  readonly stale?: { readonly reason: string; readonly partition?: number; readonly remedy?: string };
  readonly accepted?: {
    readonly reason: string;
    /** The table was accepted at this time, in Unix milliseconds. A load that began earlier does not repair it. */
    readonly at: number;
    /** A load has been asked for, without the operator. */
    readonly isLoading?: true;
    /** Its next row may have other columns than the last, and the sink takes them. */
    readonly mayReshape?: true;
  };
};

interface UnprovenDetails {
  /** This sentence says how to remove the cause, if the operator can. */
  readonly remedy?: string;
  /** The change at the cursor is sound, and can be applied once the table has been accepted. */
  readonly keepsChange?: boolean;
  /** The cause is in the sink's settings, and not at the cursor of one partition. */
  readonly isFromSettings?: boolean;
  /** The DDL that explains it may still be on its way in another partition. */
  readonly awaitsOthers?: boolean;
  /** Only the table's columns differ, and a load repairs that. */
  readonly isRepairedByLoad?: boolean;
}

const NAMES_SHOWN = 5;

/** The sink cannot prove that its copy of these tables is equal to the source's, so it halts. */
export class Unproven extends RelayError {
  constructor(
    readonly tables: readonly TableName[],
    /** Completes "the table is unproven: …". */
    readonly reason: string,
    readonly details: UnprovenDetails = {},
  ) {
    const { remedy, keepsChange, isFromSettings } = details;
    const more = tables.length > NAMES_SHOWN ? ` and ${tables.length - NAMES_SHOWN} more` : '';
    const names = tables.slice(0, NAMES_SHOWN).map(label).join(', ') + more;
    // The relay fills in the partition.
    const command = isFromSettings ? '"dts-relay skip"' : '"dts-relay skip --partition N"';
    const loss = keepsChange ? 'gives up no change' : 'gives up this one change';
    super('MIRROR_HALTED', {
      message: `${names} ${tables.length === 1 ? 'is' : 'are each'} unproven: ${reason}.`,
      nextStep: `${remedy ? `${remedy} Or run` : 'Run'} ${command}, which ${loss} and goes on. The table may then differ from the source's, and is shown as accepted until it is loaded afresh.`,
      keepsChange: keepsChange || undefined,
    });
  }
}

export class TableStates {
  readonly records = new TableRecords<StoredState>();

  isAccepted(table: TableName): boolean {
    return this.records.get(table)?.accepted !== undefined;
  }

  mayReshape(table: TableName): boolean {
    return this.records.get(table)?.accepted?.mayReshape === true;
  }

  markStale(table: TableName, reason: string, partition?: number, remedy?: string): void {
    this.update(table, { stale: { reason, partition, remedy } });
  }

  /** Returns the tables that are stale for a cause in this partition. Without a partition, the cause is in the settings. */
  staleIn(partition: number | undefined): { table: TableName; reason: string; remedy?: string }[] {
    return this.records
      .all()
      .flatMap(({ table, record: { stale } }) => (stale && stale.partition === partition ? [{ table, ...stale }] : []));
  }

  /** The cause has gone away. */
  clearStale(table: TableName): void {
    this.update(table, { stale: undefined });
  }

  accept(table: TableName, accepted: NonNullable<StoredState['accepted']>): void {
    this.update(table, { accepted });
  }

  /** An accepted table has been made wrong anew, so a load that is under way no longer proves it. */
  acceptAgain(table: TableName, reason: string, at: number): void {
    this.accept(table, { reason, at, mayReshape: this.records.get(table)?.accepted?.mayReshape });
  }

  markReshaped(table: TableName): void {
    const { accepted } = this.records.get(table) ?? {};
    if (accepted) this.update(table, { accepted: { ...accepted, mayReshape: undefined } });
  }

  /** Its rows have been equal to the source's at some moment since `since`. Answers whether that proves it. */
  markProven(table: TableName, since = Infinity): boolean {
    if ((this.records.get(table)?.accepted?.at ?? 0) > since) return false;
    this.update(table, { accepted: undefined });
    return true;
  }

  /** A table's state goes with it through a rename. */
  move(moves: readonly Move[]): void {
    const accepted = moves.map(({ from }) => this.records.get(from)?.accepted);
    for (const { from } of moves) this.update(from, { accepted: undefined });
    for (const [i, { to }] of moves.entries()) this.update(to, { accepted: accepted[i] });
  }

  list(): TableStatus[] {
    return this.records.all().map(({ table, record: { stale, accepted } }) => ({
      table,
      state: stale ? 'stale' : accepted?.isLoading ? 'loading' : 'accepted',
      reason: (stale ?? accepted)?.reason ?? '',
    }));
  }

  private update(table: TableName, changes: StoredState): void {
    const standing = { ...this.records.get(table), ...changes };
    this.records.set(table, standing.stale || standing.accepted ? standing : undefined);
  }
}
