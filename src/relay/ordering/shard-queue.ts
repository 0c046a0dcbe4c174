import { areFromTwoServers, compareInBinlog } from '../../core/binlog.js';
import { changesKey, type RowChange } from '../../core/change.js';
import type { MergeKey, PartitionProgress } from '../checkpoint/ordering-state.js';
import { fingerprint } from '../position/watermarks.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import { Fifo } from './fifo.js';
import { compareKeys, mergeKeyOf } from './merge-key.js';

/** What the merge needs to know about the reading of a partition. */
export interface MergeInput {
  readonly partition: number;
  /** All that the partition held at `checkedAt` has been given to the merge. */
  readonly isAtEnd: boolean;
  readonly checkedAt: number;
  /** Nothing more is read until some of its events have been delivered. */
  readonly isFull: boolean;
  /** When it was last found to have grown. */
  readonly grewAt: number;
  /** The highest Kafka timestamp that has been read from it. */
  readonly appendedAt: number;
}

export interface Queued {
  readonly event: StreamEvent;
  readonly key: MergeKey | undefined;
  /** Its position is below that of the event before it, so it begins a new run. */
  stepsBackFrom: MergeKey | undefined;
}

/** One shard's events in one partition, which the merge has yet to release. */
export class ShardQueue {
  readonly events = new Fifo<Queued>();
  /** How many of them step back. */
  stepBacks = 0;
  /** The source time of its latest heartbeat. */
  heartbeatTime: number;
  /** Without a position, a heartbeat tells only that older events have been passed. */
  heartbeatAppendedAt = 0;
  /** It counts as having passed every event that was appended up to this time, in Unix milliseconds. */
  excusedUntil = Number.NEGATIVE_INFINITY;
  /** These two describe the newest events that were added, whether or not they have been released. */
  private last: MergeKey | undefined;
  private heartbeat: MergeKey | undefined;
  private lastRow: RowChange | string | undefined;

  constructor(
    readonly input: MergeInput,
    private readonly stored: PartitionProgress,
  ) {
    ({ last: this.last, heartbeat: this.heartbeat, lastRow: this.lastRow } = stored);
    this.heartbeatTime = stored.heartbeat?.time ?? 0;
  }

  get head(): Queued | undefined {
    return this.events.at(0);
  }

  /** The furthest position that has been read. */
  get reached(): MergeKey | undefined {
    const { last, heartbeat } = this;
    return last && heartbeat && compareInBinlog(last, heartbeat) > 0 ? last : (heartbeat ?? last);
  }

  add(event: StreamEvent): void {
    const key = this.isReadAgain(event) ? undefined : mergeKeyOf(event);
    const stepsBackFrom = key && this.stepsBack(event, key) ? this.reached : undefined;
    if (stepsBackFrom) {
      this.stepBacks++;
      this.forget();
    }
    if (event.kind === 'heartbeat') {
      this.heartbeatTime = event.source.time;
      if (key) this.heartbeat = key;
      else this.heartbeatAppendedAt = event.appendedAt;
    } else if (key) {
      this.last = key;
      this.lastRow = firstKeyedRowOf(event) ?? (event.kind === 'row' ? this.lastRow : undefined);
    }
    this.events.push({ event, key, stepsBackFrom });
  }

  /** Makes the head the first event of a new run. */
  markStepBack(from: MergeKey): void {
    (this.head as Queued).stepsBackFrom = from;
    this.stepBacks++;
  }

  clearStepBack(): void {
    (this.head as Queued).stepsBackFrom = undefined;
    this.stepBacks--;
  }

  /** Forgets the positions of an earlier run, which cannot be compared with those of the present one. */
  forget(): void {
    this.last = this.heartbeat = this.lastRow = undefined;
  }

  /** Whether what has been read shows that no event before this one can still come. */
  hasPassed({ event, key }: Queued): boolean {
    if (this.stepBacks > 0 || event.appendedAt <= this.excusedUntil) return true;
    if (this.heartbeatAppendedAt > event.appendedAt && this.heartbeatTime >= event.source.time) return true;
    const { reached } = this;
    if (!reached || !key) return false;
    if (areFromTwoServers(reached, key) && reached.time < key.time) return false;
    // A heartbeat may carry the id of another server than rows do, so its time alone proves nothing.
    const order = reached === this.heartbeat ? compareInBinlog(reached, key) || 1 : compareKeys(reached, key);
    return order > 0 || (order === 0 && !movesKey(event));
  }

  /** A cursor inside a message does not say which of the control events at that place have been passed. */
  private isReadAgain(event: StreamEvent): boolean {
    const { last, lastOffset } = this.stored;
    if (event.record.record.offset !== lastOffset || event.kind === 'row' || event.kind === 'ddl') return false;
    const key = mergeKeyOf(event);
    return key !== undefined && last !== undefined && compareKeys(key, last) <= 0;
  }

  /** A partition may get a BEGIN only with its first row, after a checkpoint from the middle of that transaction. */
  private isBeginOfOpen({ kind }: StreamEvent, key: MergeKey, heartbeat: MergeKey): boolean {
    return kind === 'begin' && key.file === heartbeat.file && (!this.last || compareInBinlog(key, this.last) > 0);
  }

  private stepsBack(event: StreamEvent, key: MergeKey): boolean {
    const { last, heartbeat, lastRow } = this;
    if (heartbeat && compareInBinlog(key, heartbeat) < 0 && !this.isBeginOfOpen(event, key, heartbeat)) return true;
    if (!last) return false;
    const order = compareInBinlog(key, last);
    // A vendor checkpoint may name a safe position that lies behind the rows already sent.
    if (event.kind === 'heartbeat') return order < 0 && !heartbeat && areFromTwoServers(key, last);
    if (order !== 0) return order < 0;
    const row = lastRow && firstKeyedRowOf(event);
    return !!row && fingerprint(row) === (typeof lastRow === 'string' ? lastRow : fingerprint(lastRow));
  }
}

/** Two equal rows of a table without a key may both be new, so only a row with a key can show a repeat. */
export function firstKeyedRowOf(event: StreamEvent): RowChange | undefined {
  const change = sourceChangeOf(event);
  return change && change.op !== 'ddl' && change.row === 0 && change.table.key ? change : undefined;
}

export function movesKey(event: StreamEvent): boolean {
  const change = event.change && sourceChangeOf(event);
  return change?.op === 'update' && changesKey(change);
}
