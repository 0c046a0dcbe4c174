import { RelayError } from '../../src/core/errors.js';
import type { Store } from '../../src/core/store.js';

/**
 * Stands for a call that is killed at one of its requests to the state. From then on the call is told to stop and
 * saves nothing, so its lease stays and the mirror is ahead of the state.
 */
export function dyingAt(store: Store, request: number): { store: Store; stop: AbortSignal } {
  const stop = new AbortController();
  let requests = 0;
  const unlessDead =
    (method: 'read' | 'swap') =>
    async (...args) => {
      if (++requests >= request) stop.abort();
      if (stop.signal.aborted) throw new RelayError('STATE_REFUSED', { message: 'The call was killed.', nextStep: '' });
      return store[method](...args);
    };
  return {
    store: { read: unlessDead('read'), swap: unlessDead('swap'), close: () => store.close() },
    stop: stop.signal,
  };
}
