import type { LoadedTable } from '../../../core/mirror.js';
import { ChunkSize } from '../chunk-size.js';
import { Comparison, type Difference } from '../comparison.js';
import type { Round } from '../round.js';
import type { Scan } from './state.js';

/** This many differences are mended row by row. With more, the table is loaded afresh. */
export const MAX_SUSPECTS = 1000;
const KEYS_A_PAGE = 2000;

/** Compares one table's rows with its mirror, a chunk at a time. */
export class Scanner {
  private readonly size = new ChunkSize();
  private readonly comparison: Comparison;
  private readonly version: string;

  constructor(
    private readonly round: Round,
    private readonly table: LoadedTable,
    /** The mirror should have every row of the table. */
    private readonly isWhole: boolean,
  ) {
    const { source } = table;
    this.comparison = new Comparison(round.route, round.backfill, source, round.origin);
    this.version = JSON.stringify([source.createdAt, source.key?.map((index) => source.columns[index])]);
  }

  /** Goes on from `stored`, if that is a scan of this table. `read` counts the rows that it has read. */
  async step(stored: Scan | undefined, most: number): Promise<{ scan: Scan; read: number; isDone: boolean }> {
    const { comparison, round, version } = this;
    const { source, shaped } = this.table;
    const table = { database: source.database, name: source.name };
    const scan: Scan = stored?.version === version ? stored : { table, version, rows: 0, wrong: 0, suspects: [] };
    // Such a filter may have rightly left out any row, or any delete.
    const knowsWhichRows = !shaped?.isFilterVolatile;

    if (scan.extras) {
      const page = await comparison.scanMirror(scan.extras.after, Math.min(most, KEYS_A_PAGE), round.signal);
      if ('why' in page) return { scan, read: 0, isDone: true };
      const next = { ...counted(scan, page.differences), extras: { after: page.last } };
      return { scan: next, read: page.read, isDone: !page.last };
    }
    const limit = Math.min(most, this.size.next);
    const { rows, differences, last, read } = await comparison.scanSource(scan.after, limit, round.signal);
    this.size.note(rows, limit);
    const wrong = this.isWhole && knowsWhichRows ? differences : differences.filter(({ kind }) => kind === 'differs');
    const next = { ...counted(scan, wrong), rows: scan.rows + read, after: last, extras: last ? undefined : {} };
    return { scan: next, read, isDone: !last && !knowsWhichRows };
  }
}

function counted(scan: Scan, differences: readonly Difference[]): Scan {
  const suspects = [...scan.suspects, ...differences].slice(0, MAX_SUSPECTS);
  return { ...scan, wrong: scan.wrong + differences.length, suspects };
}
