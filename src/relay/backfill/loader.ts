import type { Cell, Change } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { keyCells, type SourceTable } from '../../core/table-source.js';
import type { LedgerKeeper } from '../checkpoint/cursor-row.js';
import { Courier, type Queue } from '../courier.js';
import type { Cursor } from '../position/cursor.js';
import type { Backfill } from '../relay.js';
import type { Track } from '../track.js';
import type { Job, Task } from './jobs.js';
import { loadedChanges, nameOf, refusalOf, type Stamp, surplusAmong } from './tables.js';

const CHUNK_CHARACTERS = 1024 * 1024;
const MAX_CHUNK_ROWS = 5000;
const PRUNE_KEYS = 2000;
/** How long the stream gets to bring the DDL that explains a loaded row's columns. */
const DDL_WAIT_MS = 5000;

/** Works on one sink's job, a chunk at a time. The caller holds every lease, so the sink's cursors stand still. */
export class Loader {
  /** Nothing more can be done until the stream has been read again. */
  isStalled = false;
  private size = 100;
  private table: SourceTable | undefined;
  private readonly courier: Courier;
  private readonly queue: Queue;

  constructor(
    private readonly track: Track,
    private readonly backfill: Backfill,
    private readonly ledger: LedgerKeeper | undefined,
    public job: Job,
  ) {
    const cursor = track.position.cursor as Cursor;
    const pending: Change[] = [];
    this.queue = { cursor, pending, cursorAfter: () => cursor, accept: (count) => void pending.splice(0, count) };
    this.courier = new Courier(track, ledger, () => this.acceptsNewColumns());
  }

  /** Does one chunk of the first task. */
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

  /** Answers whether all that `job` counts has reached the sink for good. */
  async finish(): Promise<boolean> {
    await this.courier.flush(this.queue);
    return !this.courier.hasLostHeld;
  }

  private async describe(task: Task): Promise<SourceTable> {
    const { track, backfill } = this;
    if (this.table && nameOf(this.table) === nameOf(task)) return this.table;
    this.table = await backfill.source.describe(task, track.signal);
    const refusal = this.table && refusalOf(this.table, track.route, backfill);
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

  private get stamp(): Stamp {
    const { call, partition } = this.track;
    const offset = Math.max(0, this.queue.cursor.offset - 1);
    return { format: call.relay.format.name, partition, offset, timestamp: call.now, serial: this.job.serial };
  }

  private limit(most: number): number {
    return Math.min(most, Math.ceil(this.job.rate ?? most));
  }

  private countRead(rows: number): void {
    const { rate, readyAt = 0 } = this.job;
    if (rate)
      this.job = { ...this.job, readyAt: Math.ceil(Math.max(readyAt, this.track.call.now) + (rows * 1000) / rate) };
  }

  private async load(table: SourceTable, after: readonly Cell[] | undefined): Promise<void> {
    if (!after) this.change({ startedAt: this.track.call.now });
    const limit = this.limit(this.size);
    const rows = await this.backfill.source.chunk(table, after, limit, this.track.signal);
    this.countRead(rows.length);
    const characters = rows.reduce(
      (sum, row) => row.reduce<number>((total, cell) => total + 16 + (typeof cell === 'string' ? cell.length : 0), sum),
      1,
    );
    this.size = Math.ceil(Math.min(MAX_CHUNK_ROWS, 8 * limit, (CHUNK_CHARACTERS * (rows.length || 1)) / characters));

    const done = await this.deliver(table, rows);
    const last = rows[done - 1];
    if (last) this.change({ after: keyCells(table, last), differsSince: undefined });
    if (done === rows.length && rows.length < limit)
      this.change(this.track.route.sink.mirror ? { pruning: {} } : 'done');
  }

  /** Returns how many of the rows, from the first, are dealt with. */
  private async deliver(table: SourceTable, rows: readonly Cell[][]): Promise<number> {
    const { track, queue } = this;
    const changes = loadedChanges(track.route, table, rows, this.stamp);
    queue.pending.splice(0, queue.pending.length, ...changes.filter((change) => change !== undefined));
    while (queue.pending.length > 0 && !track.isFinished && !this.isStalled) {
      await this.courier.deliver(queue, queue.pending.length);
      this.isStalled ||= this.ledger?.isDue(false) === true;
    }
    const [next] = queue.pending;
    const done = next ? changes.indexOf(next as never) : rows.length;
    this.job = { ...this.job, rows: this.job.rows + done, serial: this.job.serial + rows.length };
    this.change({ rows: (this.job.tasks[0]?.rows ?? 0) + done });
    return done;
  }

  /** The mirror has other columns than the rows. Either DDL is on its way, or the table must be loaded from its start. */
  private acceptsNewColumns(): boolean {
    const { call } = this.track;
    const { differsSince = call.now, rows } = this.job.tasks[0] as Task;
    const hasWaited = call.now - differsSince >= DDL_WAIT_MS;
    const isAtStart = rows === 0 && !this.job.tasks[0]?.keys;
    if (hasWaited && isAtStart) return true;
    this.change(hasWaited ? { differsSince, after: undefined, keys: undefined, rows: 0 } : { differsSince });
    this.job = { ...this.job, readyAt: call.now + (hasWaited ? 0 : 1000) };
    this.isStalled = true;
    return false;
  }

  private async reload(table: SourceTable, named: NonNullable<Task['keys']>): Promise<void> {
    const { track, backfill } = this;
    const some = named.slice(0, this.limit(this.size));
    const keys = some.map((key) => table.key?.map((index) => own(key, table.columns[index]?.name ?? '')) ?? []);
    // The key has changed since, or the sink knows its columns by other names.
    if (keys.flat().includes(undefined)) return this.change({ keys: undefined });

    const rows = await backfill.source.rows(table, keys, track.signal);
    this.countRead(keys.length);
    if ((await this.deliver(table, rows)) < rows.length || this.isStalled) return;
    await this.removeSurplus(table, keys);
    this.change(named.length > some.length ? { keys: named.slice(some.length), rows: 0 } : 'done');
  }

  /** The source is asked about the mirror's keys, since the two may sort them differently. */
  private async prune(table: SourceTable, after: readonly string[] | undefined): Promise<void> {
    const { track, backfill } = this;
    const page = await track.route.sink.mirror?.keys(table, after, this.limit(PRUNE_KEYS), track.signal);
    if (page && 'why' in page)
      track.call.relay.logger.warn(
        `Rows that ${nameOf(table)} no longer has are not removed from sink "${track.route.name}": ${page.why}.`,
      );
    if (!page || 'why' in page || page.keys.length === 0) {
      await track.route.sink.proofs?.noteLoad(table, this.job.tasks[0]?.startedAt ?? 0, track.signal);
      return this.change('done');
    }

    const keys = page.keys.map((texts) => backfill.source.parseKey(table, texts));
    this.countRead(keys.length);
    await this.removeSurplus(table, keys);
    this.change({ pruning: { after: page.last } });
  }

  /** Of these keys, removes from a mirror those that it should not have. */
  private async removeSurplus(table: SourceTable, candidates: readonly Cell[][]): Promise<void> {
    const { route, partition, state, signal, call } = this.track;
    const surplus = await surplusAmong(route, this.backfill, table, candidates, this.stamp, signal);
    const keys = surplus.map((i) => candidates[i] as Cell[]);
    if (keys.length === 0 || !route.sink.mirror) return;
    if (call.isOver)
      throw new RelayError('SINK_UNAVAILABLE', { message: 'The call ran out of time.', nextStep: 'The next goes on.' });
    const removed = await route.sink.mirror.remove(table, keys, { partition, token: state.token ?? null }, signal);
    this.job = { ...this.job, removed: this.job.removed + removed };
  }
}
