import type { Cell, RowChange } from '../../core/change.js';
import { digest } from '../../core/digest.js';
import type { Mirror } from '../../core/mirror.js';
import { keyCells, keyId, type SourceTable } from '../../core/table-source.js';
import type { Backfill, Route } from '../relay.js';
import { findExtraKeys, type LoadOrigin, loadedChanges } from './tables.js';

const KEYS_A_QUESTION = 1000;

export type Difference = {
  readonly kind: 'differs' | 'missing' | 'extra';
  readonly key: readonly Cell[];
  /** This is a hash of the source's row, which tells whether that has changed since. */
  readonly image: string;
};

/** `last` is missing at the table's end. */
export interface Page<Last> {
  readonly read: number;
  readonly differences: readonly Difference[];
  readonly last?: Last;
}

/** Compares parts of one table with its mirror, and writes to neither. A difference may only be waiting in the stream. */
export class Comparison {
  private readonly mirror: Mirror;

  constructor(
    private readonly route: Route,
    private readonly backfill: Backfill,
    private readonly table: SourceTable,
    private readonly origin: LoadOrigin,
  ) {
    this.mirror = route.sink.mirror as Mirror;
  }

  /** Looks for the source's next rows in the mirror. */
  async scanSource(
    after: readonly Cell[] | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Page<Cell[]> & { rows: Cell[][] }> {
    const { table } = this;
    const rows = await this.backfill.source.chunk(table, after, limit, signal);
    const results = await this.compare(rows, signal);
    const differences = rows.flatMap((row, i): Difference[] => {
      const kind = results[i];
      return kind === 'differs' || kind === 'missing' ? [{ kind, key: keyCells(table, row), image: imageOf(row) }] : [];
    });
    const last = rows.length === limit ? keyCells(table, rows.at(-1) as Cell[]) : undefined;
    return { read: rows.length, rows, differences, last };
  }

  /** Looks for the mirror's next keys in the source, or returns why that cannot be done. */
  async scanMirror(
    after: readonly string[] | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Page<readonly string[]> | { readonly why: string }> {
    const { route, backfill, table } = this;
    const page = await this.mirror.keys(table, after, limit, signal);
    if ('why' in page) return page;
    const keys = page.keys.map((texts) => backfill.source.parseKey(table, texts));
    const extra = await findExtraKeys(route, backfill, table, keys, this.origin, signal);
    const differences = extra.map(
      (i): Difference => ({ kind: 'extra', key: keys[i] as Cell[], image: imageOf(undefined) }),
    );
    return { read: page.last ? limit : keys.length, differences, last: page.last };
  }

  /** Returns those of the keys whose rows are wrong now. */
  async recheck(keys: readonly (readonly Cell[])[], signal: AbortSignal): Promise<Difference[]> {
    const { table, backfill } = this;
    const found: Difference[] = [];
    for (let from = 0; from < keys.length; from += KEYS_A_QUESTION) {
      const some = keys.slice(from, from + KEYS_A_QUESTION);
      const rows = await backfill.source.rows(table, some, signal);
      const results = await this.compare(rows, signal);
      const byKey = new Map(rows.map((row, i) => [keyId(table, keyCells(table, row)), { row, result: results[i] }]));
      const mirrored = await this.mirror.has(table, some, signal);
      for (const [i, key] of some.entries()) {
        const { row, result = 'unwanted' } = byKey.get(keyId(table, key)) ?? {};
        const kind = result === 'unwanted' ? mirrored[i] && 'extra' : result !== 'same' && result;
        if (kind) found.push({ kind, key, image: imageOf(kind === 'extra' ? undefined : row) });
      }
    }
    return found;
  }

  /** Returns the differences that were found before too, with the source's row as it was then. */
  unchanged(before: readonly Difference[], now: readonly Difference[]): Difference[] {
    const images = new Map(before.map(({ key, image }) => [keyId(this.table, key), image]));
    return now.filter(({ key, image }) => images.get(keyId(this.table, key)) === image);
  }

  /** A row is `unwanted` if the sink's filter leaves it out. */
  private async compare(
    rows: readonly Cell[][],
    signal: AbortSignal,
  ): Promise<('same' | 'differs' | 'missing' | 'unwanted')[]> {
    const changes = loadedChanges(this.route, this.table, rows, this.origin);
    const wanted = changes.filter((change): change is RowChange => change !== undefined);
    const results = wanted.length > 0 ? await this.mirror.compare(wanted, signal) : [];
    let next = 0;
    return changes.map((change) => (change ? (results[next++] ?? 'missing') : 'unwanted'));
  }
}

/** The hash is short, since it is stored with the state and must not give the row away. */
function imageOf(row: readonly Cell[] | undefined): string {
  return digest(JSON.stringify(row ?? null)).slice(0, 4);
}
