import { type RelayError, toRelayError } from '../../core/errors.js';
import type { ChangeOffset } from '../position/cursor.js';

/** Why a task does no more in this call. With neither `error` nor `waiting`, it has only reached a limit. */
export interface StopReason {
  readonly error?: RelayError;
  /** The error comes from the destination, so its message does not yet say which sink stopped, or where. */
  readonly isFromSink?: boolean;
  readonly waiting?: string;
  readonly partition?: number;
  /** The change that the error is about. */
  readonly at?: ChangeOffset;
  /** The destination has asked not to be called before this time, in Unix milliseconds. */
  readonly retryAt?: number;
}

/** Is thrown to end a task. Unlike an error of the broker or the store, it is never retried. */
export class Stop extends Error {
  constructor(readonly reason: StopReason = {}) {
    super('the task has stopped');
  }
}

/** Notes the partition on a stop or a halt that the work throws. */
export async function inPartition<T>(partition: number, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (caught) {
    if (caught instanceof Stop) throw new Stop({ partition, ...caught.reason });
    const error = toRelayError(caught);
    throw error.kind === 'halt' ? new Stop({ error, partition }) : caught;
  }
}
