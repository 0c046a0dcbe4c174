// The rows of one binlog event share a position, so nothing tells their order once they are in different partitions.
// It matters where one row leaves a key and another arrives at it, which happens in two ways:
//
//     UPDATE t SET id = id + 1     2 → 3, then 1 → 2     two rows: the key is given up before it is taken
//     REPLACE, by a unique index   1 → 2, then 2 → 3     one row, twice: the second finds what the first has left
import { compareInBinlog } from '../../core/binlog.js';
import { type Cell, type Origin, type RowChange, type Side, withImages } from '../../core/change.js';
import { keyCells, keyId } from '../../core/table-source.js';
import type { MergeKey } from '../checkpoint/ordering-state.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import type { Queued, ShardQueue } from './shard-queue.js';

interface Update {
  readonly change: RowChange;
  readonly queue: ShardQueue;
  /** Within one queue, a lower number comes first. */
  readonly number: number;
  /** These are its old key and its new one. They are equal unless it moves the row. */
  readonly from: string;
  readonly to: string;
  /** These are the updates of the same row just before it and just after it. */
  previous?: Update;
  next?: Update;
  presumes?: Origin['presumes'];
  isReleased?: true;
}

/** Orders the updates at one position, by their keys and by the values that they find and leave. */
export class KeyMoves {
  private readonly updates = new Map<StreamEvent, Update>();
  /** By key, the updates that find a row there, and those that leave one there. */
  private readonly finders = new Map<string, Update[]>();
  private readonly leavers = new Map<string, Update[]>();

  constructor(
    private readonly position: MergeKey,
    queues: readonly ShardQueue[],
  ) {
    for (const queue of queues) {
      for (const queued of queue.events) {
        const { event, key, stepsBack } = queued;
        if (event.kind === 'heartbeat') continue;
        if ((stepsBack && queued !== queue.head) || (key && !this.isFor(key))) break;
        const change = event.change && sourceChangeOf(event);
        if (change?.op === 'update') this.add(event, change, queue);
      }
    }
    const all = [...this.updates.values()];
    // Updates that keep their key are linked first, since a move away from that key comes after them.
    for (const update of [...all.filter((one) => !isMove(one)), ...all.filter(isMove)]) this.link(update);
  }

  isFor(position: MergeKey): boolean {
    return compareInBinlog(position, this.position) === 0;
  }

  /** Returns the queue whose head goes next, which is `wanted` unless its head must wait for another row. */
  choose(wanted: ShardQueue): ShardQueue {
    const tried = new Set<ShardQueue>();
    let queue = wanted;
    while (!tried.has(queue)) {
      tried.add(queue);
      const update = this.updates.get((queue.head as Queued).event);
      queue = (update && this.awaitedBy(update)?.queue) ?? queue;
    }
    return queue;
  }

  /** If the event's place was a guess, its change says so, and a SQL sink checks that against its rows. */
  release(event: StreamEvent): void {
    const update = this.updates.get(event);
    if (!update) return;
    update.isReleased = true;
    const { presumes } = update;
    if (presumes && event.change && event.change.op !== 'ddl')
      event.change = { ...withImages(event.change), origin: { ...event.change.origin, presumes } };
  }

  private add(event: StreamEvent, change: RowChange, queue: ShardQueue): void {
    const [from, to] = [keyOf(change, 'before'), keyOf(change, 'after')];
    const update = { change, queue, number: this.updates.size, from, to };
    this.updates.set(event, update);
    if (!this.finders.get(from)?.push(update)) this.finders.set(from, [update]);
    if (!this.leavers.get(to)?.push(update)) this.leavers.set(to, [update]);
  }

  /** Looks for the update that has left the very row which this one finds. */
  private link(update: Update): void {
    const previous = this.leavers.get(update.from)?.findLast((other) => {
      const mayBeEarlier = other.queue !== update.queue || other.number < update.number;
      return mayBeEarlier && !other.next && mayFollow(other, update);
    });
    if (!previous) return;
    // Two rows with equal values look the same as one row that moves twice.
    if (isMove(previous) && isMove(update) && previous.queue !== update.queue) {
      if (isPlainShift(previous.change, update.change)) {
        update.presumes = { ...update.presumes, isOldKeyHeld: true };
        return;
      }
      previous.presumes = { ...previous.presumes, isNewKeyFree: true };
    }
    update.previous = previous;
    previous.next = update;
  }

  private awaitedBy(update: Update): Update | undefined {
    if (update.previous && !update.previous.isReleased) return update.previous;
    if (!isMove(update)) return undefined;
    // The row that is there goes first. One that is yet to arrive does too, if this row stays for good.
    const staysForGood = !departureOf(update);
    return this.finders
      .get(update.to)
      ?.find((other) => isMove(other) && !other.isReleased && (staysForGood || !isYetToArrive(other)));
  }
}

function isMove({ from, to }: Update): boolean {
  return from !== to;
}

/** Returns the row's next move. */
function departureOf({ next }: Update): Update | undefined {
  let later = next;
  while (later && !isMove(later)) later = later.next;
  return later;
}

/** Tells whether the row has still to be moved to the key at which this update finds it. */
function isYetToArrive({ previous }: Update): boolean {
  let earlier = previous;
  while (earlier && !isMove(earlier)) earlier = earlier.previous;
  return earlier !== undefined && !earlier.isReleased;
}

function otherColumns({ table }: RowChange): number[] {
  return [...table.columns.keys()].filter((column) => !table.key?.includes(column));
}

function differs(a: Cell, b: Cell): boolean {
  return a !== undefined && b !== undefined && a !== b;
}

/** A statement moves a row twice only if it finds the row by another value, which a NULL cannot be. */
function mayFollow(first: Update, second: Update): boolean {
  const [left, { before, after }] = [first.change.after ?? [], second.change];
  const columns = otherColumns(first.change);
  if (columns.some((column) => differs(left[column], before?.[column]))) return false;
  const isShared = (column: number): boolean =>
    left[column] !== undefined && left[column] !== null && left[column] === (before?.[column] ?? after?.[column]);
  return !isMove(first) || !isMove(second) || columns.some(isShared);
}

/** Tells whether both keys change by one amount, and nothing else changes. */
function isPlainShift(first: RowChange, second: RowChange): boolean {
  const stepsOf = ({ table, before, after }: RowChange): string =>
    String(table.key?.map((column) => Number(after?.[column]) - Number(before?.[column])));
  const isUnchanged = (column: number): boolean =>
    [first.before, second.before, second.after].every((image) => !differs(first.after?.[column], image?.[column]));
  return stepsOf(first) === stepsOf(second) && otherColumns(first).every(isUnchanged);
}

function keyOf({ table, before, after }: RowChange, side: Side): string {
  const [first, second] = side === 'before' ? [before, after] : [after, before];
  const fallback = keyCells(table, second ?? []);
  const cells = keyCells(table, first ?? []).map((cell, i) => (cell === undefined ? fallback[i] : cell));
  return `${table.database}\0${table.name}\0${keyId(table, cells)}`;
}
