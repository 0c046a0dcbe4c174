import { setMaxListeners } from 'node:events';
import type { Change, Table } from '../../core/change.js';
import { withTimeout } from '../../core/clock.js';
import { reasonOf } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { Call } from '../call.js';
import { partitionDocument } from '../checkpoint/documents.js';
import { MARGIN_SECONDS } from '../position/watermarks.js';
import { type Chunk, isAtEnd, readFrom } from '../reading/chunk.js';
import type { DecodedRecord } from '../reading/decoded-records.js';
import { readSizes } from '../reading/read-sizes.js';
import { scan } from '../reading/scan.js';
import type { MaskMemory } from './mask-types.js';

/** The vendor may write to one partition this much later than to another. */
const GRACE_MS = 1000;

/** Says how far the masks have seen a partition. */
interface Progress {
  readonly cluster: string | null;
  readonly offset: number;
}

/**
 * Gives the stream to one sink's masks, for one call. Partitions have no common order, so a row can arrive before the
 * DDL that renamed its table or column. So when a table or column is new, the other partitions are read first.
 */
export class MaskReadAhead {
  private readonly progress = new Map<number, Progress>();
  /** This holds the highest source time that was read ahead in each partition. */
  private readonly times = new Map<number, number>();
  /** This counter rises whenever a partition is seen to have grown. It tells which of two reads came first. */
  private generation = 0;
  private readonly grownAt = new Map<number, { readonly end: number; readonly generation: number }>();
  private readonly readToEndAt = new Map<number, number>();
  /** These changes were read ahead and have not been given to the masks yet. */
  private found: Change[] = [];
  private reading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly call: Call,
    private readonly sink: string,
    private readonly memory: MaskMemory,
    private readonly partitionCount: number,
  ) {}

  /** Returns true once the chunk may be delivered and a cursor may pass it. Returns false if time ran out. */
  async study(partition: number, cluster: string | null, chunk: Chunk): Promise<boolean> {
    const { memory } = this;
    const samples = samplesOf(chunk.records);
    if (this.partitionCount > 1 && samples.some((change) => memory.isUnfamiliar(change))) {
      const time = highestTime(chunk.records);
      const writtenAt = Math.max((time + 1) * 1000, chunk.records.at(-1)?.record.timestamp ?? 0);
      const generation = await this.generationOf(partition, chunk, writtenAt);
      if (!(await this.readAhead(time + MARGIN_SECONDS, generation, partition))) return false;
      memory.learn(samples, this.takeFound(time));
    } else {
      memory.learn(samples);
    }
    this.advance(partition, { cluster, offset: readFrom(chunk.to) });
    await memory.save();
    return true;
  }

  /**
   * Loaded rows have the names that the source has now, so the masks must first see the log to its end. Returns false
   * if they have not, and then a later call does the load.
   */
  async readToEnd(): Promise<boolean> {
    const { call, memory } = this;
    try {
      if (
        call.isPastWorkDeadline ||
        !(await call.retrying(() => this.readAhead(Number.POSITIVE_INFINITY, ++this.generation)))
      )
        return false;
      memory.learn([], this.takeFound(Number.POSITIVE_INFINITY));
      await this.save();
      return true;
    } catch (error) {
      call.relay.logger.warn(
        `The backfill of sink "${this.sink}" waits, since its masks need the stream: ${reasonOf(error)}.`,
      );
      return false;
    }
  }

  save(): Promise<void> {
    return this.call.retrying(() => this.memory.save());
  }

  /**
   * Returns the lowest generation in which a read to the end of another partition has seen everything that was written
   * before the chunk.
   */
  private async generationOf(partition: number, { to, end }: Chunk, writtenAt: number): Promise<number> {
    const { call } = this;
    const grown = this.grownAt.get(partition);
    const wait = Math.min(GRACE_MS, writtenAt + GRACE_MS - call.now);
    if (wait > 0) await call.sleep(wait, call.deadlines.io);
    else if (grown && to.offset <= grown.end) return grown.generation;
    this.grownAt.set(partition, { end, generation: ++this.generation });
    return this.generation;
  }

  /** Reads the other partitions. It uses at most half of the remaining time, so that there is time left to deliver. */
  private async readAhead(time: number, generation: number, except?: number): Promise<boolean> {
    const { call } = this;
    const deadline = (call.now + call.deadlines.io) / 2;
    const reading = this.reading.then(async () => {
      const open = Array.from({ length: this.partitionCount }, (_, partition) => partition).filter(
        (partition) =>
          partition !== except &&
          (this.times.get(partition) ?? 0) <= time &&
          (this.readToEndAt.get(partition) ?? 0) < generation,
      );
      if (open.length === 0) return;
      for (const partition of open) await this.loadProgress(partition);
      // The memory is read after the cursors, because another call stores its memory before it moves its cursors.
      await this.memory.load();
      const readAll = (signal: AbortSignal): Promise<PromiseSettledResult<void>[]> => {
        setMaxListeners(0, signal);
        return Promise.allSettled(open.map((partition) => this.read(partition, time, signal)));
      };
      const results = await withTimeout(call.relay.clock, deadline - call.now, readAll, call.signal);
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    });
    this.reading = reading.catch(() => {});
    try {
      await reading;
      return true;
    } catch (error) {
      if (call.isOver || call.now >= deadline - 1) return false;
      throw error;
    }
  }

  private async loadProgress(partition: number): Promise<void> {
    if (this.progress.has(partition)) return;
    const stored = await partitionDocument(this.call.relay, partition).read();
    const { position, unstudied } = own(stored?.document.sinks, this.sink) ?? {};
    const seen = unstudied ?? position?.cursor;
    // The offsets of a topic that has been replaced say nothing of this one.
    if (seen && position?.cursor?.topic === undefined)
      this.advance(partition, { cluster: seen.cluster, offset: readFrom(seen) });
  }

  private async read(partition: number, time: number, signal: AbortSignal): Promise<void> {
    const { call, generation } = this;
    const { broker, format, logger } = call.relay;
    const log = await broker.open(partition, signal);
    try {
      const { earliest, end } = await log.range();
      const known = (): number => {
        const { cluster, offset = earliest } = this.progress.get(partition) ?? {};
        return cluster === log.cluster && offset <= end ? Math.max(offset, earliest) : earliest;
      };
      // The partition's own reader may get further meanwhile, and then reading goes on from there.
      for (let from = known(); from < end; from = Math.max(from, known())) {
        for await (const chunk of scan({ log, format, logger }, from, readSizes(this.partitionCount, 0).chunk)) {
          signal.throwIfAborted();
          call.options.stop?.throwIfAborted();
          for (const change of samplesOf(chunk.records)) this.found.push(change);
          this.advance(partition, { cluster: log.cluster, offset: readFrom(chunk.to) });
          this.times.set(partition, Math.max(this.times.get(partition) ?? 0, highestTime(chunk.records)));
          if (highestTime(chunk.records) > time) return;
          from = isAtEnd(chunk) ? end : chunk.to.offset;
          if (from >= end || known() > from) break;
        }
      }
      this.readToEndAt.set(partition, generation);
    } finally {
      log.close();
    }
  }

  private advance(partition: number, progress: Progress): void {
    const known = this.progress.get(partition);
    if (known?.cluster !== progress.cluster || known.offset < progress.offset) this.progress.set(partition, progress);
  }

  /**
   * Removes and returns all DDL, and the rows up to `time`. Later rows wait, because the masks compare rows in order.
   */
  private takeFound(time: number): Change[] {
    const isDue = (change: Change): boolean => change.op === 'ddl' || change.origin.time <= time;
    const due = this.found.filter(isDue);
    this.found = this.found.filter((change) => !isDue(change));
    return due;
  }
}

/** Returns the changes that the masks can learn from: each DDL statement, and each table's first row after it. */
function samplesOf(records: readonly DecodedRecord[]): Change[] {
  const samples: Change[] = [];
  const tables = new Set<Table>();
  for (const { message } of records) {
    for (const change of message?.changes ?? []) {
      if (change.op === 'ddl') tables.clear();
      else if (tables.has(change.table)) continue;
      else tables.add(change.table);
      samples.push(change);
    }
  }
  return samples;
}

function highestTime(records: readonly DecodedRecord[]): number {
  return records.reduce((time, { message }) => Math.max(time, message?.time ?? 0), 0);
}
