import { own } from '../../core/json.js';
import type { Call } from '../call.js';
import type { Route } from '../relay.js';
import {
  type BackfillDocument,
  changeBackfills,
  idOf,
  type Job,
  readBackfills,
  type Task,
  type Upkeep,
} from './jobs.js';
import { withNeeds } from './needs.js';
import { nameOf } from './tables.js';

/** The relay is making this table right by itself, or has done so in this call. */
export interface Repair {
  readonly sink: string;
  readonly table: string;
  readonly cause: string;
  readonly hasEnded: boolean;
}

/** The backfill jobs of all sinks, and the schedule of their checks, as one call knows them. */
export class Loads {
  /** How many loaded rows this call has delivered. */
  delivered = 0;
  /** The stream has asked for a load since this was last cleared. */
  private hasNewRequest = false;
  private failure: { readonly error: unknown } | undefined;
  /** These tasks have failed in this call, and are not tried again in it. */
  private readonly failed = new Set<string>();
  private readonly seenRepairs = new Map<string, Omit<Repair, 'hasEnded'>>();

  private constructor(
    private readonly call: Call,
    private document: BackfillDocument | undefined,
  ) {
    this.noteRepairs(false);
  }

  static async read(call: Call): Promise<Loads> {
    return new Loads(call, call.relay.backfill && (await call.retrying(() => readBackfills(call.relay))));
  }

  get jobs(): ReadonlyMap<string, Job> {
    return new Map(Object.entries(this.document?.jobs ?? {}));
  }

  jobOf(sink: string): Job | undefined {
    return own(this.document?.jobs, sink);
  }

  upkeepOf(sink: string): Upkeep {
    return own(this.document?.upkeep, sink) ?? {};
  }

  get repairs(): Repair[] {
    const open = new Set(this.openRepairs().map(([id]) => id));
    return [...this.seenRepairs].map(([id, repair]) => ({ ...repair, hasEnded: !open.has(id) }));
  }

  /** A stale table gets no change until it is loaded, so it goes before any other. */
  nextTask({ tasks }: Job): Task | undefined {
    const ready = tasks.filter(({ id, readyAt = 0 }) => readyAt <= this.call.now && !this.failed.has(id));
    return ready.find(({ cause, isFirst, isCancelled }) => isCancelled || (cause && !isFirst)) ?? ready[0];
  }

  noteFailed({ id }: Task): void {
    this.failed.add(id);
  }

  hasLoad({ name }: Route): boolean {
    const job = this.jobOf(name);
    return job !== undefined && !job.isPaused && (job.awaitsListing === true || this.nextTask(job) !== undefined);
  }

  /** A round that has begun is due until it ends. A call begins at most one. */
  isCheckDue({ name, sink }: Route): boolean {
    const { now, startedAt, relay } = this.call;
    const { checkedAt = now, checksAt } = this.upkeepOf(name);
    const check = sink.tableLoads && relay.backfill?.check;
    if (!check || this.jobOf(name)?.isPaused) return false;
    const isInThisCall = checkedAt >= startedAt && checkedAt <= now;
    return checksAt !== undefined || (!isInThisCall && Math.abs(now - checkedAt) >= check.everySeconds * 1000);
  }

  /** Tells whether the sink's stream must be paused in this call. */
  hasWork(route: Route): boolean {
    const hasKeys = route.sink.tableLoads !== undefined && this.upkeepOf(route.name).foreignKeys === true;
    return this.hasLoad(route) || hasKeys || this.isCheckDue(route);
  }

  /** Answers whether the stream has asked for a load since the last time that this was asked. */
  takeNewRequest(): boolean {
    const { hasNewRequest } = this;
    this.hasNewRequest = false;
    return hasNewRequest && this.call.relay.routes.some((route) => this.hasWork(route));
  }

  /** The stream goes on when a job cannot be saved, and the call fails at its end. */
  noteUnsaved(error: unknown): void {
    this.failure ??= { error };
  }

  throwIfUnsaved(): void {
    if (this.failure) throw this.failure.error;
  }

  /** Stores the loads that a mirror needs. That must be done before its checkpoint moves, or an idle call would miss them. */
  async noteNeeds({ name, sink }: Route): Promise<void> {
    const needs = this.document && sink.tableLoads?.needs;
    if (!needs) return;
    const { now } = this.call;
    const foreignKeys = needs.foreignKeys || undefined;
    const [job, upkeep] = [this.jobOf(name), this.upkeepOf(name)];
    if (withNeeds(job, needs, now) === job && upkeep.foreignKeys === foreignKeys && upkeep.checkedAt !== undefined)
      return;
    await this.save(name, {
      job: (stored) => withNeeds(stored, needs, now),
      upkeep: (stored) => ({ ...stored, foreignKeys, checkedAt: stored.checkedAt ?? now }),
    });
    this.hasNewRequest = true;
  }

  /** Each function is given what is stored now, which an operator may have changed. */
  async save(
    sink: string,
    change: { job?(stored: Job | undefined): Job | undefined; upkeep?(stored: Upkeep): Upkeep },
  ): Promise<void> {
    const { call } = this;
    const changed = (document: BackfillDocument): BackfillDocument => {
      const job = change.job?.(own(document.jobs, sink));
      const upkeep = change.upkeep?.(own(document.upkeep, sink) ?? {});
      return {
        ...document,
        ...(job && { jobs: { ...document.jobs, [sink]: job } }),
        ...(upkeep && { upkeep: { ...document.upkeep, [sink]: upkeep } }),
      };
    };
    this.document = await call.retrying(() => changeBackfills(call.relay, changed), call.deadlines.lease);
    this.noteRepairs(true);
  }

  private openRepairs(): [id: string, Omit<Repair, 'hasEnded'>][] {
    return [...this.jobs].flatMap(([sink, { tasks }]) =>
      tasks.flatMap((task): [string, Omit<Repair, 'hasEnded'>][] =>
        task.cause && !task.isFirst
          ? [[`${sink}\0${idOf(task)}`, { sink, table: nameOf(task), cause: task.cause }]]
          : [],
      ),
    );
  }

  private noteRepairs(areNews: boolean): void {
    for (const [id, repair] of this.openRepairs()) {
      if (this.seenRepairs.has(id)) continue;
      this.seenRepairs.set(id, repair);
      const { sink, table, cause } = repair;
      if (areNews) this.call.relay.logger.warn(`${table} is not proven, so sink "${sink}" loads it afresh: ${cause}.`);
    }
  }
}
