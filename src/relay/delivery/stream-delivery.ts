import type { Call } from '../call.js';
import type { Item, Ready } from '../ordering/transactions.js';
import type { Cursor } from '../position/cursor.js';
import { hasTopicSet } from '../relay.js';
import type { ActiveSink } from './active-sink.js';
import type { BatchWriter, Offer, Outcome } from './batch-writer.js';
import { SinkBuffer } from './buffer.js';
import { predecessorHasPassed } from './predecessor.js';
import { needsOrderingState, SinkQueue } from './queue.js';
import type { Retries } from './retries.js';
import type { LocatedPartition, SinkPartition } from './sink-partition.js';
import { inPartition } from './stop.js';

/** The stages of one task between the reader and the sink: select, order, cut a batch, write, checkpoint. */
export class StreamDelivery {
  readonly queue: SinkQueue;
  private hasLostAccepted = false;
  /** By partition, how many changes the sink has taken and could still lose. */
  private readonly uncommitted = new Map<number, number>();
  private readonly partitions: ReadonlyMap<number, SinkPartition>;

  constructor(
    call: Call,
    private readonly activeSink: ActiveSink,
    private readonly writer: BatchWriter,
    { located, wake }: { readonly located: readonly LocatedPartition[]; readonly wake: () => void },
  ) {
    const { route, settings } = activeSink;
    const started = located.filter(({ waiting }) => waiting === undefined);
    const rules = {
      isMerged: settings.isMerged,
      holdsUntilWhole: route.sink.transactions !== undefined,
      awaitsCommit: settings.isMerged || settings.partitionCount === 1 || hasTopicSet(call.relay),
      commitMarks: route.commitMarks === true,
    };
    const buffers = started.map(({ sinkPartition: { checkpoint }, reader }) => {
      const cursor = checkpoint.position.cursor as Cursor;
      const { sightings = [] } = checkpoint.state.ordering ?? {};
      return new SinkBuffer(call, reader, { cursor, sightings, needsPositions: needsOrderingState(rules), wake });
    });
    const unstarted = located
      .filter(({ waiting }) => waiting !== undefined)
      .map(({ sinkPartition, checkedAt }) => ({
        partition: sinkPartition.number,
        isAtEnd: true,
        checkedAt,
        isFull: false,
        isAtLimit: false,
        isHalted: false,
        grewAt: 0,
        appendedAt: 0,
      }));
    const stored = new Map(
      started.map(({ sinkPartition }) => [sinkPartition.number, sinkPartition.checkpoint.state.ordering]),
    );
    const epoch = Math.max(...located.map(({ sinkPartition }) => sinkPartition.checkpoint.position.epoch));
    this.partitions = new Map(located.map(({ sinkPartition }) => [sinkPartition.number, sinkPartition]));
    this.queue = new SinkQueue(buffers, { ...rules, epoch, stored, unstarted });
  }

  /** The sink has rolled back changes that the queue counts as accepted, so this delivery cannot go on. */
  get isRolledBack(): boolean {
    return this.hasLostAccepted;
  }

  /** Selects from the chunks that have come, orders their events, and moves the cursors over what the sink does not want. */
  async takeChunks(retries: Retries): Promise<void> {
    const { queue } = this;
    for (const buffer of queue.buffers) {
      const sinkPartition = this.partitions.get(buffer.partition) as SinkPartition;
      for (let chunk = buffer.nextChunk; chunk; chunk = buffer.nextChunk) {
        const next = chunk;
        const selector = await inPartition(sinkPartition.number, () =>
          this.activeSink.settings.hooks.selectorFor(sinkPartition, buffer.reader.connection, next, retries),
        );
        queue.add(buffer.select(selector));
      }
    }
    queue.order();
    this.passUnwanted();
  }

  /** The entries to write next. It is empty if there are none, or if a better batch is on its way. */
  nextBatch(): Ready[] {
    const { queue, activeSink, writer } = this;
    const { largestBatch, hasOpenTransaction } = writer;
    const entries = queue.peek(largestBatch, (entry) => predecessorHasPassed(activeSink, entry));
    if (entries.length === largestBatch || hasOpenTransaction || entries.some(({ isBoundary }) => isBoundary))
      return entries;
    // A transaction that is opened for these would keep its locks while it waits for the predecessor.
    if (queue.settings.holdsUntilWhole) return queue.peek(entries.length + 1).length > entries.length ? [] : entries;
    return queue.isReading ? [] : entries;
  }

  /** With no entries, it commits the transaction that is open. */
  async write(entries: readonly Ready[]): Promise<Outcome> {
    const { writer } = this;
    const wasOpen = writer.hasOpenTransaction;
    // It stays set if the writer throws.
    this.hasLostAccepted = wasOpen;
    const outcome = await writer.write(this.offerOf(entries));
    this.hasLostAccepted = wasOpen && !writer.hasOpenTransaction && outcome.kind !== 'taken';
    const [first] = entries;
    if (outcome.kind === 'deadLetter') this.partitionOf(first).counts.deadLetters++;
    if (outcome.kind === 'taken') {
      for (const { event } of entries.slice(0, outcome.count)) {
        if (event) this.uncommitted.set(event.partition, (this.uncommitted.get(event.partition) ?? 0) + 1);
      }
    }
    if (outcome.kind === 'taken' || outcome.kind === 'deadLetter') {
      this.accept(outcome.kind === 'taken' ? outcome.count : 1);
      await this.flush({ ifFull: true });
    }
    return outcome;
  }

  async flush(options?: { ifFull: boolean }): Promise<void> {
    if (this.writer.isDurable) return;
    await this.writer.flush(options);
    this.checkpoint();
  }

  /** Stores what a buffering sink holds, rolls back what a SQL sink has open, and stops reading. */
  async close(): Promise<void> {
    this.queue.close();
    if (this.writer.hasOpenTransaction) await this.writer.rollBack();
    else await this.flush();
  }

  partitionOf(entry: Ready | undefined): SinkPartition {
    const [first] = this.partitions.values();
    return this.partitions.get(entry?.event?.partition ?? -1) ?? (first as SinkPartition);
  }

  private offerOf(entries: readonly Ready[]): Offer {
    const { queue, activeSink } = this;
    const { isMerged, partitionCount } = activeSink.settings;
    const boundaries = entries.length === 0 ? [0] : [];
    for (const [index, { isBoundary }] of entries.entries()) if (isBoundary) boundaries.push(index + 1);
    const isInOrder = isMerged && entries.every(({ event }) => !event || event.binlog || event.change?.origin.snapshot);
    const cursors = [...this.partitions.values()].flatMap(({ cursorRow: row, number, checkpoint }) =>
      row
        ? [
            {
              row,
              after: (count: number) =>
                queue.progressAfter(count).get(number) ?? {
                  position: checkpoint.position,
                  ordering: checkpoint.state.ordering,
                },
            },
          ]
        : [],
    );
    return {
      partition: this.partitionOf(undefined).number,
      partitionCount: isInOrder ? 1 : partitionCount,
      shardCount: Math.max(...queue.buffers.map(({ pending }) => pending.cursor.marks.length)),
      epoch: queue.settings.epoch,
      items: entries.map(({ item }) => item as Item),
      boundaries,
      cursors,
    };
  }

  /** Moves the cursors up to the next change that the sink wants. */
  private passUnwanted(): void {
    this.accept(0);
  }

  private accept(count: number): void {
    for (const [partition, passed] of this.queue.accept(count)) {
      this.activeSink.route.onRecords?.(
        partition,
        passed.map(({ record }) => record),
      );
    }
    this.checkpoint();
  }

  /** Stores the cursors. It passes only changes that the sink has stored durably. */
  private checkpoint(): void {
    if (!this.writer.isDurable || this.isRolledBack) return;
    const { progress, settings } = this.queue;
    const needsOthers = settings.isMerged && !this.activeSink.route.sink.cursorTable;
    for (const [number, reached] of progress) {
      const { checkpoint, counts } = this.partitions.get(number) as SinkPartition;
      counts.delivered += this.uncommitted.get(number) ?? 0;
      if (counts.delivered + counts.deadLetters > 0) checkpoint.noteDelivery();
      const others = needsOthers ? Object.fromEntries([...progress].filter(([other]) => other !== number)) : undefined;
      checkpoint.update({ ...reached, others });
    }
    this.uncommitted.clear();
  }
}
