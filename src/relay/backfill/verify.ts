import type { Cell, RowChange } from '../../core/change.js';
import { withTimeout } from '../../core/clock.js';
import type { Mirror } from '../../core/sink.js';
import { keyCells, keyId, type SourceTable } from '../../core/table-source.js';
import type { Backfill, Relay, Route } from '../relay.js';
import { findExtraKeys, type LoadOrigin, loadedChanges } from './tables.js';

interface Difference {
  readonly kind: 'differs' | 'missing' | 'extra';
  readonly key: readonly Cell[];
}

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

  constructor(
    private readonly relay: Relay,
    private readonly route: Route,
    private readonly backfill: Backfill,
    private readonly table: SourceTable,
  ) {}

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
      const found = await this.compare(open, extrasUnknown === undefined);
      if (found.length > 0) await catchUp();
      const before = new Map(found.map(({ key, image }) => [keyId(this.table, key), image]));
      const again = await this.compare(
        found.map(({ key }) => key),
        extrasUnknown === undefined,
      );
      const isUnchanged = ({ key, image }: (typeof again)[number]): boolean =>
        before.get(keyId(this.table, key)) === image;
      // A difference must be seen in two rounds, because a row can also change and then change back.
      const confirmed = round > 0 ? again.filter(isUnchanged) : [];
      differences.push(...confirmed.map(({ kind, key }) => ({ kind, key })));
      open = again.filter((difference) => round === 0 || !isUnchanged(difference)).map(({ key }) => key);
    }
    return { rows, differences, isCutShort, unsettled: open.length, extrasUnknown };
  }

  private get mirror(): Mirror {
    return this.route.sink.mirror as Mirror;
  }

  private get loadOrigin(): LoadOrigin {
    return { format: this.relay.format.name, partition: 0, offset: 0, timestamp: this.relay.clock.now(), serial: 0 };
  }

  private within<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return withTimeout(this.relay.clock, QUERY_MS, work);
  }

  private addCandidate(key: readonly Cell[]): void {
    this.candidates.set(keyId(this.table, key), key);
  }

  /** Compares each row with the mirror. A row is `unwanted` if the sink's filter leaves it out. */
  private async compareRows(rows: readonly Cell[][]): Promise<('same' | 'differs' | 'missing' | 'unwanted')[]> {
    const changes = loadedChanges(this.route, this.table, rows, this.loadOrigin);
    const wanted = changes.filter((change): change is RowChange => change !== undefined);
    const results = await this.within((signal) => this.mirror.compare(wanted, signal));
    let next = 0;
    return changes.map((change) => (change ? (results[next++] ?? 'missing') : 'unwanted'));
  }

  private async scanSource(): Promise<number> {
    const { table, backfill } = this;
    let [count, after]: [number, Cell[] | undefined] = [0, undefined];
    while (this.candidates.size < MAX_CANDIDATES) {
      const from = after;
      const rows: Cell[][] = await this.within((signal) => backfill.source.chunk(table, from, CHUNK_ROWS, signal));
      for (const [i, result] of (await this.compareRows(rows)).entries()) {
        if (result === 'differs' || result === 'missing') this.addCandidate(keyCells(table, rows[i] as Cell[]));
      }
      count += rows.length;
      if (rows.length < CHUNK_ROWS) break;
      after = keyCells(table, rows.at(-1) as Cell[]);
    }
    return count;
  }

  private async scanMirror(): Promise<string | undefined> {
    const { table, backfill } = this;
    let after: readonly string[] | undefined;
    while (this.candidates.size < MAX_CANDIDATES) {
      const page = await this.within((signal) => this.mirror.keys(table, after, CHUNK_ROWS, signal));
      if ('why' in page) return page.why;
      if (page.keys.length === 0) break;
      const keys = page.keys.map((texts) => backfill.source.parseKey(table, texts));
      const extra = await this.within((signal) =>
        findExtraKeys(this.route, backfill, table, keys, this.loadOrigin, signal),
      );
      for (const i of extra) this.addCandidate(keys[i] as Cell[]);
      after = page.last;
    }
    return undefined;
  }

  /** Returns the keys whose rows are wrong now, each with the source's row as text. */
  private async compare(
    keys: readonly (readonly Cell[])[],
    seeksExtras: boolean,
  ): Promise<(Difference & { image: string })[]> {
    const { table, backfill } = this;
    const found: (Difference & { image: string })[] = [];
    for (let from = 0; from < keys.length; from += CHUNK_ROWS) {
      const some = keys.slice(from, from + CHUNK_ROWS);
      const rows = await this.within((signal) => backfill.source.rows(table, some, signal));
      const results = await this.compareRows(rows);
      const byKey = new Map(rows.map((row, i) => [keyId(table, keyCells(table, row)), { row, result: results[i] }]));
      const mirrored = seeksExtras ? await this.within((signal) => this.mirror.has(table, some, signal)) : [];
      for (const [i, key] of some.entries()) {
        const { row, result = 'unwanted' } = byKey.get(keyId(table, key)) ?? {};
        const kind = result === 'unwanted' ? mirrored[i] && 'extra' : result !== 'same' && result;
        if (kind) found.push({ kind, key, image: JSON.stringify(row ?? null) });
      }
    }
    return found;
  }
}
