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

/** Releases one shard's events from all partitions, in the order of its binlog. */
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
      if (next ? this.waitsForOthers(next) : this.waitsForNextRun(stepBacks)) return;
      if (next) this.releaseHead(this.orderKeyMoves(next), stepBacks, out);
      else if (stepBacks.length === 0) return;
      else {
        beginNextRun(this.queues, stepBacks, this.state.released?.time ?? 0);
        this.state = { run: this.state.run + 1 };
        this.keyMoves = undefined;
      }
    }
  }

  /** Stops waiting for partitions whose buffers are full of other shards' events, which wait in their turn. */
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

  /** A partition that was idle before the binlog began again has no earlier event of its own to step back from. */
  private isFromNewBinlog(key: MergeKey): boolean {
    const { released } = this.state;
    return (
      released !== undefined &&
      key.file < released.file &&
      key.time > released.time &&
      !areFromTwoServers(key, released)
    );
  }

  private earliest(stepBacks: readonly StepBack[]): ShardQueue | undefined {
    let best: ShardQueue | undefined;
    let bestKey: MergeKey | undefined;
    for (const queue of this.queues) {
      const key = queue.head?.key;
      if (!key || (bestKey && compareKeys(key, bestKey) >= 0)) continue;
      if (stepBacks.length > 0 && !isInPresentRun(queue, stepBacks)) continue;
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
      if (queue === next || (queue.head && (!needsAllRows || queue.input.isFull)) || queue.hasPassed(head)) continue;
      behind ??= [];
      behind.push(queue);
    }
    return (
      behind !== undefined && this.waitsFor(head.event, behind, (queue) => safeTimeOf(head.event, queue, this.queues))
    );
  }

  private waitsForNextRun(stepBacks: readonly StepBack[]): boolean {
    const [first] = stepBacks.toSorted((a, b) => a.from.time - b.from.time);
    if (!first) return false;
    const undecided = this.queues.filter((queue) => queue.stepBacks === 0 && !isWellBeyond(queue, first));
    return this.waitsFor(first.event, undecided, () => safeTimeOfStepBack(first.event, this.queues));
  }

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
    const { run, released, lastChange, statements } = this.state;
    queue.events.remove(1);
    event.run = run;
    event.isBeforeRepeat = stepBacks.some(({ from }) => compareInBinlog(from, key) < 0);
    if (event.kind === 'begin' || event.kind === 'end') {
      event.isIgnored = released !== undefined && compareKeys(key, released) <= 0;
    } else if (sourceChangeOf(event)?.op === 'ddl' && statements?.includes(statementOf(event))) {
      event.isIgnored = true;
      event.change = undefined;
    } else if (event.change && lastChange && compareKeys(key, lastChange) < 0) {
      event.change = { ...event.change, origin: { ...event.change.origin, outOfOrder: true } };
    }
    this.state = afterRelease(this.state, event, key);
    out.push(event);
  }
}
