import type { Clock } from '../core/clock.js';

/** Lets one task sleep until something happens. A `wake` that comes while the task is awake ends its next `wait` at once. */
export class Wakeup {
  private resolve: (() => void) | undefined;
  private isPending = false;

  constructor(private readonly clock: Clock) {}

  readonly wake = (): void => {
    this.isPending = true;
    this.resolve?.();
  };

  async wait(mostMs?: number): Promise<void> {
    if (!this.isPending) {
      const cancel = mostMs === undefined ? undefined : this.clock.after(mostMs, this.wake);
      await new Promise<void>((resolve) => {
        this.resolve = resolve;
      });
      cancel?.();
    }
    this.resolve = undefined;
    this.isPending = false;
  }
}
