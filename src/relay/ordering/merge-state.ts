// The merge releases events before the sink accepts them. The stored state must match the sink's cursors, so it is
// computed from the accepted events only.
import { type BinlogPosition, compareInBinlog } from '../../core/binlog.js';
import type { MergedShard, PartitionProgress, StoredMerge } from '../checkpoint/ordering-state.js';
import { fingerprint } from '../position/fingerprint.js';
import { BinlogOrder } from './binlog-order.js';
import type { StreamEvent } from './event.js';
import { mergeKeyOf } from './merge-key.js';
import { firstKeyedRowOf } from './shard-queue.js';

export interface ShardState {
  readonly merged: MergedShard;
  readonly partitions: ReadonlyMap<number, PartitionProgress>;
}

export type MergeState = ReadonlyMap<string, ShardState>;

/** By partition, what was stored for it. A partition has nothing if its cursor has been moved or has never been merged. */
export type StoredMerges = ReadonlyMap<number, readonly StoredMerge[] | undefined>;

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
    const { run, released, lastChange, earlyChange, statements, restarts } = furthest;
    const partitions = entries.map(([partition, entry]) => {
      const { last, lastOffset, highestTime, lastRow, heartbeat, heartbeatTime, stepBack } = entry;
      const ownChange = isRestarted ? undefined : entry.ownChange;
      const progress = { last, lastOffset, highestTime, lastRow, ownChange, heartbeat, heartbeatTime, stepBack };
      return [partition, progress] as const;
    });
    const merged = isRestarted
      ? { run: run + 1, restarts }
      : { run, released, lastChange, earlyChange, statements, restarts };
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
    if (!event.binlog && event.kind !== 'heartbeat') continue;
    let draft = drafts.get(event.shard);
    if (!draft) {
      draft = new Draft(state.get(event.shard));
      drafts.set(event.shard, draft);
    }
    draft.add(event);
  }
  return new Map([...state, ...[...drafts].map(([shard, draft]) => [shard, draft.finish()] as const)]);
}

function compareProgress(a: MergedShard, b: MergedShard): number {
  if (a.run !== b.run) return a.run - b.run;
  if (a.released && b.released) return new BinlogOrder(a.restarts ?? b.restarts).compare(a.released, b.released);
  return Number(!!a.released) - Number(!!b.released);
}

/** Collects the last events of each partition, so that only those are fingerprinted. */
class Draft {
  private merged: MergedShard;
  private readonly partitions: Map<number, PartitionProgress>;
  private readonly lasts = new Map<number, StreamEvent>();
  private readonly highestTimes = new Map<number, number>();
  private readonly firstRows = new Map<number, StreamEvent>();

  constructor(state: ShardState | undefined) {
    this.merged = state?.merged ?? { run: 0 };
    this.partitions = new Map(state?.partitions);
  }

  add(event: StreamEvent): void {
    const { partition, kind, source } = event;
    const known = this.partitions.get(partition);
    this.merged = event.merged ?? this.merged;
    if (kind === 'heartbeat') {
      const heartbeat = mergeKeyOf(event) ?? known?.heartbeat;
      this.partitions.set(partition, { ...known, heartbeat, heartbeatTime: source.time });
      return;
    }
    // A heartbeat from before a step back no longer says how far the partition has come.
    if (known?.heartbeat && compareInBinlog(event.binlog as BinlogPosition, known.heartbeat) < 0)
      this.partitions.set(partition, { ...known, heartbeat: undefined });
    this.highestTimes.set(partition, Math.max(source.time, this.highestTimes.get(partition) ?? 0));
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
        highestTime: Math.max(known?.highestTime ?? 0, this.highestTimes.get(partition) ?? 0),
        lastRow,
        ownChange: event.ownChange,
        stepBack: event.stepBack,
      });
    }
    return { merged: this.merged, partitions: this.partitions };
  }
}
