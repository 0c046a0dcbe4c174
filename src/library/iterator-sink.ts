import { RelayError } from '../core/errors.js';
import type { Batch, BatchItem, Sink, WriteResult } from '../core/sink.js';
import { idOf, sequenceOf } from '../outputs/labels.js';
import { nativeText } from '../outputs/native.js';
import type { NativeChange, NativeCommitMark } from '../sinks/custom/api.js';

interface PendingWrite {
  readonly batch: Batch<BatchItem>;
  readonly startedAt: number;
  taken: number;
  settle(): void;
}

/** A write returns after about this long, so that the cursor is saved even when the loop is slow. */
const MAX_WRITE_MS = 1000;

/** This sink's destination is a `for await` loop. A change counts as delivered when the loop asks for the next. */
export class IteratorSink implements Sink<BatchItem> {
  readonly batchSize = 500;
  private readonly writes: PendingWrite[] = [];
  /**
   * Remembers, per partition, a change that the loop finished after its call had ended. The next call offers it again.
   */
  private readonly finishedLate = new Map<number, string>();
  private wake: (() => void) | undefined;
  private isClosed = false;

  write(batch: Batch<BatchItem>, signal: AbortSignal): Promise<WriteResult> {
    return new Promise((resolve) => {
      const pending: PendingWrite = {
        batch,
        startedAt: Date.now(),
        taken: 0,
        settle: () => {
          signal.removeEventListener('abort', pending.settle);
          if (this.writes.includes(pending)) this.writes.splice(this.writes.indexOf(pending), 1);
          resolve(pending.taken > 0 ? { durable: pending.taken } : { durable: 0, error: stillBusy() });
        },
      };
      if (this.isClosed) return pending.settle();
      signal.addEventListener('abort', pending.settle);
      this.writes.push(pending);
      this.wake?.();
    });
  }

  async *changes(stop: AbortSignal): AsyncGenerator<NativeChange | NativeCommitMark, void> {
    while (!this.isClosed && !stop.aborted) {
      const [pending] = this.writes;
      if (!pending) {
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
        continue;
      }
      const { partition, epoch, changes } = pending.batch;
      const change = changes[pending.taken] as BatchItem;
      const label = idOf(change) + sequenceOf(change, epoch);
      if (this.finishedLate.get(partition) !== label) yield JSON.parse(nativeText(change, epoch));

      if (!this.writes.includes(pending)) this.finishedLate.set(partition, label);
      else if (++pending.taken === changes.length || Date.now() - pending.startedAt > MAX_WRITE_MS) pending.settle();
    }
  }

  /** Reports what has been acknowledged, and takes no more. */
  end(): void {
    this.isClosed = true;
    for (const pending of [...this.writes]) pending.settle();
    this.wake?.();
  }

  async check(): Promise<void> {}

  async close(): Promise<void> {}
}

function stillBusy(): RelayError {
  return new RelayError('SINK_UNAVAILABLE', {
    message: 'The loop is still busy with one change.',
    nextStep: 'Delivery goes on when it asks for the next.',
  });
}
