import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseError, LockTimeout } from './database.js';

const MOST_ATTEMPTS = 5;
/** The pause lets the queued readers pass. It is far below the time after which the server ends a silent session. */
const PAUSE_MS = 1000;

/** Repeats `attempt`, which runs DDL with a short lock timeout, while it ends in a `LockTimeout`. */
export async function retryWhileLocked(attempt: () => Promise<unknown>, mayPause = true): Promise<void> {
  for (let attempts = 1; ; attempts++) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (!(error instanceof LockTimeout)) throw error;
    }
    if (!mayPause || attempts === MOST_ATTEMPTS)
      throw new DatabaseError('transient', "a schema change is waiting for another session's transaction to end");
    await sleep(PAUSE_MS);
  }
}
