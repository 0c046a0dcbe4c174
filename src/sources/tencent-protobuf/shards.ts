import type { Bookmark } from '../../core/format.js';
import { parseSequence, type Sequence } from './fragments.js';
import type { Run } from './runs.js';

/** A shard, as a bookmark stores it. */
type StoredShard = {
  readonly id: string;
  readonly ps?: string;
  /** The offset of the first fragment of its unfinished message. */
  readonly head?: number;
  /** Its fragments belong to a run that began before the reading did. */
  readonly inRemains?: true;
};

/** Replaced only once a record is read in full, so that a halt leaves the decoder and its bookmark as they were. */
export interface Shard {
  readonly ps?: Sequence;
  readonly head?: number;
  readonly inRemains?: true;
  readonly run?: Run;
}

/** Holds what a decoder knows of each shard of its partition, and the bookmark that says so. */
export class Shards {
  /** Its shards are sorted, so that two decoders at one place have equal bookmarks. */
  bookmark: Bookmark | undefined;
  private readonly shards = new Map<string, Shard>();

  constructor(bookmark: Bookmark | undefined) {
    for (const { id, ps, head, inRemains } of storedShardsOf(bookmark))
      this.set(id, { ps: ps === undefined ? undefined : parseSequence(ps), head, inRemains });
  }

  get size(): number {
    return this.shards.size;
  }

  get(id: string): Shard | undefined {
    return this.shards.get(id);
  }

  set(id: string, shard: Shard): void {
    this.bookmark = this.bookmarkWith(id, shard);
    this.shards.set(id, shard);
  }

  /** Returns the bookmark that `set` would leave. */
  bookmarkWith(id: string, { ps, head, inRemains }: Shard): Bookmark {
    const state = storedShardsOf(this.bookmark).slice();
    const stored = { id, ps: ps?.toString(), head, inRemains };
    let at = 0;
    for (let high = state.length; at < high; ) {
      const middle = (at + high) >> 1;
      const other = (state[middle] as StoredShard).id;
      if (other !== id && other < id) at = middle + 1;
      else high = middle;
    }
    if (this.shards.has(id)) state[at] = stored;
    else state.splice(at, 0, stored);
    let from: number | undefined;
    for (const shard of state) if (shard.head !== undefined) from = Math.min(from ?? shard.head, shard.head);
    return { from, state };
  }

  [Symbol.iterator](): Iterator<[string, Shard]> {
    return this.shards.entries();
  }
}

export function storedShardsOf(bookmark: Bookmark | undefined): readonly StoredShard[] {
  return (bookmark?.state ?? []) as readonly StoredShard[];
}

/** A shard that began inside a message has no `ps` until a record is read, so it shows nothing. */
export function lacksSequence({ state }: Bookmark): boolean {
  // After an edit of `source.format`, the bookmark can be another decoder's.
  const shards = (Array.isArray(state) ? state : []) as readonly StoredShard[];
  return shards.some(({ ps, head, inRemains }) => ps === undefined && head === undefined && !inRemains);
}
