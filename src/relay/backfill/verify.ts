import type { Cell } from '../../core/change.js';
import { withTimeout } from '../../core/clock.js';
import { keyId, type SourceTable } from '../../core/table-source.js';
import type { Backfill, Relay, Route } from '../relay.js';
import { Comparison, type Difference } from './comparison.js';

interface VerifyResult {
  readonly rows: number;
  readonly differences: readonly Difference[];
  /** So many rows differ that the list is incomplete. */
  readonly isCutShort: boolean;
  /** This many rows kept changing at the source, and so could not be compared. */
  readonly unsettled: number;
  /** If the check did not look for rows that only the mirror has, this says why. */
  readonly extrasUnknown?: string;
}

const CHUNK_ROWS = 1000;
const MAX_CANDIDATES = 100_000;
const MAX_RECHECKS = 6;
const QUERY_MS = 60_000;

/** Compares one table with its mirror while both are changing. It writes to neither. */
export class Verifier {
  private readonly candidates = new Map<string, readonly Cell[]>();
  private readonly comparison: Comparison;

  constructor(
    private readonly relay: Relay,
    route: Route,
    backfill: Backfill,
    private readonly table: SourceTable,
  ) {
    const origin = { format: relay.format.name, partition: 0, offset: 0, timestamp: relay.clock.now(), serial: 0 };
    this.comparison = new Comparison(route, backfill, table, origin);
  }

  /** `catchUp` must resolve once the sink has every change that was written before it was called. */
  async run(catchUp: () => Promise<void>): Promise<VerifyResult> {
    const rows = await this.scanSource();
    const extrasUnknown = await this.scanMirror();
    const isCutShort = this.candidates.size >= MAX_CANDIDATES;

    // A row is wrong only if it stayed unchanged in the source from before the sink caught up until after the
    // comparison.
    const differences: Difference[] = [];
    let open = [...this.candidates.values()];
    for (let round = 0; round < MAX_RECHECKS && open.length > 0; round++) {
      const found = await this.recheck(open);
      if (found.length > 0) await catchUp();
      const again = await this.recheck(found.map(({ key }) => key));
      // A difference must be seen in two rounds, because a row can also change and then change back.
      const confirmed = new Set(round > 0 ? this.comparison.unchanged(found, again) : []);
      for (const difference of confirmed) differences.push(difference);
      open = again.filter((difference) => !confirmed.has(difference)).map(({ key }) => key);
    }
    return { rows, differences, isCutShort, unsettled: open.length, extrasUnknown };
  }

  private within<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return withTimeout(this.relay.clock, QUERY_MS, work);
  }

  private addCandidates(differences: readonly Difference[]): void {
    for (const { key } of differences) this.candidates.set(keyId(this.table, key), key);
  }

  private async scanSource(): Promise<number> {
    let [count, after]: [number, Cell[] | undefined] = [0, undefined];
    do {
      const page = await this.within((signal) => this.comparison.scanSource(after, CHUNK_ROWS, signal));
      this.addCandidates(page.differences);
      count += page.read;
      after = page.last;
    } while (after && this.candidates.size < MAX_CANDIDATES);
    return count;
  }

  private async scanMirror(): Promise<string | undefined> {
    let after: readonly string[] | undefined;
    do {
      const page = await this.within((signal) => this.comparison.scanMirror(after, CHUNK_ROWS, signal));
      if ('why' in page) return page.why;
      this.addCandidates(page.differences);
      after = page.last;
    } while (after && this.candidates.size < MAX_CANDIDATES);
    return undefined;
  }

  private async recheck(keys: readonly (readonly Cell[])[]): Promise<Difference[]> {
    const found: Difference[] = [];
    for (let from = 0; from < keys.length; from += CHUNK_ROWS)
      found.push(
        ...(await this.within((signal) => this.comparison.recheck(keys.slice(from, from + CHUNK_ROWS), signal))),
      );
    return found;
  }
}
