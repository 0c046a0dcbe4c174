import type { BatchLimit } from '../checkpoint/documents.js';

const SUCCESSES_TO_GROW = 8;
/** A call may have time for only one attempt, so a timeout shrinks the batch faster than by half. */
const TIMEOUT_DIVISOR = 4;
/** A batch is doubled only if it took less than this part of the time after which a write was cut off. */
const QUICK_SHARE = 1 / 3;

/** How many changes go into a batch. It shrinks to find a refused change, and when writes take too long. */
export class BatchSize {
  private afterRefusal: number;
  private successes = 0;

  constructor(
    private readonly largest: number,
    /** It is stored, since the next call would otherwise run into the same timeout. */
    public afterTimeout: BatchLimit | undefined,
  ) {
    this.afterRefusal = largest;
  }

  get current(): number {
    return Math.min(this.afterRefusal, this.afterTimeout?.size ?? this.largest);
  }

  /** One of the next `suspects` changes is refused, or they are too large together. */
  halve(suspects: number): void {
    this.afterRefusal = Math.ceil(suspects / 2);
    this.successes = 0;
  }

  noteRefusalFound(): void {
    this.afterRefusal = this.largest;
  }

  noteTimeout(count: number, tookMs: number): void {
    if (count > 1) this.afterTimeout = { size: Math.ceil(count / TIMEOUT_DIVISOR), timeoutMs: Math.ceil(tookMs) };
  }

  noteSuccess(count: number, tookMs: number): void {
    if (++this.successes % SUCCESSES_TO_GROW === 0) this.afterRefusal = Math.min(2 * this.afterRefusal, this.largest);
    const limit = this.afterTimeout;
    // A batch that was cut at the end of a transaction is somewhat smaller than the limit.
    if (!limit || 2 * count <= limit.size || tookMs >= limit.timeoutMs * QUICK_SHARE) return;
    const size = Math.max(limit.size, 2 * count);
    this.afterTimeout = size < this.largest ? { ...limit, size } : undefined;
  }
}
