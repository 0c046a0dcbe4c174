import type { Batch, BatchItem } from '../../core/sink.js';
import { idOf, sequenceOf } from '../../outputs/labels.js';
import type { Lane } from './lanes.js';

interface Entry {
  readonly label: string;
  /** The changes of one failed request share a number. It is undefined once the change has been accepted. */
  request: number | undefined;
}

const labelOf = (change: BatchItem, epoch: number): string => `${sequenceOf(change, epoch)} ${idOf(change)}`;

/**
 * Remembers a flight of which some requests have failed. When the relay offers its changes again, the accepted ones are
 * left out. The others form the same requests as before, and so have the same `webhook-id`.
 */
export class UnfinishedFlight {
  private entries: Entry[];

  constructor({ changes, epoch }: Batch<BatchItem>, count: number, failed: readonly Lane[]) {
    this.entries = changes.slice(0, count).map((change) => ({ label: labelOf(change, epoch), request: undefined }));
    for (const [request, lane] of failed.entries())
      for (const index of lane) (this.entries[index] as Entry).request = request;
  }

  /**
   * Returns what is left to send of the first `count` changes of the batch. It returns undefined if the batch begins
   * elsewhere: when an earlier change is sent again, all later ones must follow it again, so that the newest is last.
   */
  resume({ changes, epoch }: Batch<BatchItem>): { lanes: Lane[]; count: number } | undefined {
    const first = changes[0] && labelOf(changes[0], epoch);
    const start = this.entries.findIndex(({ label }) => label === first);
    if (start < 0) return undefined;
    this.pass(start);
    const lanes = new Map<number, number[]>();
    let count = 0;
    for (const { label, request } of this.entries) {
      const change = changes[count];
      if (!change || labelOf(change, epoch) !== label) break;
      if (request !== undefined) (lanes.get(request) ?? lanes.set(request, []).get(request))?.push(count);
      count++;
    }
    return { lanes: [...lanes.values()], count };
  }

  accept(lane: Lane): void {
    for (const index of lane) (this.entries[index] as Entry).request = undefined;
  }

  /** Forgets the first `count` changes, which the relay's cursor has passed. */
  pass(count: number): void {
    this.entries = this.entries.slice(count);
  }
}
