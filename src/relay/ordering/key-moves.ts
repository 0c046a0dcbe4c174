// The rows of one binlog event share a position, so nothing tells their order once they are in different partitions.
// It matters only where one row takes the key that another gives up, as in `UPDATE t SET id = id + 1`.
import { compareInBinlog } from '../../core/binlog.js';
import type { RowChange } from '../../core/change.js';
import { keyCells, keyId } from '../../core/table-source.js';
import type { MergeKey } from '../checkpoint/ordering-state.js';
import { type StreamEvent, sourceChangeOf } from './event.js';
import { movesKey, type Queued, type ShardQueue } from './shard-queue.js';

/** Orders the key changes at one position: a row that gives a key up goes before the row that takes it. */
export class KeyMoves {
  /** By key, the queue whose waiting row gives that key up. */
  private readonly givers = new Map<string, ShardQueue>();

  constructor(
    private readonly position: MergeKey,
    queues: readonly ShardQueue[],
  ) {
    for (const queue of queues) {
      for (const queued of queue.events) {
        const { event, key, stepsBack } = queued;
        if (event.kind === 'heartbeat') continue;
        if ((stepsBack && queued !== queue.head) || (key && !this.isFor(key))) break;
        if (movesKey(event)) this.givers.set(keyOf(event, 'before'), queue);
      }
    }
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
      const { event } = queue.head as Queued;
      queue = (movesKey(event) && this.givers.get(keyOf(event, 'after'))) || queue;
    }
    const { event } = queue.head as Queued;
    if (movesKey(event)) this.givers.delete(keyOf(event, 'before'));
    return queue;
  }
}

function keyOf(event: StreamEvent, side: 'before' | 'after'): string {
  const { table, before, after } = sourceChangeOf(event) as RowChange;
  const [first, second] = side === 'before' ? [before, after] : [after, before];
  const fallback = keyCells(table, second ?? []);
  const cells = keyCells(table, first ?? []).map((cell, i) => (cell === undefined ? fallback[i] : cell));
  return `${table.database}\0${table.name}\0${keyId(table, cells)}`;
}
