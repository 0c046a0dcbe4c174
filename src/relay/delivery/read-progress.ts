import type { Cursor } from '../position/cursor.js';
import type { SinkBuffer } from '../queues/buffer.js';

/** Tells whether a task's reading makes progress. Reading the other partitions again must not hide one that keeps failing. */
export class ReadProgress {
  private hasRead = false;
  /** By partition, where the cursor stood when reading failed. */
  private readonly failedAt = new Map<number, Cursor>();

  /** Something has been read, and every partition that failed has since moved its cursor or reached the log's end. */
  get isHealthy(): boolean {
    return this.hasRead && this.failedAt.size === 0;
  }

  noteFailure({ partition, cursor }: SinkBuffer): void {
    this.failedAt.set(partition, cursor);
  }

  /** Looks at the buffers of the present attempt, and answers whether it has made progress. */
  check(buffers: readonly SinkBuffer[]): boolean {
    if (!buffers.some(({ hasRead }) => hasRead)) return false;
    this.hasRead = true;
    for (const { partition, cursor, isAtEnd } of buffers) {
      const before = this.failedAt.get(partition);
      const hasMoved = before?.offset !== cursor.offset || before.index !== cursor.index;
      if (hasMoved || isAtEnd) this.failedAt.delete(partition);
    }
    return this.isHealthy;
  }
}
