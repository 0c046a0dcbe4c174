import type { TableName } from '../../core/change.js';
import type { Call } from '../call.js';
import { changeJob, isActive, type Job, readJobs, requestLoads } from './jobs.js';

/** The backfill jobs of all sinks, as one call knows them. */
export class Loads {
  /** How many loaded rows this call has delivered. */
  delivered = 0;
  /** The stream has asked for a load since this was last cleared. */
  private hasNewRequest = false;
  private failure: { readonly error: unknown } | undefined;

  private constructor(
    private readonly call: Call,
    private readonly bySink: Map<string, Job>,
  ) {}

  static async read(call: Call): Promise<Loads> {
    return new Loads(call, call.relay.backfill ? await call.retrying(() => readJobs(call.relay)) : new Map());
  }

  get jobs(): ReadonlyMap<string, Job> {
    return this.bySink;
  }

  isActive(sink: string): boolean {
    return isActive(this.bySink.get(sink));
  }

  /** Answers whether the stream has asked for a load since the last time that this was asked. */
  takeNewRequest(): boolean {
    const { hasNewRequest } = this;
    this.hasNewRequest = false;
    return hasNewRequest;
  }

  /** The stream goes on when a job cannot be saved, and the call fails at its end. */
  noteUnsaved(error: unknown): void {
    this.failure ??= { error };
  }

  throwIfUnsaved(): void {
    if (this.failure) throw this.failure.error;
  }

  async requestReload(sink: string, table: TableName): Promise<void> {
    const { call } = this;
    const job = await call.retrying(() => requestLoads(call.relay, sink, [{ ...table, estimate: 0 }], call.newToken()));
    if (job) this.bySink.set(sink, job);
    this.hasNewRequest = true;
    call.relay.logger.warn(
      `The columns of ${table.database}.${table.name} changed with no DDL, so sink "${sink}" loads it afresh.`,
    );
  }

  /** `change` is given what is stored now, which an operator may have changed. */
  async save(sink: string, change: (stored: Job) => Job): Promise<void> {
    const { call } = this;
    const write = (): Promise<Job | undefined> => changeJob(call.relay, sink, (stored) => stored && change(stored));
    const saved = await call.retrying(write, call.deadlines.lease);
    if (saved) this.bySink.set(sink, saved);
  }
}
