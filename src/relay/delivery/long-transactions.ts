import type { Call } from '../call.js';
import type { SinkCheckpoint } from '../checkpoint/sink-checkpoint.js';

/** A transaction that began within this first part of a call has had as much time as any call could give it. */
const EARLY_SHARE = 0.25;

/** Decides what happens to a SQL transaction that is still open when the call ends. */
export class LongTransactions {
  private openedAt: number | undefined;
  private hasCommitted = false;

  constructor(
    private readonly call: Call,
    private readonly checkpoint: SinkCheckpoint,
  ) {}

  noteWrite(isOpen: boolean): void {
    if (isOpen) {
      this.openedAt ??= this.call.now;
      return;
    }
    this.openedAt = undefined;
    this.hasCommitted = true;
    this.noteIdle();
  }

  noteIdle(): void {
    if (this.checkpoint.state.longTransaction) this.checkpoint.update({ longTransaction: undefined });
  }

  /** Whether to commit a part of the transaction. Otherwise it is rolled back, and the next call begins with it. */
  mustSplit(): boolean {
    const { startedAt, deadlines, isStopped } = this.call;
    if (isStopped) return false;
    const beganEarly = (this.openedAt ?? 0) < startedAt + EARLY_SHARE * (deadlines.io - startedAt);
    if (!this.hasCommitted && (beganEarly || this.checkpoint.state.longTransaction)) return true;
    this.checkpoint.update({ longTransaction: 'retried' });
    return false;
  }

  noteSplit(): void {
    this.checkpoint.update({ longTransaction: 'split' });
  }
}
