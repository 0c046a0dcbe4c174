import { areFromTwoServers, compareInBinlog } from '../../core/binlog.js';
import type { MergedShard, MergeKey } from '../checkpoint/ordering-state.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import { KeyMoves } from './key-moves.js';
import { compareKeys } from './merge-key.js';
import { afterRelease, statementOf } from './merge-state.js';
import { safeTimeOf, safeTimeOfStepBack } from './safe-wait.js';
import { type MergeInput, movesKey, type Queued, type ShardQueue } from './shard-queue.js';
import { beginNextRun, isInPresentRun, isWellBeyond, type StepBack, stepBacksOf } from './step-backs.js';

/** What the next event of a shard waits for. */
export interface Wait {
  readonly event: StreamEvent;
  /** Each partition that may still bring an earlier event, and from when a look at its end proves that it will not. */
  readonly inputs: readonly { readonly input: MergeInput; readonly safeAt: number }[];
}

/** Two partitions may get the records of one moment this far apart, in milliseconds. */
const APPEND_SKEW_MS = 1000;

/**
 * Releases one shard's events from all partitions, in the order of its binlog. An event is released once no partition
 * can still bring an earlier one. For example, with events at these binlog positions:
 *
 *     partition 0:  100  130
 *     partition 1:  110
 *
 * 100 and 110 are released. 130 waits, since partition 1 may still bring 120. It is released when partition 1 shows a
 * later event or vendor checkpoint, or has stayed empty for the time that safe-wait.ts gives.
 */
export class ShardMerge {
  /** It is set by each `release`, if an event must wait. */
  wait: Wait | undefined;
  private keyMoves: KeyMoves | undefined;

  constructor(
    readonly queues: readonly ShardQueue[],
    private state: MergedShard,
  ) {}

  /** Appends to `out` every event that all partitions have passed. */
  release(out: StreamEvent[]): void {
    this.wait = undefined;
    for (;;) {
      for (const queue of this.queues) this.releaseUnordered(queue, out);
      const stepBacks = stepBacksOf(this.queues);
      const next = this.earliest(stepBacks);
      const mustWait = next ? this.waitsForOthers(next) : this.waitsForNextRun(stepBacks);
      if (mustWait) return;
      if (next) this.releaseHead(this.orderKeyMoves(next), stepBacks, out);
      else if (stepBacks.length === 0) return;
      else {
        beginNextRun(this.queues, stepBacks, this.state.released?.time ?? 0);
        this.state = { run: this.state.run + 1 };
        this.keyMoves = undefined;
      }
    }
  }

  /** Ends a deadlock: stops waiting for partitions whose buffers are full of other shards' waiting events. */
  excuseFullPartitions(): void {
    const appendedAt = this.wait?.event.appendedAt ?? Number.NEGATIVE_INFINITY;
    for (const queue of this.queues) {
      if (queue.input.isFull) queue.excusedUntil = Math.max(appendedAt, queue.input.appendedAt - APPEND_SKEW_MS);
    }
  }

  /** Heartbeats need no order, and an event without a position can be given none. */
  private releaseUnordered(queue: ShardQueue, out: StreamEvent[]): void {
    for (let { head } = queue; head && !head.stepsBackFrom; { head } = queue) {
      const { event, key } = head;
      if (key && event.kind !== 'heartbeat') {
        if (this.isFromNewBinlog(key)) queue.markStepBack(this.state.released as MergeKey);
        return;
      }
      event.run = this.state.run;
      event.isIgnored = event.kind === 'begin' || event.kind === 'end';
      queue.events.remove(1);
      out.push(event);
    }
  }

  /** A lower file at a later time shows a new binlog, even in an idle partition that has no earlier event to compare with. */
  private isFromNewBinlog(key: MergeKey): boolean {
    const { released } = this.state;
    if (!released || areFromTwoServers(key, released)) return false;
    return key.file < released.file && key.time > released.time;
  }

  private earliest(stepBacks: readonly StepBack[]): ShardQueue | undefined {
    let best: ShardQueue | undefined;
    let bestKey: MergeKey | undefined;
    for (const queue of this.queues) {
      const key = queue.head?.key;
      const isEarliest = key !== undefined && (!bestKey || compareKeys(key, bestKey) < 0);
      if (!isEarliest) continue;
      const isInLaterRun = stepBacks.length > 0 && !isInPresentRun(queue, stepBacks);
      if (isInLaterRun) continue;
      best = queue;
      bestKey = key;
    }
    return best;
  }

  private waitsForOthers(next: ShardQueue): boolean {
    const head = next.head as Queued;
    const needsAllRows = movesKey(head.event);
    let behind: ShardQueue[] | undefined;
    for (const queue of this.queues) {
      // A queued event is not earlier than `head`. But a key change needs every row at its position, if they fit.
      const showsLaterEvent = queue.head !== undefined && (!needsAllRows || queue.input.isFull);
      if (queue === next || showsLaterEvent || queue.hasPassed(head)) continue;
      behind ??= [];
      behind.push(queue);
    }
    return (
      behind !== undefined && this.waitsFor(head.event, behind, (queue) => safeTimeOf(head.event, queue, this.queues))
    );
  }

  /** The present run has no event left. The next one waits for the partitions that may still show their step back. */
  private waitsForNextRun(stepBacks: readonly StepBack[]): boolean {
    const [first] = stepBacks.toSorted((a, b) => a.from.time - b.from.time);
    if (!first) return false;
    const undecided = this.queues.filter((queue) => queue.stepBacks === 0 && !isWellBeyond(queue, first));
    return this.waitsFor(first.event, undecided, () => safeTimeOfStepBack(first.event, this.queues));
  }

  /** Sets `wait` and answers true, unless each of the queues' partitions was seen at its end after its safe time. */
  private waitsFor(
    event: StreamEvent,
    queues: readonly ShardQueue[],
    safeTime: (queue: ShardQueue) => number,
  ): boolean {
    const inputs = queues
      .map((queue) => ({ input: queue.input, safeAt: safeTime(queue) }))
      .filter(({ input, safeAt }) => !input.isAtEnd || input.checkedAt < safeAt);
    this.wait = inputs.length > 0 ? { event, inputs } : undefined;
    return inputs.length > 0;
  }

  private orderKeyMoves(next: ShardQueue): ShardQueue {
    const { event, key } = next.head as Queued & { key: MergeKey };
    if (!movesKey(event)) return next;
    if (!this.keyMoves?.isFor(key)) this.keyMoves = new KeyMoves(key, this.queues);
    return this.keyMoves.choose(next);
  }

  private releaseHead(queue: ShardQueue, stepBacks: readonly StepBack[], out: StreamEvent[]): void {
    const { event, key } = queue.head as Queued & { key: MergeKey };
    const { run, released } = this.state;
    queue.events.remove(1);
    event.run = run;
    event.isBeforeRepeat = stepBacks.some(({ from }) => compareInBinlog(from, key) < 0);
    if (event.kind === 'begin' || event.kind === 'end') {
      // The vendor may send a BEGIN or a COMMIT to every partition. Only the first copy counts.
      event.isIgnored = released !== undefined && compareKeys(key, released) <= 0;
    } else if (isCopyOfStatement(event, this.state)) {
      event.isIgnored = true;
      event.change = undefined;
    } else if (event.change && isLate(key, this.state)) {
      event.change = { ...event.change, origin: { ...event.change.origin, outOfOrder: true } };
    }
    this.state = afterRelease(this.state, event, key);
    out.push(event);
  }
}

/** The vendor may send a DDL statement to every partition. */
function isCopyOfStatement(event: StreamEvent, { statements }: MergedShard): boolean {
  return sourceChangeOf(event)?.op === 'ddl' && statements?.includes(statementOf(event)) === true;
}

/** A change from later in the binlog has already been released. */
function isLate(key: MergeKey, { lastChange }: MergedShard): boolean {
  return lastChange !== undefined && compareKeys(key, lastChange) < 0;
}
