import type { Sighting } from '../../checkpoint/ordering-state.js';

/** No wait of the merge is longer than this, so older sightings need not be told apart. */
const LONGEST_WAIT_MS = 60_000;
const STORED_STEP_MS = 1000;

/** Remembers when a partition was seen to have reached each offset. The merge counts its waits from those moments. */
export class Sightings {
  private list: Sighting[];

  constructor(stored: readonly Sighting[], now: number) {
    this.list = stored.filter(({ at }) => at <= now);
  }

  /** When the partition was last seen to grow. */
  get grewAt(): number {
    return this.list.at(-1)?.at ?? 0;
  }

  add(end: number, now: number): void {
    if (end > (this.list.at(-1)?.end ?? -1)) this.list.push({ end, at: now });
  }

  /** When the record at this offset was first known to exist. */
  timeOf(offset: number): number {
    return this.list.find(({ end }) => end > offset)?.at ?? this.grewAt;
  }

  /** Forgets those that the cursor has passed, except for the latest. */
  forgetBefore(offset: number): void {
    while (this.list.length > 1 && (this.list[0] as Sighting).end <= offset) this.list.shift();
  }

  /** Returns the sightings to store. It is safe to leave some out, since that only makes a wait longer. */
  toStored(): Sighting[] {
    const oldest = this.list.findLastIndex(({ at }) => at < this.grewAt - LONGEST_WAIT_MS);
    const kept: Sighting[] = [];
    for (const sighting of this.list.slice(Math.max(0, oldest))) {
      if (sighting.at >= (kept.at(-1)?.at ?? 0) + STORED_STEP_MS) kept.push(sighting);
    }
    return kept;
  }
}
