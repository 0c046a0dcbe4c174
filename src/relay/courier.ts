import { isDeepStrictEqual } from 'node:util';
import type { Change, TableName } from '../core/change.js';
import { faultKind, type RelayError, toRelayError } from '../core/errors.js';
import { LedgerMoved, type WriteResult } from '../core/sink.js';
import type { Backlog } from './backlog.js';
import type { LedgerKeeper } from './checkpoint/cursor-row.js';
import type { Share } from './delivery/limits.js';
import { POLL_MS, type Track } from './track.js';

const GRACE_MS = 1000;
const SUCCESSES_TO_REGROW = 8;

export type Queue = Pick<Backlog, 'cursor' | 'pending' | 'cursorAfter' | 'accept'>;

/** Takes batches from a backlog to its sink, and decides what follows from each answer. */
export class Courier {
  private batchSize: number;
  private offered = 0;
  private successes = 0;
  private awaitingSince: number | undefined;
  private lastWriteMs = 0;
  /** A change that takes several writes has had one in this call. */
  private hasAdvanced = false;
  /** Taken by a holding sink, and not yet flushed. */
  private held = 0;
  /** A flush failed, so the cursor stays where it was for the rest of the call. */
  hasLostHeld = false;
  private readonly reloading: TableName[] = [];

  constructor(
    private readonly track: Track,
    private readonly ledger: LedgerKeeper | undefined,
    /** Arranges for a table to be loaded afresh, and answers whether the sink may now take its new columns. */
    private readonly reload?: (table: TableName) => Promise<boolean> | boolean,
  ) {
    this.batchSize = track.route.sink.batchSize;
  }

  /** Makes one attempt with up to `most` changes. */
  async deliver(backlog: Queue, most: number): Promise<void> {
    const { track } = this;
    const { share, call, partition } = track;
    // A retry is the same batch, so that a receiver can recognise it.
    const size = Math.min(
      most,
      share.largestBatch,
      track.failures > 0 ? Math.min(this.offered, this.batchSize) : this.batchSize,
    );
    const count = await share.reserve(size);
    const outlook = this.outlook;
    let result: WriteResult = { durable: 0 };
    try {
      const wait = share.book(count, call.now) - call.now;
      if (wait > 0 && count > 0) await call.pause(wait);
      track.isAtBound = count === 0 || !this.hasTimeToWrite(wait > 0);
      if (!track.isAtBound) result = await this.write(backlog, count);
    } finally {
      share.settle(count - result.durable);
    }

    const { durable, error } = result;
    if (durable > 0) {
      track.failures = 0;
      this.awaitingSince = undefined;
      this.reloading.length = 0;
      this.regrow();
      track.delivered += durable;
      if (track.route.sink.holding) this.held += durable;
      backlog.accept(durable);
      if (track.route.sink.holding?.isFull(partition)) await this.flush(backlog);
      this.record(backlog);
    }
    this.hasAdvanced ||= result.isUnfinished === true;
    if (!result.awaitsOthers) share.note(partition, 'reading');
    // Being cut off is a failure only for a sink that has taken nothing.
    if (!error || track.isFinished || (track.signal.aborted && track.delivered > 0)) return;
    if (result.awaitsOthers && outlook !== 'never' && !track.isLoading) return this.awaitOthers(error, outlook);
    const { staleTable } = result;
    if (staleTable && this.reload && !this.reloading.some((table) => isDeepStrictEqual(table, staleTable))) {
      if (await this.reload(staleTable)) this.reloading.push(staleTable);
      return;
    }
    if (error.code === 'SINK_REFUSED')
      return this.handleRefusal(backlog, error, result.isNextRefused ? 1 : count - durable);
    await track.backOff(error);
  }

  /** Lets the cursor pass what a holding sink has taken. */
  async flush(backlog: Queue): Promise<void> {
    const { track, held } = this;
    const { holding } = track.route.sink;
    if (!holding || held === 0 || this.hasLostHeld) return;
    const { problem } = track;
    // A halt lies beyond what is held. It counts only once the cursor stands there, or `skip` would hit another change.
    if (problem && faultKind(problem.code) === 'halt') track.problem = undefined;
    const isSafe = !track.signal.aborted && track.call.now < track.call.deadlines.abort;
    if (
      isSafe &&
      (await track.persist(() => holding.flush(track.partition, track.signal), track.call.deadlines.abort))
    ) {
      this.held = 0;
      track.problem ??= problem;
      return this.record(backlog);
    }
    this.hasLostHeld = true;
    track.isAtBound = true;
    track.delivered -= held;
  }

  record({ cursor }: Queue): void {
    const { position } = this.track;
    if (this.held === 0 && cursor !== position.cursor)
      this.track.update({ position: { epoch: position.epoch, cursor } });
  }

  /** The vendor may write to another partition a moment later than to this one. */
  private get outlook(): Share['outlook'] {
    const { share, call } = this.track;
    return call.now - (this.awaitingSince ?? call.now) < GRACE_MS ? 'soon' : share.outlook;
  }

  /** What made a batch too large may have passed. */
  private regrow(): void {
    if (++this.successes % SUCCESSES_TO_REGROW > 0) return;
    this.batchSize = Math.min(2 * this.batchSize, this.track.route.sink.batchSize);
  }

  private hasTimeToWrite(hasWaited: boolean): boolean {
    const { call, signal, delivered } = this.track;
    if (call.isOver || signal.aborted) return false;
    if (delivered + this.track.deadLetters === 0 && !this.hasAdvanced && !hasWaited) return true;
    // A write that is cut off may still arrive, and would then be repeated.
    return !call.isPastBound && call.now + 1.5 * this.lastWriteMs < call.deadlines.abort;
  }

  private async write(backlog: Queue, count: number): Promise<WriteResult> {
    const { call, route, partition, position, signal } = this.track;
    const { epoch } = position;
    const receipt = this.ledger?.receipt((done) => ({ epoch, cursor: backlog.cursorAfter(done) }));
    const changes = backlog.pending.slice(0, count);
    const startedAt = call.now;
    this.offered = count;
    try {
      const result = await route.sink.write(
        {
          partition,
          partitionCount: call.partitionCount,
          shardCount: backlog.cursor.marks.length,
          changes,
          epoch,
          receipt,
          reloading: this.reloading,
        },
        signal,
      );
      const { durable, error } = result;
      const [least, most] = error || result.isUnfinished ? [0, count - 1] : [1, count];
      if (!(Number.isInteger(durable) && durable >= least && durable <= most)) {
        throw new Error(`the sink says that it took ${durable} of ${count} changes`);
      }
      if (receipt && durable > 0) this.ledger?.saw(receipt.tokenAfter(durable));
      return result;
    } catch (error) {
      if (!(error instanceof LedgerMoved)) return { durable: 0, error: toRelayError(error) };
      this.ledger?.suspect();
      return { durable: 0 };
    } finally {
      this.lastWriteMs = call.now - startedAt;
    }
  }

  private async awaitOthers(error: RelayError, outlook: 'soon' | 'later'): Promise<void> {
    const { track } = this;
    this.awaitingSince ??= track.call.now;
    track.share.note(track.partition, 'awaiting');
    if (outlook === 'soon' && !track.call.isPastBound) return track.call.pause(POLL_MS);
    track.waiting = `${track.blame(error).message} Waiting for the other partitions to be read further.`;
    track.isAtBound = true;
  }

  /** One of the next `suspects` changes is refused. Halving finds it, and delivers those before it. */
  private async handleRefusal(backlog: Queue, error: RelayError, suspects: number): Promise<void> {
    const { track } = this;
    const { deadLetters, sink } = track.route;
    if (suspects > 1) {
      this.batchSize = Math.ceil(suspects / 2);
      this.successes = 0;
      return;
    }
    if (!deadLetters) {
      await this.flush(backlog);
      if (!this.hasLostHeld) track.fail(track.blame(error));
      return;
    }
    const change = backlog.pending[0] as Change;
    if (!(await track.persist(async () => sink.proofs?.noteLoss(change, track.signal)))) return;
    if (!(await track.persist(() => deadLetters.keep(change, track.position.epoch, error.toJSON(), track.signal))))
      return;
    track.deadLetters++;
    this.batchSize = sink.batchSize;
    backlog.accept(1);
    this.record(backlog);
  }
}
