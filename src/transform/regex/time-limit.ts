import { type Context, createContext, Script } from 'node:vm';
import { Fault } from '../fault.js';

/** How long one pattern's slow searches may keep the other sinks, and signals, waiting. */
const LIMIT_MS = 2000;
/** Quicker searches are not counted, so that a large batch of them never reaches the limit. */
const SLOW_MS = 5;

const CALL_WORK = new Script('work()');
let context: Context | undefined;

/** Interrupts searches that block the event loop for too long. Only a script's timeout can do that. */
export class TimeLimit {
  /** The time that slow searches have taken since the event loop last ran. */
  private spentMs = 0;

  run<T>(work: () => T): T {
    context ??= createContext();
    context.work = work;
    const startedAt = performance.now();
    try {
      return CALL_WORK.runInContext(context, { timeout: Math.max(Math.ceil(LIMIT_MS - this.spentMs), 1) });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw new Fault(`a pattern took more than ${LIMIT_MS / 1000} seconds to match`);
    } finally {
      context.work = undefined;
      this.count(performance.now() - startedAt);
    }
  }

  private count(ms: number): void {
    if (ms < SLOW_MS) return;
    if (this.spentMs === 0) {
      setImmediate(() => {
        this.spentMs = 0;
      });
    }
    this.spentMs += ms;
  }
}
