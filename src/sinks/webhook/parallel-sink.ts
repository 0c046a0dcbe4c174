import { setMaxListeners } from 'node:events';
import { type RelayError, toRelayError } from '../../core/errors.js';
import type { Batch, BatchItem, Sink, WriteResult } from '../../core/sink.js';
import type { Endpoint } from './endpoint.js';
import type { Lane } from './lanes.js';
import type { Request, RequestPlanner } from './requests.js';
import { UnfinishedFlight } from './unfinished.js';

interface Failure {
  readonly lane: Lane;
  readonly error: RelayError;
}

/**
 * Sends several requests in each write, and waits for all of them. All of a row's changes in one write are in the same
 * request, so none can overtake another, whichever requests fail.
 */
export class ParallelSink implements Sink<BatchItem> {
  readonly batchSize: number;
  readonly forgetsChanges = true;
  private readonly unfinished = new Map<number, UnfinishedFlight>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly planner: RequestPlanner,
  ) {
    this.batchSize = planner.batchSize;
  }

  async write(batch: Batch<BatchItem>, signal: AbortSignal): Promise<WriteResult> {
    const { planner, unfinished } = this;
    const rest = unfinished.get(batch.partition)?.resume(batch);
    if (!rest) unfinished.delete(batch.partition);
    const { requests, count } = rest ? planner.flightOf(batch, rest.lanes, rest.count) : planner.plan(batch);

    // Each request listens to the signal, and Node warns of a leak at the eleventh listener.
    setMaxListeners(0, signal);
    const outcomes = await Promise.all(requests.map((request) => this.send(request, signal)));
    // Lanes are in the order of their first changes.
    const failures = outcomes.filter((failure) => failure !== undefined);
    const [first] = failures;
    const durable = first?.lane[0] ?? count;

    const failed = failures.map(({ lane }) => lane);
    if (first && !rest) unfinished.set(batch.partition, new UnfinishedFlight(batch, count, failed));
    const flight = unfinished.get(batch.partition);
    for (const [at, { lane }] of requests.entries()) if (!outcomes[at]) flight?.accept(lane);
    flight?.pass(durable);

    if (!first) return { durable };
    const { error } = failures.reduce((chosen, failure) => (weightOf(failure) > weightOf(chosen) ? failure : chosen));
    return { durable, error, isNextRefused: error.code === 'SINK_REFUSED' && first.lane.length === 1 };
  }

  check(signal: AbortSignal): Promise<void> {
    return this.endpoint.check(signal);
  }

  async close(): Promise<void> {
    this.unfinished.clear();
    this.endpoint.close();
  }

  private async send({ lane, body }: Request, signal: AbortSignal): Promise<Failure | undefined> {
    try {
      if (body) await this.endpoint.send(body, signal);
      return undefined;
    } catch (error) {
      return { lane, error: toRelayError(error) };
    }
  }
}

/**
 * The relay acts on one error. The longest `Retry-After` comes first, so that none is cut short. A refusal comes last,
 * since the relay would send again at once, and would blame the first change that is not durable.
 */
function weightOf({ error: { code, retryAfterMs = 0 } }: Failure): number {
  if (code === 'SINK_REFUSED') return -2;
  return code === 'SINK_UNAVAILABLE' && retryAfterMs === 0 ? -1 : retryAfterMs;
}
