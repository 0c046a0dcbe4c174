import { areFromTwoServers } from '../../core/binlog.js';
import { digest } from '../../core/digest.js';
import type { MergedShard, MergeKey } from '../checkpoint/ordering-state.js';
import type { BinlogOrder } from './binlog-order.js';
import { flaggedOutOfOrder, type StreamEvent, sourceChangeOf } from './event.js';
import { KeyMoves } from './key-moves.js';
import { SAFE_WAIT_MS, safeTimeOf, safeTimeOfStepBack } from './safe-wait.js';
import { type MergeInput, movesKey, type Queued, type ShardQueue } from './shard-queue.js';

type Ordered = Queued & { readonly key: MergeKey };

/** What the next event of a shard waits for. */
export interface Wait {
  readonly event: StreamEvent;
  /** Each partition that may still bring an earlier event, and from when a look at its end proves that it will not. */
  readonly inputs: readonly { readonly input: MergeInput; readonly safeAt: number }[];
}

/** Two partitions may get the records of one moment this far apart, in milliseconds. */
const APPEND_SKEW_MS = 1000;
const STATEMENTS_KEPT = 8;

/**
 * Releases one shard's events from all partitions, in the order of its binlog. An event is released once no partition
 * can still bring an earlier one. For example, with events at these binlog positions:
 *
 *     partition 0:  100  130
 *     partition 1:  110
 *
 * 100 and 110 are released. 130 waits, since partition 1 may still bring 120. It is released when partition 1 shows a
 * later event or vendor checkpoint, or has stayed empty for the time that safe-wait.ts gives.
 *
 * When the vendor repeats a part of the binlog, positions step back, and a partition has several copies of an event:
 *
 *     partition 0:  100  130 | 100  130
 *     partition 1:           | 110
 *
 * The last copies are always released in the binlog's order, so the sink ends up right. An early copy goes in that order
 * too, unless it stands in the way of a last copy. Here that gives 100, 130, 100, 110, 130.
 */
export class ShardMerge {
  /** It is set by each `release`, if an event must wait. */
  wait: Wait | undefined;
  private keyMoves: KeyMoves | undefined;
  /** A repeat has gone before these queues' latest changes, so they are expected to step back too. */
  private readonly overtakers = new Set<ShardQueue>();

  constructor(
    readonly queues: readonly ShardQueue[],
    private readonly order: BinlogOrder,
    private state: MergedShard,
  ) {}

  /** Appends to `out` every event that all partitions have passed. */
  release(out: StreamEvent[]): void {
    this.wait = undefined;
    for (const queue of this.queues) if (queue.input.isAtEnd) queue.noteRead(Number.POSITIVE_INFINITY);
    for (;;) {
      for (const queue of this.queues) this.releaseUnordered(queue, out);
      const next = this.earliest();
      if (!next || this.waitsForReplay(next) || this.waitsForOthers(next) || this.waitsForReading(next)) return;
      this.releaseHead(this.orderKeyMoves(next), out);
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
    for (let { head } = queue; head; { head } = queue) {
      const { event, key } = head;
      if (key && event.kind !== 'heartbeat') {
        this.noteRestart(key);
        return;
      }
      event.isIgnored = event.kind === 'begin' || event.kind === 'end';
      queue.removeHead();
      out.push(event);
    }
  }

  /** A partition that was idle before the binlog began again has no earlier event of its own to show that. */
  private noteRestart(key: MergeKey): void {
    const { released } = this.state;
    if (released && key.file < released.file && key.time > released.time && !areFromTwoServers(key, released))
      this.order.noteRestart(released, key);
  }

  /** A last copy may not overtake an event to which another partition has yet to step back. */
  private earliest(): ShardQueue | undefined {
    const { queues, order } = this;
    let best: ShardQueue | undefined;
    let bestKey: MergeKey | undefined;
    for (const queue of queues) {
      const key = queue.head?.key;
      if (!key) continue;
      const rank = bestKey ? order.compare(key, bestKey) : -1;
      if (rank > 0) continue;
      const isLastCopy = !this.isBeforeRepeat(queue);
      if (isLastCopy && (rank === 0 || this.isBeyondFloor(key))) continue;
      best = queue;
      bestKey = key;
    }
    return queues.find((queue) => queue !== best && this.hidesStepBack(queue)) ?? best;
  }

  private isBeyondFloor(key: MergeKey): boolean {
    for (const { floor, head } of this.queues) {
      if (floor && floor !== head?.key && this.order.compare(floor, key) <= 0) return true;
    }
    return false;
  }

  private isBeforeRepeat(queue: ShardQueue): boolean {
    return queue.repeatOfHead !== undefined || this.hidesStepBack(queue);
  }

  /** A full buffer may end before the queue's own step back. Then only the time of appending tells the copies apart. */
  private hidesStepBack({ input, head, floor, steppedBackAt }: ShardQueue): boolean {
    if (!input.isAtLimit || !head?.key || floor) return false;
    const { event, key } = head as Ordered;
    return this.queues.some(
      ({ head: other }) =>
        other?.stepsBack &&
        this.order.compare((other as Ordered).key, key) <= 0 &&
        event.appendedAt <= other.event.appendedAt &&
        steppedBackAt < other.event.appendedAt - SAFE_WAIT_MS,
    );
  }

  /**
   * The vendor begins again in all partitions, and the merge must know how far back each goes. In a long replay, one may
   * step back only when the replay comes to its latest change, so it is waited for there too.
   */
  private waitsForReplay(next: ShardQueue): boolean {
    const { event, key, stepsBack } = next.head as Ordered;
    if (!stepsBack && this.overtakers.size === 0) return false;
    const expected = stepsBack
      ? this.queues
      : [...this.overtakers].filter((queue) => !queue.head && !queue.hasOvertaken(key));
    const undecided = expected.filter(
      ({ input }) => input !== next.input && !input.isAtLimit && input.appendedAt <= event.appendedAt + SAFE_WAIT_MS,
    );
    return this.waitsFor(event, undecided, () => safeTimeOfStepBack(event, this.queues));
  }

  private waitsForOthers(next: ShardQueue): boolean {
    const head = next.head as Queued;
    const needsAllRows = movesKey(head.event);
    let behind: ShardQueue[] | undefined;
    for (const queue of this.queues) {
      // A queued event is not earlier than `head`. But a key change needs every row at its position, if they fit.
      const showsLaterEvent = queue.head !== undefined && (!needsAllRows || queue.input.isAtLimit || queue.floor);
      if (queue === next || showsLaterEvent || queue.hasPassed(head)) continue;
      behind ??= [];
      behind.push(queue);
    }
    return (
      behind !== undefined && this.waitsFor(head.event, behind, (queue) => safeTimeOf(head.event, queue, this.queues))
    );
  }

  /**
   * Positions can mislead until the other partitions have been read as far. One may be about to step back, which must be
   * known before its early copies go. Or its older events may be from a binlog that has ended, and a halt can hide that.
   */
  private waitsForReading(next: ShardQueue): boolean {
    const { event, key } = next.head as Ordered;
    const unread = this.queues.filter((queue) => {
      const { isFull, isHalted, appendedAt } = queue.input;
      return !isFull && ((appendedAt <= event.appendedAt && !isHalted) || queue.isAllBefore(key.time));
    });
    return unread.length > 0 && this.waitsFor(event, unread, () => 0);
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
    const { event, key, stepsBack } = next.head as Ordered;
    if (stepsBack || this.isBeforeRepeat(next)) this.keyMoves = undefined;
    if (!movesKey(event) || this.isBeforeRepeat(next)) return next;
    if (!this.keyMoves?.isFor(key)) this.keyMoves = new KeyMoves(key, this.queues);
    return this.keyMoves.choose(next);
  }

  private releaseHead(queue: ShardQueue, out: StreamEvent[]): void {
    const { order } = this;
    const { event, key, stepsBack } = queue.head as Ordered;
    event.isBeforeRepeat = this.isBeforeRepeat(queue);
    event.stepBack = queue.repeatOfHead;
    queue.removeHead();
    this.keyMoves?.release(event);
    if (stepsBack && this.state.released && order.compare(key, this.state.released) < 0)
      this.state = { run: this.state.run + 1, restarts: this.state.restarts, earlyChange: this.state.earlyChange };

    const { run, released, lastChange, earlyChange, statements } = this.state;
    const statement = statementOf(event);
    const isLate = lastChange !== undefined && order.compare(key, lastChange) < 0;
    if (event.kind === 'begin' || event.kind === 'end') {
      // The vendor may send a BEGIN or a COMMIT to every partition. Only the first of them counts.
      event.isIgnored = event.isBeforeRepeat || (released !== undefined && order.compare(key, released) <= 0);
    } else if (statement && statements?.includes(statement)) {
      event.isIgnored = true;
      event.change = undefined;
    } else if (event.change && isLate) {
      event.change = flaggedOutOfOrder(event.change);
    }
    if (this.state.run > 0 && !isLate && !event.isBeforeRepeat) this.noteOvertakers(event, key);
    if (!event.isIgnored) {
      const { isBeforeRepeat, change } = event;
      const early = isBeforeRepeat && change && !isLate ? order.later(earlyChange, key) : earlyChange;
      this.state = {
        run,
        released: isBeforeRepeat ? released : order.later(released, key),
        lastChange: isBeforeRepeat || !change || isLate ? lastChange : key,
        earlyChange: early && (isBeforeRepeat || order.compare(early, key) > 0) ? early : undefined,
        statements: statement ? [...(statements ?? []), statement].slice(-STATEMENTS_KEPT) : statements,
        restarts: order.restarts.length > 0 ? order.restarts : undefined,
      };
    }
    event.merged = this.state;
    out.push(event);
  }

  private noteOvertakers(event: StreamEvent, key: MergeKey): void {
    for (const queue of this.queues) {
      if (!queue.hasOvertaken(key)) this.overtakers.delete(queue);
      else if (event.change) {
        this.overtakers.add(queue);
        const later = { partition: queue.input.partition, key: queue.ownChange as MergeKey };
        event.overtakenBy = [...(event.overtakenBy ?? []), later];
      }
    }
  }
}

/**
 * The vendor may send a DDL statement to every partition, so each is named. An early copy has another name than the
 * last, which must run too, since the rows before it are repeated.
 */
function statementOf(event: StreamEvent): string | undefined {
  const change = sourceChangeOf(event);
  if (change?.op !== 'ddl') return undefined;
  return digest(String(event.source.position), change.sql).slice(0, 12) + (event.isBeforeRepeat ? '-' : '');
}
