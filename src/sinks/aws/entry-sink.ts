import { type Change, changeId } from '../../core/change.js';
import { type RelayError, toRelayError } from '../../core/errors.js';
import type { Batch, Sink, WriteResult } from '../../core/sink.js';
import type { OutputMessage } from '../../outputs/output.js';
import { inParallel } from './connection.js';
import { type Destination, tooLarge } from './faults.js';
import { type Encoded, type Encoding, type Entry, requestsOf, roundsOf } from './rounds.js';

interface Limits {
  readonly entryBytes: number;
  readonly requestBytes: number;
}

/** A service that takes several entries in a request, and answers for each. */
interface EntryService<Payload> extends Encoding<Payload> {
  readonly destination: Destination;
  readonly batchSize: number;
  readonly requestEntries: number;
  readonly requestsInFlight: number;
  /** Proves that the destination exists and suits, without writing. */
  describe(signal: AbortSignal): Promise<Limits>;
  /** The fault of each entry, or undefined where it was accepted. Throws SINK_REFUSED if the request is too large. */
  send(payloads: readonly Payload[], signal: AbortSignal): Promise<(RelayError | undefined)[]>;
  close(): void;
}

/** What was accepted beyond the change at which a write failed. */
interface Ahead {
  readonly resumesAt: string;
  readonly ids: Set<string>;
}

export class EntrySink<Payload> implements Sink {
  readonly batchSize: number;
  /** Read anew in each call, so that a raised limit or a deleted destination is seen. */
  private limits: Limits | undefined;
  /** Without this, every retry under throttling would spend the quota on repeats. */
  private readonly ahead = new Map<number, Ahead>();

  constructor(private readonly service: EntryService<Payload>) {
    this.batchSize = service.batchSize;
  }

  async write(batch: Batch, signal: AbortSignal): Promise<WriteResult> {
    const { service } = this;
    const limits = this.limits ?? (await service.describe(signal));
    this.limits = limits;
    const { rounds, count, refusal } = roundsOf(batch, {
      output: service.output,
      isOrdered: service.isOrdered,
      encode: (message, change) => this.encode(message, change, limits.entryBytes),
    });

    const ahead = this.ahead.get(batch.partition);
    const accepted = ahead?.resumesAt === placeOf(batch, 0) ? ahead.ids : new Set<string>();
    let [durable, error] = [count, refusal];
    // After a failure, the changes before it are still sent: the result is then a prefix, and the cause of its end.
    const isWanted = ({ id, change }: Entry<Payload>): boolean => change < durable && !accepted.has(id);
    for (const round of rounds) {
      const requests = requestsOf(round.filter(isWanted), service.requestEntries, limits.requestBytes);
      await inParallel(requests, service.requestsInFlight, async (request) => {
        const entries = request.filter(isWanted);
        const faults = entries.length > 0 ? await this.send(entries, signal) : [];
        entries.forEach(({ id, change }, at) => {
          if (!faults[at]) accepted.add(id);
          else if (change < durable) [durable, error] = [change, faults[at]];
        });
      });
    }

    for (const { id, change } of rounds.flat()) if (change < durable) accepted.delete(id);
    if (durable === batch.changes.length) this.ahead.delete(batch.partition);
    else this.ahead.set(batch.partition, { resumesAt: placeOf(batch, durable), ids: accepted });
    return error ? { durable, error, isNextRefused: error.code === 'SINK_REFUSED' } : { durable };
  }

  async check(signal: AbortSignal): Promise<void> {
    await this.service.describe(signal);
  }

  async close(): Promise<void> {
    this.limits = undefined;
    this.ahead.clear();
    this.service.close();
  }

  private encode(message: OutputMessage, change: Change, limit: number): Encoded<Payload> | RelayError {
    const encoded = this.service.encode(message, change);
    if (encoded instanceof Error || encoded.bytes <= limit) return encoded;
    return tooLarge(this.service.destination, { bytes: encoded.bytes, limit });
  }

  private async send(entries: readonly Entry<Payload>[], signal: AbortSignal): Promise<(RelayError | undefined)[]> {
    const payloads = entries.map(({ payload }) => payload);
    try {
      return await this.service.send(payloads, signal);
    } catch (thrown) {
      const error = toRelayError(thrown);
      if (error.code !== 'SINK_REFUSED' || entries.length === 1) return entries.map(() => error);
      // The service's limit is lower than it told us. Only a change that is too large alone is at fault.
      const half = entries.length >> 1;
      return [...(await this.send(entries.slice(0, half), signal)), ...(await this.send(entries.slice(half), signal))];
    }
  }
}

function placeOf({ changes, epoch }: Batch, index: number): string {
  return `${epoch} ${changeId(changes[index] as Change)}`;
}
