import { anySignal } from '../../core/clock.js';
import { type Problem, RelayError, toRelayError } from '../../core/errors.js';
import { LedgerMoved } from '../../core/sink.js';
import type { Call } from '../call.js';
import type { ActiveSink } from '../delivery/active-sink.js';
import { BatchWriter } from '../delivery/batch-writer.js';
import { problemOf } from '../delivery/conclusion.js';
import { PauseRequest } from '../delivery/pause-request.js';
import { isAhead, Retries } from '../delivery/retries.js';
import type { SinkPartition } from '../delivery/sink-partition.js';
import type { SinkTask } from '../delivery/sink-task.js';
import { Stop } from '../delivery/stop.js';
import type { MaskReadAhead } from '../masking/read-ahead.js';
import type { Backfill } from '../relay.js';
import { isActive, type Job } from './jobs.js';
import { Loader } from './loader.js';
import type { Loads } from './loads.js';
import { placeOfLoadedRows } from './sequence.js';

/** The sink's stream is paused for this long at a time. */
const ROUND_MS = 2000;

export interface LoadParts {
  readonly backfill: Backfill;
  readonly loads: Loads;
  /** These must cover every partition of the topic. */
  readonly tasks: readonly SinkTask[];
  readonly masks: MaskReadAhead | undefined;
}

/**
 * Loads one sink's tables in rounds, between which the sink catches up with the stream. Other sinks go on meanwhile.
 * A chunk is newer than the sink's cursors, and is delivered while they do not move. Whatever was changed after them
 * then comes in the stream, and so comes last.
 */
export class LoadTask {
  private readonly partitions: readonly SinkPartition[];
  private readonly first: SinkPartition;
  private readonly retries: Retries;
  private readonly writer: BatchWriter;

  constructor(
    private readonly call: Call,
    private readonly activeSink: ActiveSink,
    private readonly parts: LoadParts,
  ) {
    this.partitions = parts.tasks.flatMap(({ partitions }) => partitions).sort((a, b) => a.number - b.number);
    this.first = this.partitions[0] as SinkPartition;
    const signal = anySignal(this.partitions.map(({ partition }) => partition.signal));
    this.retries = new Retries(call, signal);
    this.writer = new BatchWriter(call, activeSink.route, {
      partition: this.first.number,
      limits: activeSink.limits,
      retries: this.retries,
      signal,
      batchLimit: parts.loads.jobs.get(activeSink.route.name)?.batch,
    });
  }

  /** Runs until the job is done, or can do no more in this call. It never throws. */
  async runToEnd(): Promise<void> {
    const { call, parts } = this;
    const endWork = call.beginWork();
    try {
      // The first round is made however late it is, so that every call makes progress.
      for (let since = 0, goesOn = true; goesOn; since = call.now) {
        const job = parts.loads.jobs.get(this.activeSink.route.name);
        if (!isActive(job) || !(await this.awaitRate(job))) return;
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

  /** Answers whether the job's rate allows another chunk in this call. */
  private async awaitRate({ readyAt }: Job): Promise<boolean> {
    const { call } = this;
    if (!isAhead(readyAt, call.now)) return true;
    await call.sleep(readyAt - call.now);
    return !call.isPastWorkDeadline;
  }

  /** Answers whether another round may follow. */
  private async round(): Promise<boolean> {
    const { call, parts, activeSink, writer } = this;
    const job = parts.loads.jobs.get(activeSink.route.name) as Job;
    if (call.isOver || (parts.masks && !(await parts.masks.readToEnd()))) return false;

    let loader: Loader | undefined;
    let stop: Stop | undefined;
    const noteStop = (error: unknown): void => {
      stop = error instanceof Stop ? error : new Stop({ error: toRelayError(error) });
    };
    try {
      if (await this.hasRowMoved()) return true;
      const place = await placeOfLoadedRows(this.partitions);
      loader = new Loader(call, activeSink, { backfill: parts.backfill, writer, first: this.first, place }, job);
      await this.load(loader, job);
    } catch (error) {
      noteStop(error);
    }
    await writer.flush().catch(noteStop);
    // A mirror may now have a masked column that only loaded rows have shown.
    await parts.masks?.save();

    const done = loader && writer.isDurable ? loader : undefined;
    parts.loads.delivered += done?.delivered ?? 0;
    const outcome = { problem: this.problemOf(stop), batch: writer.batchLimit, triedAt: call.now };
    await parts.loads.save(activeSink.route.name, (stored) => ({
      ...withProgress(stored, job, done?.job ?? job, call.now),
      ...outcome,
    }));
    return stop === undefined;
  }

  private async hasRowMoved(): Promise<boolean> {
    for (const { cursorRow } of this.partitions)
      if (cursorRow && (await this.retries.run(() => cursorRow.read()))) return true;
    return false;
  }

  private async load(loader: Loader, before: Job): Promise<void> {
    const { call, retries } = this;
    const until = call.now + ROUND_MS;
    while (!loader.needsStream && loader.job.tasks.length > 0) {
      try {
        await loader.step();
      } catch (error) {
        if (error instanceof Stop) throw error;
        if (error instanceof LedgerMoved) return this.first.cursorRow?.doubt();
        // Being cut off at the deadline is no failure.
        if (call.isOver) throw new Stop();
        await retries.backOff(toRelayError(error));
      }
      const hasStarted = loader.job.rows > before.rows || loader.job.tasks[0]?.pruning;
      if ((hasStarted && (call.now >= until || call.isPastWorkDeadline)) || isAhead(loader.job.readyAt, call.now))
        return;
    }
  }

  private problemOf(stop: Stop | undefined): Problem | undefined {
    const error = stop?.reason.error;
    if (!error) return undefined;
    const message = `The backfill of sink "${this.activeSink.route.name}" has stopped. ${error.message}`;
    return problemOf(this.call, new RelayError(error.code, { message, nextStep: error.nextStep }), this.first.number);
  }
}

/** Keeps the round's progress on the tasks that are still wanted, and whatever an operator has changed meanwhile. */
function withProgress(stored: Job, before: Job, after: Job, now: number): Job {
  const known = new Set(before.tasks.map(({ id }) => id));
  const left = new Map(after.tasks.map((task) => [task.id, task]));
  const tasks = stored.tasks.flatMap((task) => (known.has(task.id) ? (left.get(task.id) ?? []) : task));
  const { rows, removed, readyAt, serial } = after;
  const counts = stored.startedAt === before.startedAt && { rows, removed, readyAt };
  return { ...stored, ...counts, tasks, serial, endedAt: tasks.length === 0 ? now : undefined };
}
