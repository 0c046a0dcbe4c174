import { type RelayError, toRelayError } from '../../core/errors.js';
import type { Batch, BatchItem, Sink, WriteResult } from '../../core/sink.js';
import type { OutputMessage } from '../../outputs/output.js';
import { AcceptedEarly } from '../accepted-early.js';
import { inParallel } from './connection.js';
import { type Destination, tooLarge } from './faults.js';
import { type Encoded, type Encoding, type Entry, requestsOf, roundsOf } from './rounds.js';

interface Limits {
  readonly entryBytes: number;
  readonly requestBytes: number;
}

/** Describes a service that takes several entries in one request, and reports a result for each. */
interface EntryService<Payload> extends Encoding<Payload> {
  readonly destination: Destination;
  readonly batchSize: number;
  readonly requestEntries: number;
  readonly requestsInFlight: number;
  /** Checks that the destination exists and is suitable, without writing to it. */
  describe(signal: AbortSignal): Promise<Limits>;
  /** Returns an error or undefined for each entry. Throws SINK_REFUSED if the whole request is too large. */
  send(payloads: readonly Payload[], signal: AbortSignal): Promise<(RelayError | undefined)[]>;
  close(): void;
}

interface Answer {
  /** Has one item for each entry, which is undefined if the entry was accepted. */
  readonly faults: readonly (RelayError | undefined)[];
  readonly isForWholeRequest: boolean;
}

export class EntrySink<Payload> implements Sink<BatchItem> {
  readonly batchSize: number;
  /** The limits are read again in each call, so that a raised limit or a deleted destination is noticed. */
  private limits: Limits | undefined;
  private readonly acceptedEarly = new AcceptedEarly();

  constructor(private readonly service: EntryService<Payload>) {
    this.batchSize = service.batchSize;
  }

  async write(batch: Batch<BatchItem>, signal: AbortSignal): Promise<WriteResult> {
    const { service } = this;
    const limits = this.limits ?? (await service.describe(signal));
    this.limits = limits;
    const { rounds, count, refusal } = roundsOf(batch, {
      output: service.output,
      isOrdered: service.isOrdered,
      encode: (message, change) => this.encode(message, change, limits.entryBytes),
    });

    const accepted = this.acceptedEarly.of(batch);
    let [durable, error] = [count, refusal];
    let isNextRefused = refusal?.code === 'SINK_REFUSED';
    // After a failure, the changes before the failed one are still sent, so that all before `durable` are accepted.
    const isWanted = ({ id, change }: Entry<Payload>): boolean => change < durable && !accepted.has(id);
    for (const round of rounds) {
      const requests = requestsOf(round.filter(isWanted), service.requestEntries, limits.requestBytes);
      await inParallel(requests, service.requestsInFlight, async (request) => {
        const entries = request.filter(isWanted);
        const { faults, isForWholeRequest } = await this.send(entries, signal);
        entries.forEach(({ id, change }, at) => {
          const fault = faults[at];
          if (!fault) accepted.add(id);
          else if (change < durable) {
            [durable, error] = [change, fault];
            // A request can be too large although each of its changes fits. The relay then offers fewer.
            isNextRefused = fault.code === 'SINK_REFUSED' && (!isForWholeRequest || entries.length === 1);
          }
        });
      });
    }

    for (const { id, change } of rounds.flat()) if (change < durable) accepted.delete(id);
    this.acceptedEarly.keep(batch, durable, accepted);
    return error ? { durable, error, isNextRefused } : { durable };
  }

  async check(signal: AbortSignal): Promise<void> {
    await this.service.describe(signal);
  }

  async close(): Promise<void> {
    this.limits = undefined;
    this.acceptedEarly.clear();
    this.service.close();
  }

  private encode(message: OutputMessage, change: BatchItem, limit: number): Encoded<Payload> | RelayError {
    const encoded = this.service.encode(message, change);
    if (encoded instanceof Error || encoded.bytes <= limit) return encoded;
    return tooLarge(this.service.destination, { bytes: encoded.bytes, limit });
  }

  private async send(entries: readonly Entry<Payload>[], signal: AbortSignal): Promise<Answer> {
    const payloads = entries.map(({ payload }) => payload);
    try {
      return { faults: payloads.length > 0 ? await this.service.send(payloads, signal) : [], isForWholeRequest: false };
    } catch (thrown) {
      const error = toRelayError(thrown);
      return { faults: entries.map(() => error), isForWholeRequest: true };
    }
  }
}
