import type { CursorRecord } from '../../../core/sink.js';
import type { CursorNotes, CursorRow } from './metadata-tables.js';

const NO_ROW: CursorRow = { memo: { highWaters: [] } };

/** The cursor rows of all partitions, as one write reads and changes them. */
export class CursorRows {
  private readonly updated = new Map<number, CursorRow>();

  constructor(private readonly stored: ReadonlyMap<number, CursorRow>) {}

  get(partition: number): CursorRow {
    return this.updated.get(partition) ?? this.stored.get(partition) ?? NO_ROW;
  }

  all(): [partition: number, CursorRow][] {
    return [...new Map([...this.stored, ...this.updated])];
  }

  get changed(): [partition: number, CursorRow][] {
    return [...this.updated];
  }

  /** Changes whenever anyone stores anything. */
  get version(): string {
    return this.all()
      .map(([partition, { row, memo }]) => `${partition} ${row?.token} ${memo.revision}`)
      .sort()
      .join();
  }

  /** Returns the partition whose row notes that this statement has been begun. */
  withJournal(id: string): number | undefined {
    return this.all().find(([, { memo }]) => memo.journal?.id === id)?.[0];
  }

  move(partition: number, row: CursorRecord): void {
    this.update(partition, { row, memo: this.get(partition).memo });
  }

  note(partition: number, notes: Partial<CursorNotes>): void {
    const { row, memo } = this.get(partition);
    this.update(partition, { row, memo: { ...memo, ...notes } });
  }

  private update(partition: number, { row, memo }: CursorRow): void {
    const stored = this.stored.get(partition) ?? NO_ROW;
    // The journal takes the odd revisions.
    const revision = row === stored.row ? (stored.memo.revision ?? 0) + 2 : undefined;
    this.updated.set(partition, { row, memo: { ...memo, revision } });
  }
}
