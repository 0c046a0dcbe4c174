import { type Change, changeSequence } from '../core/change.js';
import type { Batch } from '../core/sink.js';

/**
 * Remembers the messages that a destination accepted although an earlier change of their batch failed. The relay offers
 * their changes again, and they are then left out. Without this, each retry or smaller batch would send duplicates.
 */
export class AcceptedEarly {
  private readonly partitions = new Map<number, { keys: Set<string>; nextSequence: string }>();

  /** Holds a `messageKey` for each message. The caller removes one when it reports its change as durable. */
  of({ partition, changes, epoch }: Batch): Set<string> {
    const known = this.partitions.get(partition);
    // When an earlier change is sent again, all later ones must follow it again, so that the newest arrives last.
    const goesOn = known && changes[0] && changeSequence(changes[0], epoch) >= known.nextSequence;
    return goesOn ? known.keys : new Set();
  }

  /** Saves the keys after a write that made the first `durable` changes of the batch durable. */
  keep({ partition, changes, epoch }: Batch, durable: number, keys: Set<string>): void {
    if (keys.size === 0) {
      this.partitions.delete(partition);
      return;
    }
    const next = changes[durable];
    // With a suffix, the last sequence sorts after itself and before any later one.
    const nextSequence = next ? changeSequence(next, epoch) : `${changeSequence(changes.at(-1) as Change, epoch)}+`;
    this.partitions.set(partition, { keys, nextSequence });
  }

  clear(): void {
    this.partitions.clear();
  }
}

/** The sequence holds the epoch, so a change that is replayed after a seek has another key. */
export function messageKey({ id, sequence }: { readonly id?: string; readonly sequence?: string }): string {
  return `${sequence} ${id}`;
}
