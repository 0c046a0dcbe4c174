import type { Batch, BatchItem } from '../core/sink.js';
import { sequenceOf } from '../outputs/labels.js';

interface Remembered {
  readonly keys: Set<string>;
  /** Holds the lowest sequence that is not yet durable. A merged batch has several partitions, each with its own. */
  readonly nextSequences: Map<number, string>;
}

/**
 * Remembers the messages that a destination accepted although an earlier change of their batch failed. The relay offers
 * their changes again, and they are then left out. Without this, each retry or smaller batch would send duplicates.
 */
export class AcceptedEarly {
  private readonly partitions = new Map<number, Remembered>();

  /** Holds a `messageKey` for each message. The caller removes one when it reports its change as durable. */
  of({ partition, changes: [first], epoch }: Batch<BatchItem>): Set<string> {
    const known = this.partitions.get(partition);
    const next = first && known?.nextSequences.get(first.origin.partition);
    // When an earlier change is sent again, all later ones must follow it again, so that the newest arrives last.
    return known && next && sequenceOf(first, epoch) >= next ? known.keys : new Set();
  }

  /** Saves the keys after a write that made the first `durable` changes of the batch durable. */
  keep({ partition, changes, epoch }: Batch<BatchItem>, durable: number, keys: Set<string>): void {
    if (keys.size === 0) {
      this.partitions.delete(partition);
      return;
    }
    const nextSequences = this.partitions.get(partition)?.nextSequences ?? new Map<number, string>();
    // With a suffix, a sequence sorts after itself and before any later one.
    for (const item of changes.slice(0, durable))
      nextSequences.set(item.origin.partition, `${sequenceOf(item, epoch)}+`);
    for (const item of changes.slice(durable).reverse())
      nextSequences.set(item.origin.partition, sequenceOf(item, epoch));
    this.partitions.set(partition, { keys, nextSequences });
  }

  clear(): void {
    this.partitions.clear();
  }
}

/** The sequence holds the epoch, so a change that is replayed after a seek has another key. */
export function messageKey({ id, sequence }: { readonly id?: string; readonly sequence?: string }): string {
  return `${sequence} ${id}`;
}
