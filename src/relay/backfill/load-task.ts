import { anySignal } from '../../core/clock.js';
import type { Call } from '../call.js';
import type { ActiveSink } from '../delivery/active-sink.js';
import { BatchWriter } from '../delivery/batch-writer.js';
import { PauseRequest } from '../delivery/pause-request.js';
import { isAhead, Retries } from '../delivery/retries.js';
import type { SinkPartition } from '../delivery/sink-partition.js';
import type { SinkTask } from '../delivery/sink-task.js';
import { Stop } from '../delivery/stop.js';
import type { MaskReadAhead } from '../masking/read-ahead.js';
import type { Backfill } from '../relay.js';
import { checkRound } from './check/check-round.js';
import { loadRound } from './load-round.js';
import type { Loads } from './loads.js';
import { Round } from './round.js';

export interface LoadParts {
  readonly backfill: Backfill;
  readonly loads: Loads;
  /** These must cover every partition of the topic. */
  readonly tasks: readonly SinkTask[];
  readonly masks: MaskReadAhead | undefined;
}

/**
 * Loads and checks one sink's tables in rounds, between which the sink catches up with the stream. Other sinks go on meanwhile.
 * A chunk is newer than the sink's cursors, and is delivered while they do not move. Whatever was changed after them
 * then comes in the stream, and so comes last.
 */
export class LoadTask {
  private readonly partitions: readonly SinkPartition[];
  private readonly signal: AbortSignal;
  private readonly retries: Retries;
  private readonly writer: BatchWriter;

  constructor(
    private readonly call: Call,
    private readonly activeSink: ActiveSink,
    private readonly parts: LoadParts,
  ) {
    this.partitions = parts.tasks.flatMap(({ partitions }) => partitions).sort((a, b) => a.number - b.number);
    const signal = anySignal(this.partitions.map(({ partition }) => partition.signal));
    this.signal = signal;
    this.retries = new Retries(call, signal);
    this.writer = new BatchWriter(call, activeSink.route, {
      partition: (this.partitions[0] as SinkPartition).number,
      limits: activeSink.limits,
      retries: this.retries,
      signal,
      batchLimit: parts.loads.jobOf(activeSink.route.name)?.batch,
    });
  }

  /** Runs until nothing is left to do, or nothing more can be done in this call. It never throws. */
  async runToEnd(): Promise<void> {
    const { call, parts } = this;
    const endWork = call.beginWork();
    try {
      // The first round is made however late it is, so that every call makes progress.
      for (let since = 0, goesOn = true; goesOn; since = call.now) {
        if (!parts.loads.hasWork(this.activeSink.route) || !(await this.awaitTurn())) return;
        // A sink that is behind gets its stream first, since retention may delete unread changes.
        const request = new PauseRequest(call, since, parts.tasks.length);
        const resumes = await Promise.all(parts.tasks.map((task) => task.pauseForLoad(request)));
        try {
          goesOn = resumes.every((resume) => resume) && (await this.round()) && !call.isPastWorkDeadline;
        } finally {
          for (const resume of resumes) resume?.();
        }
      }
    } catch (error) {
      parts.loads.noteUnsaved(error);
    } finally {
      endWork();
    }
  }

  /** Answers whether the job's rate, or the check's wait for the stream, allows another round in this call. */
  private async awaitTurn(): Promise<boolean> {
    const { call, parts } = this;
    const { route } = this.activeSink;
    const { loads } = parts;
    const readyAt = loads.hasLoad(route) ? loads.jobOf(route.name)?.readyAt : loads.upkeepOf(route.name).checksAt;
    if (!isAhead(readyAt, call.now)) return true;
    await call.sleep(readyAt - call.now);
    return !call.isPastWorkDeadline;
  }

  /** Answers whether another round may follow. */
  private async round(): Promise<boolean> {
    const { call, activeSink, writer, retries, signal } = this;
    const { backfill, loads, masks } = this.parts;
    const { route } = activeSink;
    if (call.isOver || (masks && !(await masks.readToEnd()))) return false;
    try {
      if (await this.hasRowMoved()) return true;
      await loads.noteNeeds(route);
      // The stream has caught up since those tables were loaded, so every row has its parent again.
      if (loads.upkeepOf(route.name).foreignKeys)
        await retries.run(async () => route.sink.tableLoads?.restoreForeignKeys(signal));
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
      if (error.reason.error && !call.isOver) throw error.reason.error;
      return false;
    }

    // A seek that came after the load would pass changes that the load has not seen.
    if (loads.hasLoad(route) && (await this.awaitsMove())) return false;
    const round = new Round(call, activeSink, backfill, loads, this.partitions, signal);
    // A mirror may now have a masked column that only loaded rows have shown.
    const afterWrites = (): Promise<unknown> | undefined => masks?.save();
    let goesOn = true;
    if (loads.hasLoad(route)) goesOn = await loadRound(round, { writer, retries, afterWrites });
    else if (backfill.check && loads.isCheckDue(route)) await checkRound(round, backfill.check);
    await loads.noteNeeds(route);
    return goesOn;
  }

  private async awaitsMove(): Promise<boolean> {
    const { name } = this.activeSink.route;
    const answers = await Promise.all(this.partitions.map(({ partition }) => partition.lease.hasRequestFor(name)));
    return answers.includes(true);
  }

  private async hasRowMoved(): Promise<boolean> {
    for (const { cursorRow } of this.partitions)
      if (cursorRow && (await this.retries.run(() => cursorRow.read()))) return true;
    return false;
  }
}
