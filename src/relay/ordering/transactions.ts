import { areFromTwoServers, type BinlogPosition, compareInBinlog } from '../../core/binlog.js';
import type { Change, CommitMark } from '../../core/change.js';
import type { StoredTransactions } from '../checkpoint/ordering-state.js';
import type { StreamEvent } from './event.js';
import { Fifo } from './fifo.js';
import { RowCounts } from './row-counts.js';

/** A transaction with no COMMIT has ended once its shard has had only heartbeats for this long. */
const SILENT_SECONDS = { afterBegin: 600, withoutBegin: 5 };
/** A repeat that stops short of what was read before has ended once the log has stood still for this long. */
const REPEAT_END_MS = 5000;

/** What a sink is given. */
export type Item = Change | CommitMark;

interface OpenTransaction {
  /** Without a BEGIN or a transaction id, the rows of one message belong together. */
  readonly id: string | object | null;
  /** Only a later event of the stream can end it. The end of the log does not. */
  readonly awaitsCommit: boolean;
}

/** An event or a commit mark that may be written, with its shard's state after it. */
export interface Ready {
  readonly shard: string;
  /** A commit mark has none. */
  readonly event: StreamEvent | undefined;
  item: Item | undefined;
  /** A sink that has everything up to here has only whole transactions. It is set on entries with an item. */
  isBoundary: boolean;
  readonly open: OpenTransaction | undefined;
  readonly highWater: BinlogPosition | undefined;
}

interface Repeat {
  lastSeenAt: number;
  /** The rows that were held when the repeat began, by their content. */
  originals?: Map<string, Ready[]>;
}

interface Shard {
  readonly name: string;
  open?: OpenTransaction;
  /** The furthest change that has been read. */
  highWater?: BinlogPosition;
  /** These wait for their transaction to end. */
  held: Ready[];
  /** Its transaction does not fit in memory, and is passed on as it comes. */
  isStreamed: boolean;
  /** The vendor is repeating changes. A repeat counts as one transaction, so that readers never see an older state again. */
  repeat?: Repeat;
  /** The time of the first heartbeat since its last change. */
  silentSince?: number;
  counts?: RowCounts;
}

export interface TransactionRules {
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
        ? { id: open.id, awaitsCommit: true }
        : known && { id: known.transaction, awaitsCommit: false };
      Object.assign(this.shardOf(shard), { open: transaction, highWater, counts: known });
    }
  }

  /** Whether some change waits for the end of its transaction. */
  get isHolding(): boolean {
    return [...this.shards.values()].some(({ held }) => held.length > 0);
  }

  add(event: StreamEvent): void {
    const shard = this.shardOf(event.shard);
    if (event.isIgnored) this.push(shard, event);
    else if (event.kind === 'heartbeat') this.addHeartbeat(shard, event);
    else this.addLogged(shard, event);
  }

  /** Adds an event that is not a heartbeat. */
  private addLogged(shard: Shard, event: StreamEvent): void {
    shard.silentSince = undefined;
    const isRepeat = this.rules.holdsUntilWhole && isRepeated(shard, event);
    if (isRepeat) this.noteRepeat(shard, event);
    // The first try of a repeated transaction had no COMMIT, so it gets no commit mark.
    if (isRepeat && event.kind === 'begin' && shard.open?.awaitsCommit) shard.counts = undefined;
    const { kind, source, record } = event;
    const isNewTransaction = kind !== 'row' || !belongsToOpen(shard.open, event);
    // DDL is never joined to rows, since MySQL cannot run it inside a transaction.
    if (isNewTransaction) this.endTransaction(shard, !isRepeat || kind === 'ddl');
    if (kind === 'begin') shard.open = { id: source.transaction, awaitsCommit: this.rules.awaitsCommit };
    if (kind === 'row' && isNewTransaction) shard.open = { id: source.transaction ?? record, awaitsCommit: false };
    if (kind === 'row' || kind === 'ddl') this.noteChange(shard, event);
    this.push(shard, event);
    if (kind === 'ddl') this.release(shard);
  }

  /**
   * Is called when the log has been read to its end. It ends the transactions that no COMMIT will end, unless `upcoming`
   * has a further row of one. Returns the time at which a repeat will count as over, if it is waiting for that.
   */
  endAtLogEnd(upcoming: (shard: string) => Iterable<StreamEvent>, checkedAt: number): number | undefined {
    let dueAt: number | undefined;
    for (const shard of this.shards.values()) {
      const { open, repeat } = shard;
      if (open?.awaitsCommit || (open && hasRowOf(open, upcoming(shard.name)))) continue;
      const endsAt = repeat && shard.held.length > 0 ? repeat.lastSeenAt + REPEAT_END_MS : 0;
      if (endsAt <= checkedAt) this.endTransaction(shard, true);
      else dueAt = Math.min(dueAt ?? endsAt, endsAt);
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
    shard.repeat?.originals?.clear();
    for (const entry of shard.held.splice(0)) this.emit(shard, entry);
    return true;
  }

  /** What to store once the sink has these entries, which are the first of `ready`. */
  stateAfter(entries: readonly Ready[]): StoredTransactions[] {
    const states = new Map(this.accepted);
    const lastOfShard = new Map<string, Ready>();
    const counts = new Map<string, RowCounts | undefined>();
    for (const entry of entries) {
      const { shard, item } = entry;
      lastOfShard.set(shard, entry);
      if (!this.rules.commitMarks || !item || item.op === 'ddl') continue;
      const known = counts.has(shard) ? counts.get(shard) : RowCounts.from(states.get(shard)?.counts);
      counts.set(shard, item.op === 'commit' ? undefined : (known ?? new RowCounts()).add(item));
    }
    for (const [shard, { open, highWater }] of lastOfShard) {
      states.set(shard, {
        shard,
        open: open?.awaitsCommit ? { id: open.id as string | null } : undefined,
        highWater,
        counts: counts.has(shard) ? counts.get(shard)?.toStored() : states.get(shard)?.counts,
      });
    }
    return [...states.values()];
  }

  accept(entries: readonly Ready[], keepsState: boolean): void {
    if (keepsState) this.accepted = new Map(this.stateAfter(entries).map((state) => [state.shard, state]));
    this.ready.remove(entries.length);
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
    const limit = shard.open?.awaitsCommit || shard.repeat ? SILENT_SECONDS.afterBegin : SILENT_SECONDS.withoutBegin;
    if (time - shard.silentSince >= limit) this.endTransaction(shard, true);
    this.push(shard, event);
  }

  private noteRepeat(shard: Shard, { isBeforeRepeat, seenAt }: StreamEvent): void {
    const originals = shard.repeat?.originals ?? (isBeforeRepeat ? undefined : byContent(shard.held));
    shard.repeat = { lastSeenAt: seenAt, originals };
  }

  private noteChange(shard: Shard, event: StreamEvent): void {
    const { binlog, change } = event;
    if (binlog && !isBehind(binlog, shard.highWater)) {
      const time = Math.max(binlog.time, shard.highWater?.time ?? 0);
      shard.highWater = time === binlog.time ? binlog : { ...binlog, time };
    }
    if (!change || change.op === 'ddl') return;
    // A held row is dropped only when the very same row has come again, so no row is lost if this is not a repeat after all.
    const original = shard.repeat?.originals?.get(contentOf(event) as string)?.pop();
    if (original) original.item = undefined;
    if (this.rules.commitMarks) shard.counts = (shard.counts ?? new RowCounts()).add(change);
  }

  /** `isBoundary` is false inside a repeat, whose transactions reach the sink together. */
  private endTransaction(shard: Shard, isBoundary: boolean): void {
    const mark = shard.counts?.toCommitMark();
    shard.open = shard.counts = undefined;
    if (mark) this.push(shard, undefined, mark);
    if (isBoundary) this.release(shard);
  }

  private push(shard: Shard, event: StreamEvent | undefined, item: Item | undefined = event?.change): void {
    const entry = { shard: shard.name, event, item, isBoundary: false, open: shard.open, highWater: shard.highWater };
    const mustWait = this.rules.holdsUntilWhole && !shard.isStreamed && (item !== undefined || shard.held.length > 0);
    if (mustWait) shard.held.push(entry);
    else this.emit(shard, entry);
  }

  private emit(shard: Shard, entry: Ready): void {
    this.ready.push(entry);
    if (!entry.item) return;
    this.partial.add(shard);
    this.lastItem = entry;
  }

  private release(shard: Shard): void {
    if (shard.held.length > 0) for (const entry of shard.held.splice(0)) this.emit(shard, entry);
    shard.isStreamed = false;
    shard.repeat = undefined;
    if (this.partial.delete(shard) && this.partial.size === 0 && this.lastItem) this.lastItem.isBoundary = true;
  }
}

function belongsToOpen(open: OpenTransaction | undefined, { source, record }: StreamEvent): boolean {
  if (!open) return false;
  if (open.id === (source.transaction ?? record)) return true;
  // After a BEGIN, only another id shows that a row is of another transaction.
  return typeof open.id === 'string' ? open.awaitsCommit && source.transaction === null : open.id === null;
}

function hasRowOf(open: OpenTransaction, events: Iterable<StreamEvent>): boolean {
  for (const event of events) if (event.kind === 'row' && belongsToOpen(open, event)) return true;
  return false;
}

function isRepeated({ open, highWater }: Shard, { kind, source, binlog, isBeforeRepeat }: StreamEvent): boolean {
  // After a switch of servers, the vendor sends an unfinished transaction again at another position.
  const isBegunAgain = kind === 'begin' && source.transaction !== null && source.transaction === open?.id;
  return isBeforeRepeat || isBegunAgain || (binlog !== undefined && isBehind(binlog, highWater));
}

/** A lower position at a later time, or from another server, is a new binlog and not a repeat. */
function isBehind(position: BinlogPosition, highWater: BinlogPosition | undefined): boolean {
  if (!highWater || position.time > highWater.time || areFromTwoServers(position, highWater)) return false;
  return compareInBinlog(position, highWater) < 0;
}

function byContent(entries: readonly Ready[]): Map<string, Ready[]> {
  const groups = new Map<string, Ready[]>();
  for (const entry of entries) {
    const content = entry.event && contentOf(entry.event);
    if (content === undefined) continue;
    const group = groups.get(content) ?? [];
    groups.set(content, group);
    group.push(entry);
  }
  return groups;
}

function contentOf({ change, source }: StreamEvent): string | undefined {
  if (!change || change.op === 'ddl') return undefined;
  const { op, table, before, after } = change;
  return JSON.stringify([source.transaction ?? source.position, op, table.database, table.name, before, after]);
}
