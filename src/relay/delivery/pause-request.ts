import type { Call } from '../call.js';

/** A load's request that all tasks of its sink pause. None pauses while another has a backlog, which may take long. */
export class PauseRequest {
  private readonly ready = new Set<object>();

  constructor(
    private readonly call: Call,
    /** Each task must have read the log to its end since this time. */
    readonly since: number,
    private readonly taskCount: number,
  ) {}

  /** At the call's time limit, a task that did not pause would stop, and the load would get no round. */
  get isDue(): boolean {
    return this.ready.size === this.taskCount || this.call.isPastWorkDeadline;
  }

  /** The other tasks need not wait for this one, which has caught up or has refused to pause. */
  noteReady(task: object): void {
    if (this.ready.has(task)) return;
    this.ready.add(task);
    if (this.isDue) this.call.notify();
  }

  noteBacklog(task: object): void {
    this.ready.delete(task);
  }
}
