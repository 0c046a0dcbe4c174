import type { StoredMerge } from '../checkpoint/ordering-state.js';
import { BinlogOrder } from './binlog-order.js';
import type { StreamEvent } from './event.js';
import { type MergeState, mergeStateAfter, readMergeState, type StoredMerges, storedMergeOf } from './merge-state.js';
import { ShardMerge, type Wait } from './shard-merge.js';
import { type MergeInput, ShardQueue } from './shard-queue.js';

/** Puts the events of a topic's partitions into the source's order. Shards have no order among them. */
export class Merge {
  private readonly shards = new Map<string, ShardMerge>();
  private readonly indexOfPartition: ReadonlyMap<number, number>;
  /** The state after what the sink has accepted. */
  private accepted: MergeState;

  constructor(
    private readonly inputs: readonly MergeInput[],
    stored: StoredMerges,
  ) {
    this.indexOfPartition = new Map(inputs.map(({ partition }, index) => [partition, index]));
    this.accepted = readMergeState(stored);
  }

  /** What the shards were waiting for at the last `release`. */
  get waits(): Wait[] {
    return [...this.shards.values()].flatMap(({ wait }) => wait ?? []);
  }

  add(events: readonly StreamEvent[]): void {
    for (const event of events) {
      const { queues } = this.shardOf(event.shard);
      (queues[this.indexOfPartition.get(event.partition) as number] as ShardQueue).add(event);
    }
  }

  /** Returns the events that every partition has passed. */
  release(): StreamEvent[] {
    const released: StreamEvent[] = [];
    for (const shard of this.shards.values()) shard.release(released);
    return released;
  }

  /** The events that have not been released, of one shard or of all. They are in no order. */
  *waiting(shard?: string): Generator<StreamEvent> {
    for (const [name, { queues }] of this.shards) {
      if (shard !== undefined && name !== shard) continue;
      for (const queue of queues) for (const { event } of queue.events) yield event;
    }
  }

  /**
   * Shards can wait for each other's partitions in a circle, with every buffer full. The event that was appended first
   * then goes without proof. If that was wrong, the earlier change is found to be late. Answers whether there was such an event.
   */
  breakDeadlock(): boolean {
    const [oldest] = [...this.shards.values()]
      .filter(({ wait }) => wait?.inputs.every(({ input }) => input.isFull))
      .sort((a, b) => (a.wait as Wait).event.appendedAt - (b.wait as Wait).event.appendedAt);
    oldest?.excuseFullPartitions();
    return oldest !== undefined;
  }

  /** Returns what to store for each partition once the sink has these events too. */
  stateAfter(events: readonly StreamEvent[]): (partition: number) => StoredMerge[] {
    const state = mergeStateAfter(this.accepted, events);
    return (partition) => storedMergeOf(state, partition);
  }

  accept(events: readonly StreamEvent[]): void {
    this.accepted = mergeStateAfter(this.accepted, events);
  }

  private shardOf(name: string): ShardMerge {
    let shard = this.shards.get(name);
    if (!shard) {
      const { merged = { run: 0 }, partitions } = this.accepted.get(name) ?? {};
      const order = new BinlogOrder(merged.restarts);
      const queues = this.inputs.map(
        (input) => new ShardQueue(input, order, partitions?.get(input.partition) ?? {}, merged.released),
      );
      shard = new ShardMerge(queues, order, merged);
      this.shards.set(name, shard);
    }
    return shard;
  }
}
