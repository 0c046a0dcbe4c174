import type { BatchItem } from '../../../core/sink.js';
import type { Progress } from '../../checkpoint/documents.js';
import type { OrderingState, StoredTransactions } from '../../checkpoint/ordering-state.js';
import type { StreamEvent } from '../../ordering/event.js';
import { Merge } from '../../ordering/merge.js';
import type { MergeInput } from '../../ordering/shard-queue.js';
import { type Ready, Transactions } from '../../ordering/transactions.js';
import type { Cursor } from '../../position/cursor.js';
import type { Front, Holdup, OnRecords, Permission, Queue, QueueSettings } from '../queue.js';
import type { Selector } from '../selector.js';
import type { EventBuffer } from './buffer.js';
import { type Accepted, offsetOf } from './pending.js';

/** By partition, what was stored with its cursor. */
type Stored = ReadonlyMap<number, OrderingState | undefined>;

/** What follows from the sink accepting some entries. */
interface Step {
  readonly count: number;
  readonly entries: readonly Ready[];
  readonly events: readonly StreamEvent[];
  readonly transactions: readonly StoredTransactions[];
  readonly cursors: ReadonlyMap<EventBuffer, { readonly accepted: Accepted; readonly cursor: Cursor }>;
  readonly progress: ReadonlyMap<number, Progress>;
}

/** Takes a sink's events from its buffers, through the merge and the transactions, to where batches are cut. */
export class OrderedQueue implements Queue {
  progress: ReadonlyMap<number, Progress> = new Map();
  private readonly merge: Merge | undefined;
  private readonly transactions: Transactions;
  private serial: number;
  private hasAdvanced = false;
  private repeatDueAt: number | undefined;
  private lastAccepted: Ready | undefined;
  /** The sink asks for the cursors after a write, and then `accept` needs the same. */
  private step: Step | undefined;

  constructor(
    readonly buffers: readonly EventBuffer[],
    readonly settings: QueueSettings,
    stored: Stored,
    /** These partitions have not reached the sink's start time, so nothing is read from them yet. */
    unstarted: readonly MergeInput[],
  ) {
    const { isMerged } = settings;
    const [latest] = [...stored.values()].sort((a, b) => (b?.serial ?? -1) - (a?.serial ?? -1));
    const merges = new Map([...stored].map(([partition, state]) => [partition, state?.merge]));
    this.merge = isMerged ? new Merge([...buffers, ...unstarted], merges) : undefined;
    this.transactions = new Transactions(settings, transactionsOf(latest, stored));
    this.serial = latest?.serial ?? 0;
  }

  get isReading(): boolean {
    return this.buffers.some(({ isReading }) => isReading);
  }

  get isAtEnd(): boolean {
    return this.buffers.every(({ isAtEnd }) => isAtEnd);
  }

  get hasItems(): boolean {
    return this.peek(1).items.length > 0;
  }

  get isAtBoundary(): boolean {
    return this.lastAccepted?.isBoundary ?? true;
  }

  /** Of several halts, one that the merge is waiting at comes first in the source's order. */
  get halt(): Queue['halt'] {
    const awaited = this.awaitedInputs;
    const halted = this.buffers.filter(({ halt }) => halt);
    const { partition = 0, halt } = halted.find((buffer) => awaited.includes(buffer)) ?? halted[0] ?? {};
    return halt && { partition, halt };
  }

  get holdup(): Holdup | undefined {
    const { isHolding, owesMark } = this.transactions;
    const isOwed = ({ change, kind }: StreamEvent): boolean => change !== undefined || (owesMark && kind === 'end');
    if (!isHolding && !this.holdsInMerge(isOwed)) return undefined;
    const waits = this.merge?.waits ?? [];
    const times = waits.map(({ inputs }) =>
      Math.max(...inputs.map(({ input, safeAt }) => (input.isAtEnd ? safeAt : Infinity))),
    );
    const dueAt = Math.min(...times, this.repeatDueAt ?? Infinity);
    const partitions = [...new Set(this.awaitedInputs.map(({ partition }) => partition))].sort((a, b) => a - b);
    return { partitions, dueAt: Number.isFinite(dueAt) ? dueAt : undefined };
  }

  get holdsStatement(): boolean {
    return this.holdsInMerge(({ kind, change }) => kind === 'ddl' && change !== undefined);
  }

  /** Events are held back by the merge, or for a replay's next row. */
  get isBlocked(): boolean {
    return !this.hasAdvanced && (this.transactions.ready.at(0)?.needsNextItem || this.holdsInMerge(() => true));
  }

  private get awaitedInputs(): MergeInput[] {
    return this.merge?.waits.flatMap(({ inputs }) => inputs.map(({ input }) => input)) ?? [];
  }

  private holdsInMerge(test: (event: StreamEvent) => boolean): boolean {
    for (const event of this.merge?.waiting() ?? []) if (test(event)) return true;
    return false;
  }

  take(buffer: EventBuffer, selector: Selector): void {
    const events = buffer.select(selector);
    this.step = undefined;
    if (this.merge) this.merge.add(events);
    else for (const event of events) this.transactions.add(event);
  }

  order(): void {
    this.step = undefined;
    for (const event of this.merge?.release() ?? []) this.transactions.add(event);
    const hasReadAll = this.buffers.every(({ isAtEnd, halt }) => isAtEnd || halt);
    // The rest of a repeat may lie behind a halt, so no wait ends it there.
    const checkedAt = this.isAtEnd ? Math.min(...this.buffers.map((buffer) => buffer.checkedAt)) : undefined;
    this.repeatDueAt = hasReadAll
      ? this.transactions.endAtLogEnd((shard) => this.upcoming(shard), checkedAt)
      : undefined;
  }

  /** It releases events early. Where that would give up a proof of their order, the buffer grows first. */
  makeRoom(): boolean {
    const awaited = this.awaitedInputs;
    const needsMore = (buffer: EventBuffer): boolean =>
      awaited.includes(buffer) || !this.holdsInMerge(({ partition }) => partition === buffer.partition);
    const full = this.buffers.filter((buffer) => buffer.isFull && !buffer.halt && needsMore(buffer));
    const growing = this.merge ? full.filter(({ isAtLimit }) => !isAtLimit) : [];
    const keepsRepeat = growing.length > 0 && this.transactions.holdsRepeat;
    if (!keepsRepeat && full.some(({ partition }) => this.transactions.streamLargest(partition))) return true;
    if (full.length === 0 || this.isReading) return false;
    for (const buffer of growing) buffer.grow();
    return growing.length > 0 || this.merge?.breakDeadlock() === true;
  }

  peek(most: number, permits?: Permission): Front {
    const items: BatchItem[] = [];
    const boundaries: number[] = [];
    let first: Front['first'];
    let isInOrder = true;
    const { ready } = this.transactions;
    for (let index = 0; index < ready.length && items.length < most; index++) {
      const { item, event, isBoundary } = ready.at(index) as Ready;
      if (!item) continue;
      if (event) {
        const { partition, shard, kind, binlog } = event;
        if (permits && !permits(partition, { shard, ...offsetOf(event) })) break;
        if (items.length === 0) first = { partition, at: offsetOf(event), isDdl: kind === 'ddl' };
        isInOrder &&= binlog !== undefined || item.origin.snapshot;
      }
      items.push(item);
      if (isBoundary) boundaries.push(items.length);
    }
    return { items, boundaries, first, isInOrder };
  }

  progressAfter(count: number): ReadonlyMap<number, Progress> {
    return this.planStep(count).progress;
  }

  accept(count: number, onRecords?: OnRecords): void {
    const { entries, events, transactions, cursors, progress } = this.planStep(count);
    this.step = undefined;
    for (const [buffer, { accepted, cursor }] of cursors) {
      const passed = buffer.pending.accept(accepted, cursor);
      onRecords?.(
        buffer.partition,
        passed.map(({ record }) => record),
      );
      buffer.sightings.forgetBefore(cursor.offset);
      buffer.reader.wake();
    }
    this.merge?.accept(events);
    this.hasAdvanced ||= events.some(({ kind, isIgnored }) => kind !== 'heartbeat' && !isIgnored);
    this.transactions.accept(entries.length, transactions);
    this.lastAccepted = entries.findLast(({ item }) => item) ?? this.lastAccepted;
    if (entries.length > 0) this.serial++;
    this.progress = progress;
  }

  close(): void {
    for (const buffer of this.buffers) buffer.close();
  }

  private *upcoming(shard: string): Generator<StreamEvent> {
    yield* this.merge?.waiting(shard) ?? [];
    for (const { failedEvent } of this.buffers) if (failedEvent?.shard === shard) yield failedEvent;
  }

  private planStep(count: number): Step {
    if (this.step?.count === count) return this.step;
    const { ready } = this.transactions;
    let length = 0;
    for (let items = 0; length < ready.length; length++) {
      const { item, needsNextItem } = ready.at(length) as Ready;
      if ((item || needsNextItem) && items === count) break;
      if (item) items++;
    }
    const entries = ready.first(length);
    const events: StreamEvent[] = [];
    const counts = new Map(this.buffers.map(({ partition }) => [partition, new Map<string, number>()]));
    for (const { event } of entries) {
      if (!event) continue;
      events.push(event);
      const ofPartition = counts.get(event.partition) as Map<string, number>;
      ofPartition.set(event.shard, (ofPartition.get(event.shard) ?? 0) + 1);
    }

    const transactions = this.transactions.stateAfter(entries);
    const mergeOf = this.merge?.stateAfter(events);
    const serial = this.serial + Number(length > 0);
    const cursors = new Map<EventBuffer, { accepted: Accepted; cursor: Cursor }>();
    const progress = new Map<number, Progress>();
    for (const buffer of this.buffers) {
      const { partition, pending, sightings, tail } = buffer;
      const accepted = counts.get(partition) as Accepted;
      const cursor = pending.cursorAfter(accepted);
      const seen = cursor.offset < tail.offset ? sightings.toStored() : undefined;
      const ordering = { serial, transactions, merge: mergeOf?.(partition), sightings: seen };
      cursors.set(buffer, { accepted, cursor });
      progress.set(partition, { position: { epoch: this.settings.epoch, cursor }, ordering });
    }
    this.step = { count, entries, events, transactions, cursors, progress };
    return this.step;
  }
}

/**
 * After `order` has been edited, several partitions can have a transaction's row counts. Only the partition of its last
 * row goes on with them, so that one commit mark is written.
 */
function transactionsOf(latest: OrderingState | undefined, stored: Stored): StoredTransactions[] {
  const owned = [...stored].flatMap(([partition, state]) =>
    (state?.transactions ?? []).filter(({ counts }) => counts?.origin.partition === partition),
  );
  return (latest?.transactions ?? []).map((state) => {
    const isStillMerged = latest?.merge !== undefined && (!state.counts || stored.has(state.counts.origin.partition));
    return isStillMerged ? state : { ...state, counts: owned.find(({ shard }) => shard === state.shard)?.counts };
  });
}
