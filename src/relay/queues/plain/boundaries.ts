import type { Change } from '../../../core/change.js';
import { EventKind } from '../../../core/messages.js';
import { belongsTo, type OpenTransaction, SILENT_SECONDS, standsAlone } from '../../ordering/open-transaction.js';

interface Shard {
  readonly name: string;
  open: OpenTransaction | undefined;
  /** The sink has been given a part of the open transaction. */
  isPartial: boolean;
  /** It has had only heartbeats since this source time. */
  silentSince: number;
}

/** Follows a partition's events, and finds the counts of items after which no shard is inside a transaction. */
export class Boundaries {
  private itemCount = 0;
  private found: number[] = [];
  private partialShards = 0;
  private readonly shards = new Map<string, Shard>();
  private shard: Shard = this.shardOf('');

  constructor(private readonly awaitsCommit: boolean) {}

  /** The events that follow are of this shard. */
  enter(shard: string): void {
    if (shard !== this.shard.name) this.shard = this.shardOf(shard);
  }

  addControl(kind: EventKind, time: number, transaction: string | null): void {
    const { shard } = this;
    if (kind === EventKind.HEARTBEAT) {
      shard.silentSince ||= time;
      if (time - shard.silentSince >= SILENT_SECONDS[shard.open?.awaitsCommit ? 'afterBegin' : 'withoutBegin'])
        this.end(shard);
      return;
    }
    shard.silentSince = 0;
    this.end(shard);
    if (kind === EventKind.BEGIN) shard.open = { id: transaction, awaitsCommit: this.awaitsCommit };
  }

  addChange(change: Change, transaction: string | null, offset: number, isItem: boolean): void {
    const { shard } = this;
    const isAlone = standsAlone(change);
    shard.silentSince = 0;
    if (isAlone || !belongsTo(shard.open, transaction, offset)) {
      this.end(shard);
      shard.open = { id: transaction ?? offset, awaitsCommit: false };
    }
    if (isItem) {
      this.itemCount++;
      if (!shard.isPartial) this.partialShards++;
      shard.isPartial = true;
    }
    if (isAlone) this.end(shard);
  }

  /** Is called when the log has been read as far as it can be. It ends the transactions that no COMMIT will end. */
  endAtLogEnd(): void {
    for (const shard of this.shards.values()) if (!shard.open?.awaitsCommit) this.end(shard);
  }

  /** Returns the boundaries that were found since the last call. They count all the items that were ever added. */
  take(): number[] {
    const { found } = this;
    this.found = [];
    return found;
  }

  private end(shard: Shard): void {
    shard.open = undefined;
    if (!shard.isPartial) return;
    shard.isPartial = false;
    if (--this.partialShards === 0) this.found.push(this.itemCount);
  }

  private shardOf(name: string): Shard {
    const shard = this.shards.get(name) ?? { name, open: undefined, isPartial: false, silentSince: 0 };
    this.shards.set(name, shard);
    return shard;
  }
}
