import type { Cell, Change } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { keyCells, type SourceTable } from '../../core/table-source.js';
import type { Call } from '../call.js';
import type { ActiveSink } from '../delivery/active-sink.js';
import type { BatchWriter } from '../delivery/batch-writer.js';
import type { SinkPartition } from '../delivery/sink-partition.js';
import { Stop } from '../delivery/stop.js';
import type { Backfill, Route } from '../relay.js';
import type { Job, Task } from './jobs.js';
import type { LoadedRowPlace } from './sequence.js';
import { findExtraKeys, type LoadOrigin, loadedChanges, nameOf, refusalOf } from './tables.js';

const CHUNK_CHARACTERS = 1024 * 1024;
const MAX_CHUNK_ROWS = 5000;
const PRUNE_KEYS = 2000;
/** If a loaded row has unexpected columns, the load waits this long for the stream to bring the DDL. */
const DDL_WAIT_MS = 5000;

export interface LoaderParts {
  readonly backfill: Backfill;
  readonly writer: BatchWriter;
  /**
   * This is the sink's first partition. Its cursor row lets the sink check that no other call has written meanwhile.
   */
  readonly first: SinkPartition;
  readonly place: LoadedRowPlace;
}

/** Works on one sink's job, a chunk at a time, while the sink's tasks are paused. */
export class Loader {
  delivered = 0;
  /** Nothing more can be done until the stream has been read again. */
  needsStream = false;
  private size = 100;
  private table: SourceTable | undefined;
  private readonly route: Route;
  private readonly backfill: Backfill;
  private readonly signal: AbortSignal;

  constructor(
    private readonly call: Call,
    private readonly activeSink: ActiveSink,
    private readonly parts: LoaderParts,
    public job: Job,
  ) {
    this.route = activeSink.route;
    this.backfill = parts.backfill;
    this.signal = parts.first.partition.signal;
  }

  /** Processes one chunk of the first task. */
  async step(): Promise<void> {
    const [task] = this.job.tasks;
    const table = task && (await this.describe(task));
    if (!task || !table) return;
    if (task.createdAt !== table.createdAt)
      this.change({ createdAt: table.createdAt, after: undefined, pruning: undefined, rows: 0 });
    else if (task.keys) await this.reload(table, task.keys);
    else if (task.pruning) await this.prune(table, task.pruning.after);
    else await this.load(table, task.after);
  }

  private async describe(task: Task): Promise<SourceTable> {
    const { backfill } = this;
    if (this.table && nameOf(this.table) === nameOf(task)) return this.table;
    this.table = await backfill.source.describe(task, this.signal);
    const refusal = this.table && refusalOf(this.table, this.route, backfill);
    if (this.table && !refusal) return this.table;
    throw (
      refusal ??
      new RelayError('BACKFILL_REFUSED', {
        message: `The source no longer has ${nameOf(task)}, which was being loaded.`,
        nextStep: 'Run "dts-relay backfill --cancel", and ask again for the tables that remain, under their new names.',
      })
    );
  }

  private change(changes: Partial<Task> | 'done'): void {
    const [task, ...rest] = this.job.tasks as [Task, ...Task[]];
    this.job = { ...this.job, tasks: changes === 'done' ? rest : [{ ...task, ...changes }, ...rest] };
  }

  private get loadOrigin(): LoadOrigin {
    const { call, parts, job } = this;
    const { partition, offset } = parts.place;
    return { format: call.relay.format.name, partition, offset, timestamp: call.now, serial: job.serial };
  }

  private limit(most: number): number {
    return Math.min(most, Math.ceil(this.job.rate ?? most));
  }

  private countRead(rows: number): void {
    const { rate, readyAt = 0 } = this.job;
    if (rate) this.job = { ...this.job, readyAt: Math.ceil(Math.max(readyAt, this.call.now) + (rows * 1000) / rate) };
  }

  private async load(table: SourceTable, after: readonly Cell[] | undefined): Promise<void> {
    if (!after) this.change({ startedAt: this.call.now });
    const limit = this.limit(this.size);
    const rows = await this.backfill.source.chunk(table, after, limit, this.signal);
    this.countRead(rows.length);
    const characters = rows.reduce(
      (sum, row) => row.reduce<number>((total, cell) => total + 16 + (typeof cell === 'string' ? cell.length : 0), sum),
      1,
    );
    this.size = Math.ceil(Math.min(MAX_CHUNK_ROWS, 8 * limit, (CHUNK_CHARACTERS * (rows.length || 1)) / characters));

    const done = await this.deliver(table, rows, (count) => {
      const last = rows[count - 1];
      if (last) this.change({ after: keyCells(table, last), differsSince: undefined });
    });
    if (done && rows.length < limit) this.change(this.route.sink.mirror ? { pruning: {} } : 'done');
  }

  /**
   * Returns true if the sink has all the rows. `noteDone` is always told how many of the first rows the sink has, even
   * if this throws.
   */
  private async deliver(
    table: SourceTable,
    rows: readonly Cell[][],
    noteDone?: (count: number) => void,
  ): Promise<boolean> {
    const changes = loadedChanges(this.route, table, rows, this.loadOrigin);
    let pending = changes.filter((change) => change !== undefined);
    this.job = { ...this.job, serial: this.job.serial + rows.length };
    try {
      while (pending.length > 0 && !this.needsStream) pending = pending.slice(await this.write(pending));
      return pending.length === 0;
    } finally {
      const done = pending[0] ? changes.indexOf(pending[0]) : rows.length;
      this.job = { ...this.job, rows: this.job.rows + done };
      this.change({ rows: (this.job.tasks[0]?.rows ?? 0) + done });
      noteDone?.(done);
    }
  }

  /** Returns how many of the changes were delivered or became dead letters. */
  private async write(items: readonly Change[]): Promise<number> {
    const { writer, first, place } = this.parts;
    const { checkpoint, cursorRow: row, number: partition } = first;
    const { position, state } = checkpoint;
    const outcome = await writer.write({
      partition,
      partitionCount: this.activeSink.settings.isMerged ? 1 : this.activeSink.settings.partitionCount,
      shardCount: position.cursor?.marks.length,
      epoch: place.epoch,
      items,
      cursors: row ? [{ row, after: () => ({ position, ordering: state.ordering }) }] : [],
    });
    if (outcome.kind === 'deadLetter') return 1;
    if (outcome.kind === 'limit') throw new Stop();
    if (outcome.kind === 'taken') {
      this.delivered += outcome.count;
      checkpoint.noteDelivery();
      await writer.flush({ ifFull: true });
      return outcome.count;
    }
    if (outcome.kind === 'rewind') this.needsStream = true;
    else if (!outcome.staleTable || writer.isReloading(outcome.staleTable)) throw new Stop({ error: outcome.error });
    else if (this.acceptsNewColumns()) writer.noteReloading(outcome.staleTable);
    return 0;
  }

  /**
   * Decides what to do when the mirror has other columns than the rows. The load first waits for DDL from the stream,
   * and then starts the table again. Returns true once the mirror may take the new columns.
   */
  private acceptsNewColumns(): boolean {
    const { call } = this;
    const { differsSince = call.now, rows } = this.job.tasks[0] as Task;
    const hasWaited = call.now - differsSince >= DDL_WAIT_MS;
    const isAtStart = rows === 0 && !this.job.tasks[0]?.keys;
    if (hasWaited && isAtStart) return true;
    this.change(hasWaited ? { differsSince, after: undefined, keys: undefined, rows: 0 } : { differsSince });
    this.job = { ...this.job, readyAt: call.now + (hasWaited ? 0 : 1000) };
    this.needsStream = true;
    return false;
  }

  private async reload(table: SourceTable, named: NonNullable<Task['keys']>): Promise<void> {
    const { backfill } = this;
    const some = named.slice(0, this.limit(this.size));
    const keys = some.map((key) => table.key?.map((index) => own(key, table.columns[index]?.name ?? '')) ?? []);
    // The table's key has changed since the request, or the sink has other names for its columns.
    if (keys.flat().includes(undefined)) return this.change({ keys: undefined });

    const rows = await backfill.source.rows(table, keys, this.signal);
    this.countRead(keys.length);
    if (!(await this.deliver(table, rows))) return;
    await this.removeExtraRows(table, keys);
    this.change(named.length > some.length ? { keys: named.slice(some.length), rows: 0 } : 'done');
  }

  /**
   * Removes rows that only the mirror has. It looks up the mirror's keys in the source, because the two may sort keys
   * differently.
   */
  private async prune(table: SourceTable, after: readonly string[] | undefined): Promise<void> {
    const { backfill } = this;
    const page = await this.route.sink.mirror?.keys(table, after, this.limit(PRUNE_KEYS), this.signal);
    if (page && 'why' in page)
      this.call.relay.logger.warn(
        `Rows that ${nameOf(table)} no longer has are not removed from sink "${this.route.name}": ${page.why}.`,
      );
    if (!page || 'why' in page || page.keys.length === 0) {
      await this.route.sink.proofs?.noteLoad(table, this.job.tasks[0]?.startedAt ?? 0, this.signal);
      return this.change('done');
    }

    const keys = page.keys.map((texts) => backfill.source.parseKey(table, texts));
    this.countRead(keys.length);
    await this.removeExtraRows(table, keys);
    this.change({ pruning: { after: page.last } });
  }

  /** Removes those of the keys from a mirror that it should not have. */
  private async removeExtraRows(table: SourceTable, candidates: readonly Cell[][]): Promise<void> {
    const { route, signal, call } = this;
    const { partition, state } = this.parts.first.checkpoint;
    const extra = await findExtraKeys(route, this.backfill, table, candidates, this.loadOrigin, signal);
    const keys = extra.map((i) => candidates[i] as Cell[]);
    if (keys.length === 0 || !route.sink.mirror) return;
    if (call.isOver)
      throw new RelayError('SINK_UNAVAILABLE', { message: 'The call ran out of time.', nextStep: 'The next goes on.' });
    const removed = await route.sink.mirror.remove(table, keys, { partition, token: state.token ?? null }, signal);
    this.job = { ...this.job, removed: this.job.removed + removed };
  }
}
