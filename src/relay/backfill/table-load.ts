import type { Cell } from '../../core/change.js';
import { own } from '../../core/json.js';
import type { LoadedTable, LoadRequest } from '../../core/mirror.js';
import { keyCells, type SourceTable } from '../../core/table-source.js';
import { ChunkSize } from './chunk-size.js';
import type { Task } from './jobs.js';
import type { Round } from './round.js';
import type { RowWriter } from './row-writer.js';

const PRUNE_KEYS = 2000;
/** A table that was not stale, and has other columns at the source, waits this long for the stream to bring the DDL. */
const DDL_WAIT_MS = 5000;
const DDL_POLL_MS = 1000;

/** This is how a table's load reports to its job. */
export interface JobProgress {
  readonly task: Task;
  change(changes: Partial<Task> | 'done'): void;
  /** Returns how many rows the job's rate allows at a time. */
  limit(most: number): number;
  count(counts: { read?: number; rows?: number; removed?: number }): void;
  /** The round ends, and the next begins after this long. */
  wait(ms: number): void;
}

/** Loads one table, a chunk at a time, for the length of a round. */
export class TableLoad {
  private readonly size = new ChunkSize();
  private readonly loaded: LoadedTable;
  private isReady = false;

  constructor(
    private readonly round: Round,
    private readonly writer: RowWriter,
    private readonly progress: JobProgress,
    private readonly table: SourceTable,
  ) {
    this.loaded = round.loaded(table);
  }

  async step(): Promise<void> {
    const { task } = this.progress;
    if (task.createdAt !== this.table.createdAt) this.restart({ createdAt: this.table.createdAt });
    else if (!this.isReady) await (task.keys ? this.prepareRows() : this.begin());
    else if (task.keys) await this.reload(task.keys);
    else if (task.pruning) await this.prune(task.pruning.after);
    else await this.load(task.after);
  }

  private restart(changes: Partial<Task>): void {
    this.progress.change({ ...changes, after: undefined, pruning: undefined, rows: 0, estimate: this.table.estimate });
  }

  private get request(): LoadRequest {
    const { call, sourceTime } = this.round;
    const { id, cause, hasBegun = false, differsSince = call.now } = this.progress.task;
    const isExplicit = cause === undefined;
    const awaitsDdl = (isExplicit || hasBegun) && call.now - differsSince < DDL_WAIT_MS;
    return { ...this.loaded, readAt: sourceTime, id, isExplicit, hasBegun, awaitsDdl };
  }

  private async begin(): Promise<void> {
    const { round, progress } = this;
    const start = (await round.route.sink.tableLoads?.beginLoad(this.request, round.signal)) ?? 'untold';
    if (start === 'obsolete') progress.change('done');
    if (start === 'going' && progress.task.hasBegun) progress.change({ differsSince: undefined });
    else if (start === 'begun' || start === 'going') this.restart({ hasBegun: true, differsSince: undefined });
    if (start === 'unfinished') progress.count({});
    if (start === 'differs') {
      progress.change({ differsSince: progress.task.differsSince ?? round.call.now });
      progress.wait(DDL_POLL_MS);
    }
    this.isReady = start !== 'differs' && start !== 'unfinished';
  }

  /** Single rows do not mend a table whose columns differ, or whose rows the mirror cannot tell apart. */
  private async prepareRows(): Promise<void> {
    const { loaded, round } = this;
    const mirror = round.route.sink.tableLoads;
    const needsWhole =
      mirror &&
      ((await mirror.differenceFrom(loaded, round.signal)) || !(await mirror.hasKey(loaded.source, round.signal)));
    if (needsWhole) this.restart({ keys: undefined });
    else this.isReady = true;
  }

  private async load(after: readonly Cell[] | undefined): Promise<void> {
    const { round, progress, table } = this;
    const limit = progress.limit(this.size.next);
    const rows = await round.backfill.source.chunk(table, after, limit, round.signal);
    progress.count({ read: rows.length });
    this.size.note(rows, limit);
    const isDelivered = await this.writer.deliver(table, rows, (count) => {
      const last = rows[count - 1];
      progress.count({ rows: count });
      if (last) progress.change({ after: keyCells(table, last) });
    });
    if (!isDelivered || rows.length === limit) return;
    progress.change(round.route.sink.mirror ? { pruning: {} } : 'done');
  }

  private async reload(named: NonNullable<Task['keys']>): Promise<void> {
    const { round, progress, table, writer } = this;
    const some = named.slice(0, progress.limit(PRUNE_KEYS));
    const keys = some.map((key) => table.key?.map((index) => own(key, table.columns[index]?.name ?? '')) ?? []);
    // The table's key has changed since the request, or the sink has other names for its columns.
    if (keys.flat().includes(undefined)) {
      this.isReady = false;
      return this.restart({ keys: undefined });
    }

    const rows = await round.backfill.source.rows(table, keys, round.signal);
    progress.count({ read: keys.length });
    await round.route.sink.tableLoads?.noteRead({ ...this.loaded, readAt: round.sourceTime }, round.signal);
    if (!(await writer.deliver(table, rows, (count) => progress.count({ rows: count })))) return;
    if (!this.whyNotPruned) progress.count({ removed: await writer.removeExtra(table, keys) });
    progress.change(named.length > some.length ? { keys: named.slice(some.length), rows: 0 } : 'done');
  }

  private get whyNotPruned(): string | undefined {
    const { shaped } = this.loaded;
    if (!shaped) return "the sink's where passes no loaded row of it";
    return shaped.isFilterVolatile && "the sink's where reads the change or the clock";
  }

  /** It looks up the mirror's keys in the source, because the two may sort keys differently. */
  private async prune(after: readonly string[] | undefined): Promise<void> {
    const { round, progress, table, whyNotPruned } = this;
    const { route, backfill, signal } = round;
    const isPruned = !whyNotPruned && !progress.task.isFirst;
    const page = isPruned ? await route.sink.mirror?.keys(table, after, progress.limit(PRUNE_KEYS), signal) : undefined;
    if (page && 'keys' in page) {
      const keys = page.keys.map((texts) => backfill.source.parseKey(table, texts));
      progress.count({ read: keys.length, removed: await this.writer.removeExtra(table, keys) });
      if (page.last) return progress.change({ pruning: { after: page.last } });
    }
    const hasEnded = (await route.sink.tableLoads?.endLoad(this.request, whyNotPruned, signal)) ?? true;
    if (hasEnded) progress.change('done');
    else progress.count({});
  }
}
