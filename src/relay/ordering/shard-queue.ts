import { areFromTwoServers, compareInBinlog } from '../../core/binlog.js';
import { changesKey, type RowChange } from '../../core/change.js';
import type { MergeKey, PartitionProgress, StepBack } from '../checkpoint/ordering-state.js';
import { fingerprint } from '../position/fingerprint.js';
import type { BinlogOrder } from './binlog-order.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import { Fifo } from './fifo.js';
import { mergeKeyOf } from './merge-key.js';
import { SAFE_WAIT_MS } from './safe-wait.js';

/** What the merge needs to know about the reading of a partition. */
export interface MergeInput {
  readonly partition: number;
  /** All that the partition held at `checkedAt` has been given to the merge. */
  readonly isAtEnd: boolean;
  readonly checkedAt: number;
  /** Nothing more is read until some of its events have been delivered, or the merge waits for it and its buffer grows. */
  readonly isFull: boolean;
  /** It is full, and its buffer cannot grow. */
  readonly isAtLimit: boolean;
  /** It cannot be read any further. */
  readonly isHalted: boolean;
  /** When it was last found to have grown. */
  readonly grewAt: number;
  /** The highest Kafka timestamp that has been read from it. */
  readonly appendedAt: number;
}

export interface Queued {
  readonly event: StreamEvent;
  readonly key: MergeKey | undefined;
  /** The partition has already had this position or a later one, so the vendor is repeating. */
  readonly stepsBack: boolean;
}

/** One shard's events in one partition, which the merge has yet to release. */
export class ShardQueue {
  readonly events = new Fifo<Queued>();
  /** The Kafka timestamp of the latest step back that has been released. */
  steppedBackAt = Number.NEGATIVE_INFINITY;
  /** The source time of its latest heartbeat. */
  heartbeatTime: number;
  /** Without a position, a heartbeat tells only that older events have been passed. */
  heartbeatAppendedAt = 0;
  /** It counts as having passed every event that was appended up to this time, in Unix milliseconds. */
  excusedUntil = Number.NEGATIVE_INFINITY;
  /** Its latest change that was released, unless it has since stepped back to that change or beyond. */
  ownChange: MergeKey | undefined;
  /** These two describe the newest events that were added, whether or not they have been released. */
  private last: MergeKey | undefined;
  private heartbeat: MergeKey | undefined;
  private lastRow: RowChange | string | undefined;
  private highestTime: number;
  /** The step backs that lie ahead, without those that a later one steps back beyond. So their keys rise. */
  private stepBacks: StepBack[];

  constructor(
    readonly input: MergeInput,
    private readonly order: BinlogOrder,
    private readonly stored: PartitionProgress,
    /** The furthest event that the merge had released by then, not counting early copies. */
    private readonly released: MergeKey | undefined,
  ) {
    ({ last: this.last, heartbeat: this.heartbeat, lastRow: this.lastRow, ownChange: this.ownChange } = stored);
    this.stepBacks = stored.stepBack ? [stored.stepBack] : [];
    this.highestTime = stored.highestTime ?? stored.last?.time ?? 0;
    this.heartbeatTime = stored.heartbeatTime ?? 0;
  }

  get head(): Queued | undefined {
    return this.events.at(0);
  }

  /** The lowest key to which a waiting event steps back. The vendor repeats all that the queue has from there on. */
  get floor(): MergeKey | undefined {
    return this.stepBacks[0]?.key;
  }

  /** The step back further on in the partition that goes to the head or beyond it, if there is one. */
  get repeatOfHead(): StepBack | undefined {
    const { floor, head } = this;
    const isRepeated = floor && head?.key && floor !== head.key && this.order.compare(floor, head.key) <= 0;
    return isRepeated ? this.stepBacks[0] : undefined;
  }

  /** Whether it has released a change that is later than this key, and shows no step back that repeats that change. */
  hasOvertaken(key: MergeKey): boolean {
    const { ownChange, floor, order } = this;
    return !!ownChange && order.compare(ownChange, key) > 0 && !(floor && order.compare(floor, ownChange) <= 0);
  }

  /** Whether events are waiting, and none that has been read is from this source time or later. */
  isAllBefore(time: number): boolean {
    return this.highestTime < time && this.events.length > 0;
  }

  /** From its own offset on, only the events show the step back that was stored. A skip may have taken it away. */
  noteRead(offset: number): void {
    const { stepBack } = this.stored;
    if (stepBack && stepBack === this.stepBacks[0] && offset >= stepBack.offset) this.stepBacks.shift();
  }

  add(event: StreamEvent): void {
    const key = this.isReadAgain(event) ? undefined : mergeKeyOf(event);
    const { offset } = event.record.record;
    this.noteRead(offset);
    if (key) this.noteRestart(event, key);
    const stepsBack = key !== undefined && event.kind !== 'heartbeat' && this.stepsBack(event, key);
    if (stepsBack) {
      this.stepBacks = [
        ...this.stepBacks.filter((earlier) => this.order.compare(earlier.key, key) < 0),
        { key, offset },
      ];
      this.heartbeat = this.lastRow = undefined;
    }
    if (event.kind === 'heartbeat') {
      this.heartbeatTime = event.source.time;
      if (key) this.heartbeat = key;
      else this.heartbeatAppendedAt = event.appendedAt;
    } else if (key) {
      this.last = key;
      this.highestTime = Math.max(this.highestTime, key.time);
      this.lastRow = firstKeyedRowOf(event) ?? (event.kind === 'row' ? this.lastRow : undefined);
    }
    this.events.push({ event, key, stepsBack });
  }

  removeHead(): void {
    const { event, key, stepsBack } = this.head as Queued;
    if (stepsBack) this.steppedBackAt = event.appendedAt;
    if (stepsBack && this.ownChange && this.order.compare(key as MergeKey, this.ownChange) <= 0)
      this.ownChange = undefined;
    if (key && event.change && !event.isBeforeRepeat) this.ownChange = key;
    event.ownChange = this.ownChange;
    if (key === this.floor) this.stepBacks.shift();
    this.events.remove(1);
  }

  /** Whether what has been read shows that no event before this one can still come. */
  hasPassed({ event, key }: Queued): boolean {
    if (event.appendedAt <= this.excusedUntil) return true;
    if (this.hasLaterHeartbeat(event)) return true;
    const { last, heartbeat } = this;
    if (!key) return false;
    // A heartbeat may carry the id of another server than rows do, so its time alone proves nothing.
    if (heartbeat && heartbeat.time >= key.time && compareInBinlog(heartbeat, key) >= 0) return true;
    // A higher position at an earlier time may be from a binlog that has ended.
    if (!last || this.highestTime < key.time) return false;
    const order = this.order.compare(last, key);
    return order > 0 || (order === 0 && !movesKey(event));
  }

  /**
   * A heartbeat that was appended a little later may still have been logged first, since partitions are written apart.
   * The event's own time does not settle that, because it can be earlier than the moment when it was logged.
   */
  private hasLaterHeartbeat({ appendedAt, source }: StreamEvent): boolean {
    const { heartbeatAppendedAt, heartbeatTime } = this;
    if (heartbeatAppendedAt <= appendedAt || heartbeatTime < source.time) return false;
    return heartbeatTime * 1000 > appendedAt || heartbeatAppendedAt > appendedAt + SAFE_WAIT_MS;
  }

  /**
   * A cursor inside a message does not say which of the control events at that place have been passed. Neither does one
   * that was found in a new log, for those that follow its last change. There, one that was passed only as an early copy
   * must count, since the new log may have no other copy.
   */
  private isReadAgain(event: StreamEvent): boolean {
    const { last, lastOffset } = this.stored;
    const isNewLog = lastOffset === undefined;
    const isAtCursor = isNewLog ? this.last === last : event.record.record.offset === lastOffset;
    if (!isAtCursor || event.kind === 'row' || event.kind === 'ddl') return false;
    const key = mergeKeyOf(event);
    const isUpTo = (end: MergeKey | undefined): boolean => !!key && !!end && this.order.compare(key, end) <= 0;
    return isUpTo(last) && (!isNewLog || isUpTo(this.released));
  }

  /** A lower position at a later time than any before is no replay. The binlog has begun again. */
  private noteRestart(event: StreamEvent, key: MergeKey): void {
    const { last, heartbeat, highestTime } = this;
    if (last && event.kind !== 'heartbeat') {
      if (this.order.compareBinlogs(last, key) < 0) this.order.noteOldUntil(highestTime, key);
      else this.order.noteNext(last, key);
    }
    // A vendor checkpoint may name a safe position that lies behind the rows already sent.
    for (const before of event.kind === 'heartbeat' ? [heartbeat] : [heartbeat, last]) {
      if (!before || compareInBinlog(key, before) >= 0 || areFromTwoServers(key, before)) continue;
      // The latest heartbeat can be from a binlog whose end is already known.
      if (this.order.compareBinlogs(before, key) < 0) continue;
      // Changes can be dated back, so in one file a later heartbeat speaks for a replay.
      if (event.kind !== 'heartbeat' && key.file === before.file && key.time < this.heartbeatTime) continue;
      const time = Math.max(before.time, highestTime);
      if (key.time > time) this.order.noteRestart({ ...before, time }, key);
    }
  }

  /** A partition may get a BEGIN only with its first row, after a checkpoint from the middle of that transaction. */
  private isBeginOfOpen({ kind }: StreamEvent, key: MergeKey, heartbeat: MergeKey): boolean {
    return kind === 'begin' && key.file === heartbeat.file && (!this.last || compareInBinlog(key, this.last) > 0);
  }

  private isBehind(key: MergeKey, heartbeat: MergeKey): boolean {
    if (key.time > heartbeat.time || this.order.compareBinlogs(key, heartbeat) > 0) return false;
    return compareInBinlog(key, heartbeat) < 0;
  }

  private stepsBack(event: StreamEvent, key: MergeKey): boolean {
    const { last, heartbeat, lastRow } = this;
    if (heartbeat && this.isBehind(key, heartbeat) && !this.isBeginOfOpen(event, key, heartbeat)) return true;
    if (!last) return false;
    const order = this.order.compare(key, last);
    if (order !== 0) return order < 0;
    if (event.kind === 'begin') return true;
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
