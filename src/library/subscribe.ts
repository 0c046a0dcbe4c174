import { faultKind, type Problem, RelayError } from '../core/errors.js';
import type { Relay } from '../relay/relay.js';
import { callRepeatedly } from '../runtime/call-loop.js';
import { wireRelay } from '../runtime/wire.js';
import { IteratorSink } from './iterator-sink.js';
import { type Delivered, PROGRAM, planFor, type SubscriptionOptions } from './options.js';

/** A program that is slow with one change counts as a failing sink, so this pause is short. */
const FAILING_PAUSE_MS = 1000;

/**
 * Yields the subscription's changes until `signal` aborts. A change is acknowledged when the loop asks for the next, so
 * a change at which the loop throws or breaks is delivered again. Outages are retried. A halt or a refused login
 * throws.
 */
export async function* subscribe<Marks extends boolean = false>({
  signal,
  ...options
}: SubscriptionOptions<Marks> & { signal?: AbortSignal }): AsyncGenerator<Delivered<Marks>, void> {
  const sink = new IteratorSink();
  const sinkTypes = { [PROGRAM]: { createSink: () => sink } };
  const relay = await wireRelay(await planFor(options), { logger: options.logger, sinkTypes });
  const stopper = new AbortController();
  const stop = (): void => stopper.abort();
  signal?.addEventListener('abort', stop);
  if (signal?.aborted) stop();

  // An abort that comes while the loop holds a change waits for it to finish, so that change is acknowledged.
  let isInLoop = false;
  stopper.signal.addEventListener('abort', () => isInLoop || sink.end());
  const calling = callUntilStopped(relay, stopper.signal).finally(() => sink.end());
  let failure: Problem | undefined;
  try {
    for await (const change of sink.changes(stopper.signal)) {
      isInLoop = true;
      yield change as Delivered<Marks>;
      isInLoop = false;
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
    sink.end();
    failure = await calling;
  }
  if (failure) throw new RelayError(failure.code, failure);
}

/** Returns the problem that ended the loop, if there was one. */
async function callUntilStopped(relay: Relay, stop: AbortSignal): Promise<Problem | undefined> {
  if (stop.aborted) return undefined;
  const calls = callRepeatedly(relay, { stop, linger: true, failingPauseMs: FAILING_PAUSE_MS });
  for await (const { report, hasFailedToStart } of calls) {
    // SINK_UNAVAILABLE only means that the program is still busy with a change.
    const problems = report.problems.filter(({ code }) => code !== 'SINK_UNAVAILABLE');
    const fatal = problems.find(({ code }) => hasFailedToStart || stop.aborted || faultKind(code) !== 'transient');
    if (fatal) return fatal;
    for (const { message } of problems) relay.logger.warn(message);
  }
  return undefined;
}
