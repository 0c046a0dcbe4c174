import { anySignal } from '../core/clock.js';
import { toRelayError } from '../core/errors.js';
import type { Call } from './call.js';
import type { Lease } from './checkpoint/lease.js';
import { readLogFacts } from './checkpoint/log-facts.js';
import { locate } from './position/locate.js';
import type { Located, Position } from './position/position.js';
import type { ReadSizes } from './reading/read-sizes.js';
import { SharedReader } from './reading/shared-reader.js';

/** A partition whose lease this call holds. Its sinks share one connection to it. */
export class OpenPartition {
  /** It aborts fetches and writes, at the call's deadline or when the lease ends. */
  readonly signal: AbortSignal;
  private opening: Promise<SharedReader> | undefined;
  private latest: SharedReader | undefined;
  /** By the stored position, what was found for it on the latest connection. */
  private readonly searches = new Map<string, Promise<Located>>();

  constructor(
    private readonly call: Call,
    readonly number: number,
    readonly lease: Lease,
    readonly sizes: ReadSizes,
  ) {
    this.signal = anySignal([call.signal, lease.ended]);
  }

  /** Runs work on the connection, which it opens if need be. An error that is not a halt closes the connection. */
  async use<T>(work: (reader: SharedReader) => Promise<T>): Promise<T> {
    if (this.latest?.isClosed) this.opening = this.latest = undefined;
    this.opening ??= this.open().catch((error) => {
      this.opening = undefined;
      throw error;
    });
    const reader = await this.opening;
    try {
      return await work(reader);
    } catch (error) {
      if (toRelayError(error).kind !== 'halt') reader.fail(error);
      throw error;
    }
  }

  /** Sinks with the same position share one search. */
  async locate(reader: SharedReader, position: Position): Promise<Located> {
    if (reader !== this.latest) return locate(this.call, reader.connection, position);
    const key = JSON.stringify(position);
    const search = this.searches.get(key) ?? locate(this.call, reader.connection, position);
    this.searches.set(key, search);
    try {
      return await search;
    } finally {
      if (this.searches.get(key) === search) this.searches.delete(key);
    }
  }

  isLatest(reader: SharedReader | undefined): boolean {
    return reader !== undefined && reader === this.latest;
  }

  async close(): Promise<void> {
    const reader = await this.opening?.catch(() => undefined);
    await reader?.close();
  }

  private async open(): Promise<SharedReader> {
    const { lease } = this;
    const { broker, format, logger, clock, routes } = this.call.relay;
    const connection = { log: await broker.open(this.number, this.signal), format, logger };
    try {
      lease.log = await readLogFacts(connection, lease.log);
      // Only now, with the lease, is it certain that no other call is still adding to these masks' memory from this partition.
      for (const { name, masks } of routes) if (masks && lease.covers(name)) await masks.load();
    } catch (error) {
      connection.log.close();
      throw error;
    }
    this.searches.clear();
    this.latest = new SharedReader(connection, this.sizes, clock, (end) => {
      if (lease.log && end > lease.log.end) lease.log = { ...lease.log, end };
    });
    return this.latest;
  }
}
