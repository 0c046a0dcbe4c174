import type { Recyclable } from '../../core/memory-pool.js';
import type { Chunk } from './chunk.js';

/** Gives the memory of a partition's chunks back to the pool, once all of its sinks are done with them. */
export class Recycler {
  private chunks: { readonly end: number; readonly bytes: number; readonly memory: Recyclable }[] = [];
  private isStopped = false;

  /** It keeps chunks of at most `mostBytes`, so that a sink which has fallen behind does not hold those of the others. */
  constructor(private readonly mostBytes: number) {}

  add({ to, bytes, decoded, halt }: Chunk): void {
    if (this.isStopped || halt) return;
    const { chunks } = this;
    chunks.push({ end: to.offset, bytes, memory: decoded.messages });
    let held = chunks.reduce((sum, chunk) => sum + chunk.bytes, 0);
    while (held > this.mostBytes) held -= chunks.shift()?.bytes ?? held;
  }

  /** Takes, for each sink, the offset before which it is done. It stops for good if one of them cannot tell. */
  recycle(offsets: readonly (number | undefined)[]): void {
    if (offsets.includes(undefined)) this.stop();
    const lowest = Math.min(...(offsets as number[]));
    for (const { end, memory } of this.chunks) if (end <= lowest) memory.recycle();
    this.chunks = this.chunks.filter(({ end }) => end > lowest);
  }

  stop(): void {
    this.isStopped = true;
    this.chunks = [];
  }
}
