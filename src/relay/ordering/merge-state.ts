// The merge releases events before the sink accepts them. The stored state must match the sink's cursors, so it is
// computed from the accepted events only.
import { digest } from '../../core/digest.js';
import type { MergedShard, MergeKey, PartitionProgress, StoredMerge } from '../checkpoint/ordering-state.js';
import { fingerprint } from '../position/watermarks.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import { compareKeys, laterKey, mergeKeyOf } from './merge-key.js';
import { firstKeyedRowOf } from './shard-queue.js';

const STATEMENTS_KEPT = 8;

export interface ShardState {
  readonly merged: MergedShard;
  readonly partitions: ReadonlyMap<number, PartitionProgress>;
}

export type MergeState = ReadonlyMap<string, ShardState>;

/** By partition, what was stored for it. A partition has nothing if its cursor has been moved or has never been merged. */
export type StoredMerges = ReadonlyMap<number, readonly StoredMerge[] | undefined>;

export function statementOf(event: StreamEvent): string {
  const change = sourceChangeOf(event);
  return digest(String(event.source.position), change?.op === 'ddl' ? change.sql : '').slice(0, 12);
}

export function afterRelease(state: MergedShard, event: StreamEvent, key: MergeKey): MergedShard {
  if (event.isIgnored) return state;
  const { run, released, lastChange, statements } = state;
  const isStatement = sourceChangeOf(event)?.op === 'ddl';
  return {
    run,
    released: laterKey(released, key),
    lastChange: event.change ? laterKey(lastChange, key) : lastChange,
    statements: isStatement ? [...(statements ?? []), statementOf(event)].slice(-STATEMENTS_KEPT) : statements,
  };
}

/** Partitions are saved one by one, so after a crash some can be behind the others. The furthest counts. */
export function readMergeState(stored: StoredMerges): MergeState {
  const byShard = new Map<string, [number, StoredMerge][]>();
  for (const [partition, shards = []] of stored) {
    for (const entry of shards) byShard.set(entry.shard, [...(byShard.get(entry.shard) ?? []), [partition, entry]]);
  }
  // A cursor that comes from outside the merge may lie before what was released, and its changes are not late.
  const isRestarted = [...stored.values()].includes(undefined);
  const state = new Map<string, ShardState>();
  for (const [shard, entries] of byShard) {
    const [furthest] = entries.map(([, entry]) => entry).sort((a, b) => compareProgress(b, a)) as [StoredMerge];
    const { run, released, lastChange, statements } = furthest;
    const partitions = entries
      .filter(([, entry]) => entry.run === run)
      .map(
        ([partition, { last, lastOffset, lastRow, heartbeat }]) =>
          [partition, { last, lastOffset, lastRow, heartbeat }] as const,
      );
    const merged = isRestarted ? { run: run + 1 } : { run, released, lastChange, statements };
    state.set(shard, { merged, partitions: new Map(partitions) });
  }
  return state;
}

export function storedMergeOf(state: MergeState, partition: number): StoredMerge[] {
  return [...state].map(([shard, { merged, partitions }]) => ({ shard, ...merged, ...partitions.get(partition) }));
}

export function mergeStateAfter(state: MergeState, events: readonly StreamEvent[]): MergeState {
  const drafts = new Map<string, Draft>();
  for (const event of events) {
    const key = mergeKeyOf(event);
    if (!key) continue;
    let draft = drafts.get(event.shard);
    if (!draft) {
      draft = new Draft(state.get(event.shard));
      drafts.set(event.shard, draft);
    }
    draft.add(event, key);
  }
  return new Map([...state, ...[...drafts].map(([shard, draft]) => [shard, draft.finish()] as const)]);
}

function compareProgress(a: MergedShard, b: MergedShard): number {
  if (a.run !== b.run) return a.run - b.run;
  return a.released && b.released ? compareKeys(a.released, b.released) : Number(!!a.released) - Number(!!b.released);
}

/** Collects the last events of each partition, so that only those are fingerprinted. */
class Draft {
  private merged: MergedShard;
  private partitions: Map<number, PartitionProgress>;
  private readonly lasts = new Map<number, StreamEvent>();
  private readonly firstRows = new Map<number, StreamEvent>();

  constructor(state: ShardState | undefined) {
    this.merged = state?.merged ?? { run: 0 };
    this.partitions = new Map(state?.partitions);
  }

  add(event: StreamEvent, key: MergeKey): void {
    const { partition, run, kind } = event;
    if (run > this.merged.run) {
      this.merged = { run };
      for (const map of [this.partitions, this.lasts, this.firstRows]) map.clear();
    }
    if (kind === 'heartbeat') {
      this.partitions.set(partition, { ...this.partitions.get(partition), heartbeat: key });
      return;
    }
    this.merged = afterRelease(this.merged, event, key);
    this.lasts.set(partition, event);
    if (firstKeyedRowOf(event)) this.firstRows.set(partition, event);
  }

  finish(): ShardState {
    for (const [partition, event] of this.lasts) {
      const known = this.partitions.get(partition);
      const firstRow = this.firstRows.get(partition);
      const row = firstRow && firstKeyedRowOf(firstRow);
      const lastRow = event.kind !== 'row' ? undefined : row ? fingerprint(row) : known?.lastRow;
      this.partitions.set(partition, {
        ...known,
        last: mergeKeyOf(event),
        lastOffset: event.record.record.offset,
        lastRow,
      });
    }
    return { merged: this.merged, partitions: this.partitions };
  }
}
