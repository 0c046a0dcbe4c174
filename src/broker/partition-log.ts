import type { Fetched, OffsetRange, PartitionLog } from '../core/broker.js';
import { RelayError } from '../core/errors.js';
import { MAX_MESSAGE_BYTES } from '../core/limits.js';
import { giveBack } from '../core/memory-pool.js';
import type { Connection } from './connection.js';
import { ReplyTooLarge } from './faults.js';
import { type FetchedLog, type FetchReply, readFetchReply } from './fetch-reply.js';
import { claimedEnd, oversized, readBatches } from './record-batches.js';

const EARLIEST = -2;
const END = -1;
const MIN_QUOTA_BYTES = 1024;

export class KafkaPartitionLog implements PartitionLog {
  /** A fetch asks for at most this many bytes. The value is learnt from the broker's quota. */
  private quotaBytes = Number.POSITIVE_INFINITY;

  constructor(
    private readonly connection: Connection,
    private readonly topic: string,
    readonly partition: number,
    readonly cluster: string | null,
  ) {}

  async range(): Promise<OffsetRange> {
    const [earliest, end] = await Promise.all([this.listOffset(EARLIEST), this.listOffset(END)]);
    if (earliest < 0 || end < 0) throw this.notServing('it does not know where the log begins and ends');
    return { earliest, end: Math.max(earliest, end) };
  }

  async offsetForTime(time: number): Promise<number | undefined> {
    try {
      const offset = await this.listOffset(Math.max(time, 0));
      return offset < 0 ? undefined : offset;
    } catch (error) {
      // A log in an old message format has no time index.
      if (error instanceof RelayError && error.code === 'BROKER_REFUSED') return undefined;
      throw error;
    }
  }

  async fetch(offset: number, maxBytes: number): Promise<Fetched> {
    for (let bytes = maxBytes; ; bytes = Math.min(bytes * 8, MAX_MESSAGE_BYTES)) {
      const { end, aborted, data } = await this.fetchWithinQuota(offset, bytes);
      const batches = readBatches(data, this.partition, offset, aborted);
      const first = batches.next();
      const memory = { recycle: () => giveBack(data.buffer) };
      if (!first.done) return { end, batches: startingWith(first.value, batches), next: claimedEnd(data), memory };
      if (offset >= end) return { end, batches };
      // Before the log's end, a reply with no whole batch means that the next batch is larger than we asked for.
      if (bytes === MAX_MESSAGE_BYTES)
        throw this.notServing(`it sends nothing at offset ${offset}, below its end at ${end}`);
    }
  }

  close(): void {
    this.connection.close();
  }

  /**
   * A broker always withholds a reply that is larger than its quota allows in a whole window. So each refusal halves
   * the fetch size, and each success lets it grow a little. The connection waits between the attempts.
   */
  private async fetchWithinQuota(offset: number, maxBytes: number): Promise<FetchedLog> {
    for (;;) {
      const bytes = Math.min(maxBytes, this.quotaBytes);
      const { log } = await this.fetchOnce(offset, bytes);
      this.quotaBytes = log ? Math.ceil(this.quotaBytes * 1.25) : Math.max(bytes >> 1, MIN_QUOTA_BYTES);
      if (log) return log;
    }
  }

  private async fetchOnce(fetchOffset: number, maxBytes: number): Promise<FetchReply> {
    const topics = [{ topic: this.topic, partitions: [{ partition: this.partition, fetchOffset, maxBytes }] }];
    try {
      return await this.connection.request(
        'Fetch',
        { maxWaitTime: 0, minBytes: 0, maxBytes, topics },
        { decode: readFetchReply },
      );
    } catch (error) {
      // A broker sends the first batch whole, whatever we ask for, so asking again cannot help.
      throw (error as Error).cause instanceof ReplyTooLarge ? oversized(this.partition, fetchOffset) : error;
    }
  }

  private async listOffset(timestamp: number): Promise<number> {
    type Reply = { responses: { partitions: { offset: string }[] }[] };
    const topics = [{ topic: this.topic, partitions: [{ partition: this.partition, timestamp }] }];
    const { responses } = await this.connection.request<Reply>('ListOffsets', { topics });
    return Number(responses[0]?.partitions[0]?.offset ?? -1);
  }

  private notServing(evidence: string): RelayError {
    return new RelayError('BROKER_UNAVAILABLE', {
      message: `The broker at ${this.connection.address} is not serving partition ${this.partition}: ${evidence}.`,
      nextStep: "The next call tries again. If this lasts, check the subscription in the vendor's console.",
    });
  }
}

function* startingWith<T>(first: T, rest: Iterable<T>): Generator<T> {
  yield first;
  yield* rest;
}
