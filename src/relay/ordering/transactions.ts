import { areFromTwoServers, type BinlogPosition, compareInBinlog } from '../../core/binlog.js';
import type { BatchItem } from '../../core/sink.js';
import type { MergeKey, StoredTransactions } from '../checkpoint/ordering-state.js';
import { BinlogOrder } from './binlog-order.js';
import { flaggedOutOfOrder, type StreamEvent } from './event.js';
import { Fifo } from './fifo.js';
import { loneRepeats } from './lone-repeats.js';
import { mergeKeyOf } from './merge-key.js';
import { belongsTo, type OpenTransaction, SILENT_SECONDS } from './open-transaction.js';
import { replacedRows } from './replaced-rows.js';
import { RowCounts } from './row-counts.js';

/** A repeat that stops short of what was read before has ended once the log has stood still for this long. */
const REPEAT_END_MS = 5000;

/** An event or a commit mark that may be written, with its shard's state after it. */
export interface Ready {
  readonly shard: string;
  /** A commit mark has none. */
  readonly event: StreamEvent | undefined;
  item: BatchItem | undefined;
  /**
   * It gives up rows or their counts, because a replay brings them again. A cursor passes it only together with the next
   * item, since a new log might have no such replay.
   */
  needsNextItem: boolean;
  /** A sink that has everything up to here has only whole transactions. It is set on entries with an item. */
  isBoundary: boolean;
  readonly open: OpenTransaction | undefined;
  readonly highWater: BinlogPosition | undefined;
}

interface Repeat {
  lastSeenAt: number;
  /** What is held may lack a part of a transaction, which only the rest of the repeat brings. */
  isIncomplete: boolean;
  /** The furthest event of which the merge has released an early copy. The repeat goes at least that far. */
  readonly until?: MergeKey;
}

interface Shard {
  readonly name: string;
  open?: OpenTransaction;
  /** The position of the furthest change that has been read, with the highest time of any logged event. */
  highWater?: BinlogPosition;
  /** These wait for their transaction to end. */
  held: Ready[];
  /** Its transaction does not fit in memory, and is passed on as it comes. */
  isStreamed: boolean;
  /** The vendor is repeating changes. A repeat counts as one transaction, so that readers never see an older state again. */
  repeat?: Repeat;
  /** It has had only heartbeats since this source time. */
  silentSince?: number;
  /** The source time and the Kafka timestamp of its latest heartbeat. */
  heartbeat?: { readonly time: number; readonly appendedAt: number };
  counts?: RowCounts;
}

export interface TransactionRules {
  readonly isMerged: boolean;
  /** The sink gets nothing of a transaction until all of it has been read. */
  readonly holdsUntilWhole: boolean;
  /** False in one of several unmerged partitions, since the COMMIT may have gone to another. */
  readonly awaitsCommit: boolean;
  readonly commitMarks: boolean;
}

/** Finds where each shard's transactions end, and queues the events for a sink. */
export class Transactions {
  readonly ready = new Fifo<Ready>();
  private readonly shards = new Map<string, Shard>();
  /** The shards of which a part of a transaction is in `ready`, or has gone to the sink. */
  private readonly partial = new Set<Shard>();
  private lastItem: Ready | undefined;
  /** Each shard's state after what the sink has accepted. */
  private accepted: ReadonlyMap<string, StoredTransactions>;

  constructor(
    private readonly rules: TransactionRules,
    stored: readonly StoredTransactions[],
  ) {
    this.accepted = new Map(stored.map((state) => [state.shard, state]));
    for (const { shard, open, highWater, counts } of stored) {
      const known = counts && rules.commitMarks ? new RowCounts(counts) : undefined;
      const transaction = open
        ? { ...open, awaitsCommit: rules.awaitsCommit }
        : known && { id: known.transaction, awaitsCommit: false };
      Object.assign(this.shardOf(shard), { open: transaction, highWater, counts: known });
    }
  }

  /** Whether some change waits for the end of its transaction. */
  get isHolding(): boolean {
    return [...this.shards.values()].some(({ held }) => held.length > 0);
  }

  get holdsRepeat(): boolean {
    return [...this.shards.values()].some(({ repeat, held }) => repeat && held.length > 0);
  }

  /** Whether some row has been counted for a commit mark that is yet to come. */
  get owesMark(): boolean {
    return [...this.shards.values()].some(({ counts }) => counts);
  }

  add(event: StreamEvent): void {
    const shard = this.shardOf(event.shard);
    if (event.isIgnored) this.push(shard, event);
    else if (event.kind === 'heartbeat') this.addHeartbeat(shard, event);
    else if (event.isBeforeRepeat) this.addEarlyCopy(shard, event);
    else this.addLogged(shard, event);
  }

  /** Only the last copy of a row tells where its transaction ends, and counts for the commit mark. */
  private addEarlyCopy(shard: Shard, event: StreamEvent): void {
    shard.silentSince = silenceAfter(shard, event);
    if (event.kind === 'ddl') this.release(shard);
    else if (this.rules.holdsUntilWhole) {
      const until = new BinlogOrder(event.merged?.restarts).later(shard.repeat?.until, mergeKeyOf(event) as MergeKey);
      shard.repeat = { lastSeenAt: event.seenAt, isIncomplete: true, until };
    }
    raiseHighWater(shard, event);
    this.push(shard, event);
    if (event.kind === 'ddl') this.release(shard);
  }

  /** Adds an event that is not a heartbeat. */
  private addLogged(shard: Shard, event: StreamEvent): void {
    shard.silentSince = silenceAfter(shard, event);
    const { kind, source, record, change, seenAt } = event;
    const isAgain = isRepeated(shard, event);
    const isCutShort = isAgain && kind === 'begin' && shard.open?.awaitsCommit === true;
    // The first try of a repeated transaction had no COMMIT, so it gets no commit mark.
    const dropsCounts = isCutShort && shard.counts !== undefined;
    if (dropsCounts) shard.counts = undefined;
    const isRepeat = isAgain && this.rules.holdsUntilWhole;
    const { isIncomplete = false, until } = shard.repeat ?? {};
    if (isRepeat) shard.repeat = { lastSeenAt: seenAt, isIncomplete: isIncomplete || isCutShort, until };
    else if (shard.repeat) shard.repeat.isIncomplete = false;
    const isNewTransaction = kind !== 'row' || !belongsToOpen(shard.open, event);
    // DDL is never joined to rows, since MySQL cannot run it inside a transaction.
    if (isNewTransaction) this.endTransaction(shard, kind === 'ddl' || !(isRepeat || isInRepeat(shard, event)));
    if (kind === 'begin') shard.open = { id: source.transaction, awaitsCommit: this.rules.awaitsCommit };
    if (kind === 'row' && isNewTransaction) shard.open = { id: source.transaction ?? record, awaitsCommit: false };
    raiseHighWater(shard, event);
    if (this.rules.commitMarks && change && change.op !== 'ddl')
      shard.counts = (shard.counts ?? new RowCounts()).add(change);
    this.push(shard, event).needsNextItem = dropsCounts;
    if (kind === 'ddl') this.release(shard);
  }

  /**
   * Is called when the log has been read as far as it can be. It ends the transactions that no COMMIT will end, unless
   * `upcoming` has a further row of one. `checkedAt` says when the log's end was seen, if it was. Returns the time at
   * which a repeat will count as over, if it is waiting for that.
   */
  endAtLogEnd(upcoming: (shard: string) => Iterable<StreamEvent>, checkedAt?: number): number | undefined {
    let dueAt: number | undefined;
    for (const shard of this.shards.values()) {
      const { open, repeat } = shard;
      const awaitsMore = open?.awaitsCommit || repeat?.isIncomplete;
      if ((awaitsMore && !isSilent(shard)) || goesOn(shard, upcoming(shard.name))) continue;
      const endsAt = repeat && shard.held.length > 0 ? repeat.lastSeenAt + REPEAT_END_MS : 0;
      if (endsAt <= (checkedAt ?? 0)) this.endTransaction(shard, true);
      else if (checkedAt !== undefined) dueAt = Math.min(dueAt ?? endsAt, endsAt);
    }
    return dueAt;
  }

  /** Frees memory by passing on the largest held transaction that has events of the partition. Answers whether it did. */
  streamLargest(partition: number): boolean {
    const [shard] = [...this.shards.values()]
      .filter(({ held }) => held.some(({ event }) => event?.partition === partition))
      .sort((a, b) => b.held.length - a.held.length);
    if (!shard) return false;
    shard.isStreamed = true;
    flagLoneRepeats(shard.held);
    for (const entry of shard.held.splice(0)) this.emit(shard, entry);
    return true;
  }

  /** What to store once the sink has these entries, which are the first of `ready`. */
  stateAfter(entries: readonly Ready[]): StoredTransactions[] {
    const states = new Map(this.accepted);
    const lastOfShard = new Map<string, Ready>();
    const counts = new Map<string, RowCounts | undefined>();
    for (const entry of entries) {
      const { shard, item, event } = entry;
      lastOfShard.set(shard, entry);
      if (!this.rules.commitMarks || event?.isIgnored || event?.isBeforeRepeat) continue;
      if (event?.kind === 'begin') counts.set(shard, undefined);
      if (!item || item.op === 'ddl') continue;
      const known = counts.has(shard) ? counts.get(shard) : RowCounts.from(states.get(shard)?.counts);
      counts.set(shard, item.op === 'commit' ? undefined : (known ?? new RowCounts()).add(item));
    }
    for (const [shard, { open, highWater }] of lastOfShard) {
      states.set(shard, {
        shard,
        open: open?.awaitsCommit ? { id: open.id as string | null, isInterrupted: open.isInterrupted } : undefined,
        highWater,
        counts: counts.has(shard) ? counts.get(shard)?.toStored() : states.get(shard)?.counts,
      });
    }
    return [...states.values()];
  }

  /** The sink has the first `count` entries, and `states` is what `stateAfter` has given for them. */
  accept(count: number, states: readonly StoredTransactions[]): void {
    this.accepted = new Map(states.map((state) => [state.shard, state]));
    this.ready.remove(count);
  }

  private shardOf(name: string): Shard {
    let shard = this.shards.get(name);
    if (!shard) {
      shard = { name, held: [], isStreamed: false };
      this.shards.set(name, shard);
    }
    return shard;
  }

  private addHeartbeat(shard: Shard, event: StreamEvent): void {
    const { time } = event.source;
    shard.silentSince ||= time;
    shard.heartbeat = { time, appendedAt: event.appendedAt };
    // The merge passes heartbeats on at once, so those of an idle partition can be far ahead of the other partitions' rows.
    if (!this.rules.isMerged && isSilent(shard)) this.endTransaction(shard, true);
    this.push(shard, event);
  }

  /** `isBoundary` is false inside a repeat, whose transactions reach the sink together. */
  private endTransaction(shard: Shard, isBoundary: boolean): void {
    const mark = shard.counts?.toCommitMark();
    shard.open = shard.counts = undefined;
    if (mark) this.push(shard, undefined, mark);
    if (isBoundary) this.release(shard);
  }

  private push(shard: Shard, event: StreamEvent | undefined, item: BatchItem | undefined = event?.change): Ready {
    const entry = {
      shard: shard.name,
      event,
      item,
      isBoundary: false,
      needsNextItem: false,
      open: shard.open,
      highWater: shard.highWater,
    };
    const mustWait = this.rules.holdsUntilWhole && !shard.isStreamed && (item !== undefined || shard.held.length > 0);
    if (shard.isStreamed && event?.overtakenBy) flagLoneRepeats([entry]);
    if (mustWait) shard.held.push(entry);
    else this.emit(shard, entry);
    return entry;
  }

  private emit(shard: Shard, entry: Ready): void {
    this.ready.push(entry);
    if (!entry.item) return;
    this.partial.add(shard);
    this.lastItem = entry;
  }

  private release(shard: Shard): void {
    if (shard.repeat) {
      flagLoneRepeats(shard.held);
      dropReplacedRows(shard.held);
    }
    if (shard.held.length > 0) for (const entry of shard.held.splice(0)) this.emit(shard, entry);
    shard.isStreamed = false;
    shard.repeat = undefined;
    if (this.partial.delete(shard) && this.partial.size === 0 && this.lastItem) this.lastItem.isBoundary = true;
  }
}

function belongsToOpen(open: OpenTransaction | undefined, { source, record }: StreamEvent): boolean {
  return belongsTo(open, source.transaction, record);
}

/** The merge passes heartbeats on at once, so those that were appended after an event can come before it. */
function silenceAfter({ heartbeat }: Shard, { appendedAt, source }: StreamEvent): number | undefined {
  return heartbeat && heartbeat.appendedAt > appendedAt ? Math.max(source.time, appendedAt / 1000) : undefined;
}

function isSilent({ open, repeat, silentSince, heartbeat }: Shard): boolean {
  const limit = open?.awaitsCommit || repeat ? SILENT_SECONDS.afterBegin : SILENT_SECONDS.withoutBegin;
  return silentSince !== undefined && heartbeat !== undefined && heartbeat.time - silentSince >= limit;
}

function goesOn({ open, repeat }: Shard, upcoming: Iterable<StreamEvent>): boolean {
  if (!open && !repeat) return false;
  for (const event of upcoming) if (event.kind === 'row' && (repeat || belongsToOpen(open, event))) return true;
  return false;
}

/** A COMMIT can have a later time than the rows before it, and must still be known again in a replay. */
function raiseHighWater(shard: Shard, event: StreamEvent): void {
  const { kind, binlog } = event;
  const { highWater } = shard;
  if (!binlog || isBehind(event, highWater)) return;
  const time = Math.max(binlog.time, highWater?.time ?? 0);
  const isOfSameBinlog = highWater && !areFromTwoServers(binlog, highWater) && compareInBinlog(binlog, highWater) >= 0;
  const position = (kind === 'begin' || kind === 'end') && isOfSameBinlog ? highWater : binlog;
  shard.highWater = time === position.time ? position : { ...position, time };
}

/** Without marks, the last change that was read begins a transaction when it comes again, and is still a repeat. */
function isInRepeat({ repeat, highWater }: Shard, { kind, binlog }: StreamEvent): boolean {
  return !!repeat && kind === 'row' && !!binlog && !!highWater && compareInBinlog(binlog, highWater) === 0;
}

function isRepeated({ open, highWater, repeat }: Shard, event: StreamEvent): boolean {
  const { kind, source, merged } = event;
  const key = repeat?.until && mergeKeyOf(event);
  if (key && new BinlogOrder(merged?.restarts).compare(key, repeat.until as MergeKey) < 0) return true;
  // After a switch of servers, the vendor sends an unfinished transaction again at another position.
  const isBegunAgain = kind === 'begin' && source.transaction !== null && source.transaction === open?.id;
  return isBegunAgain || (kind === 'begin' && open?.isInterrupted === true) || isBehind(event, highWater);
}

/** A lower position at a later time is a new binlog and not a repeat. But a repeat can go back into an earlier binlog. */
function isBehind({ binlog, merged }: StreamEvent, highWater: BinlogPosition | undefined): boolean {
  if (!binlog || !highWater || binlog.time > highWater.time) return false;
  const order = new BinlogOrder(merged?.restarts).compareBinlogs(binlog, highWater);
  return order !== 0 || areFromTwoServers(binlog, highWater) ? order < 0 : compareInBinlog(binlog, highWater) < 0;
}

/** What is passed on before its repeat has ended is judged by what has been read so far. */
function flagLoneRepeats(held: readonly Ready[]): void {
  const lone = loneRepeats(held.flatMap(({ event }) => event ?? []));
  for (const entry of held) {
    const { event } = entry;
    if (event?.change && lone.has(event)) entry.item = flaggedOutOfOrder(event.change);
  }
}

function dropReplacedRows(held: readonly Ready[]): void {
  const replaced = replacedRows(held.flatMap(({ event }) => event ?? []));
  for (const entry of held) {
    const { event } = entry;
    // The sink gets no early copy, so none can have overtaken another change.
    if (replaced.size > 0 && event?.merged?.earlyChange) event.merged = { ...event.merged, earlyChange: undefined };
    if (!event || !replaced.has(event)) continue;
    entry.item = undefined;
    entry.needsNextItem = true;
  }
}
