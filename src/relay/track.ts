import { withoutSourceCommands } from '../core/commands.js';
import { type Problem, RelayError, toRelayError } from '../core/errors.js';
import { isActive } from './backfill/jobs.js';
import type { Call } from './call.js';
import { changedBack, givenTo, isFormer } from './checkpoint/destinations.js';
import type { SinkState } from './checkpoint/documents.js';
import type { Lease } from './checkpoint/lease.js';
import { warningsOf } from './checkpoint/warnings.js';
import type { Share } from './delivery/limits.js';
import type { Position } from './position/locate.js';
import type { Route } from './relay.js';

export const POLL_MS = 250;
const MAX_ATTEMPTS = 6;
const MAX_RETRY_AFTER_MS = 3_600_000;
/** A load runs only between readings of the stream, which a sink that hangs can draw out to the end of every call. */
const YIELD_TO_LOAD_MS = 60_000;

/** One sink in one partition, for one call: its stored state, and how the call has gone for it. */
export class Track {
  delivered = 0;
  deadLetters = 0;
  /** Ends the track for this call. */
  problem: Problem | undefined;
  waiting: string | undefined;
  /** It can do no more in this call, through no fault. */
  isAtBound = false;
  /** In a row. */
  failures = 0;
  /** How often its place had to be found in a new cluster. */
  failovers = 0;
  /** It carries loaded rows, which have no place in the log. */
  isLoading = false;
  readonly isPaused: boolean;
  /** Its cursor belongs to another destination, so nothing that is stored about the sink may change. */
  private readonly isRefused: boolean;
  readonly share: Share;

  constructor(
    readonly call: Call,
    readonly lease: Lease,
    readonly route: Route,
    readonly partition: number,
    /** Aborts deliveries. */
    readonly signal: AbortSignal,
  ) {
    const { retryAt = 0, readyAt = 0, problem } = this.state;
    this.isPaused = call.paused.includes(route.name);
    if (retryAt > call.now && !this.isPaused) this.problem = problem;
    this.isRefused = isFormer(this.state, route.destination);
    if (this.isRefused && !this.isPaused) this.problem = changedBack(route).toJSON();
    this.share = call.shareOf(route);
    this.share.readyAt = Math.max(this.share.readyAt, readyAt);
  }

  get state(): SinkState {
    return this.lease.stateOf(this.route.name);
  }

  get position(): Position {
    return this.state.position ?? { epoch: 0, start: this.route.start };
  }

  get isFinished(): boolean {
    return this.problem !== undefined || this.isAtBound || this.isPaused;
  }

  private get isAnotherLoading(): boolean {
    const { relay, jobs } = this.call;
    return relay.routes.some((route) => route !== this.route && isActive(jobs.get(route.name)));
  }

  update(changes: SinkState): void {
    // `skip` gives up whatever is at the cursor, so a stored problem must not outlive the place where it arose.
    const hasMoved = changes.position !== undefined && !isSameSpot(changes.position, this.position);
    // A destination that has taken nothing, such as a mistyped one, can be left again without a halt.
    const isOurs = this.delivered + this.deadLetters > 0 || this.state.destination === undefined;
    this.lease.update(this.route.name, {
      ...changes,
      ...(hasMoved && { problem: undefined }),
      ...(isOurs && givenTo(this.state, this.route.destination)),
    });
  }

  fail(error: RelayError): void {
    const nextStep = error.nextStep.replaceAll('--partition N', `--partition ${this.partition}`);
    this.problem ??= {
      ...error.toJSON(),
      nextStep: this.call.relay.backfill ? nextStep : withoutSourceCommands(nextStep),
    };
    if (this.problem.code !== this.state.problem?.code) this.call.lingers = false;
  }

  /** Says which sink failed, and where. */
  blame(error: RelayError): RelayError {
    if (this.isLoading) {
      const message = `The backfill of sink "${this.route.name}" has stopped. ${error.message}`;
      return new RelayError(error.code, { message, nextStep: error.nextStep });
    }
    const place = this.position.cursor;
    const where = place ? `at offset ${place.offset}${place.index > 0 ? `, change ${place.index + 1},` : ''} of` : 'in';
    const wayPast = ` Or give that change up: "dts-relay skip --partition ${this.partition}" saves it and goes on.`;
    return new RelayError(error.code, {
      message: `Sink "${this.route.name}" stopped ${where} partition ${this.partition}. ${error.message}`,
      nextStep: error.nextStep + (error.code === 'SINK_REFUSED' ? wayPast : ''),
      keepsChange: error.keepsChange,
    });
  }

  /** Waits before another try, if one is worth making before `deadline`. Otherwise ends the track. */
  async backOff(error: RelayError, deadline = this.call.deadlines.bound): Promise<boolean> {
    const { call } = this;
    const asked = Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    const until = call.now + Math.max(call.backoff(this.failures++), asked);
    if (error.kind === 'transient' && this.failures < MAX_ATTEMPTS && until < deadline && !this.signal.aborted) {
      await call.pause(until - call.now, deadline);
      if (!call.isOver) return true;
    }
    // Whoever stops a call has cut its retries short.
    if (call.isStopped && error.kind === 'transient') this.isAtBound = true;
    else this.fail(this.blame(error));
    const yields = this.problem && error.kind === 'transient' && this.isAnotherLoading;
    const retryAt = Math.max(asked > 0 ? until : 0, yields ? call.now + YIELD_TO_LOAD_MS : 0);
    if (retryAt > 0) this.update({ retryAt: Math.ceil(retryAt) });
    return false;
  }

  /** Repeats work on the destination as `backOff` allows, and answers whether it was done. */
  async persist(work: () => Promise<void>, deadline?: number): Promise<boolean> {
    for (;;) {
      try {
        await work();
        this.failures = 0;
        return true;
      } catch (error) {
        if (!(await this.backOff(toRelayError(error), deadline))) return false;
      }
    }
  }

  /** Stores what the next call should know. */
  conclude(isCaughtUp: boolean): void {
    if (this.isRefused && !this.isPaused) this.update({ refusal: this.problem });
    if (this.isRefused || this.isPaused) return;
    const ifAhead = (time = 0): number | undefined => (time > this.call.now ? Math.ceil(time) : undefined);
    this.update({
      isCaughtUp,
      waiting: this.waiting,
      warnings: warningsOf(this.route.sink, this.state.warnings),
      problem: this.problem,
      refusal: undefined,
      matched: this.route.tables.matched,
      retryAt: ifAhead(this.state.retryAt),
      readyAt: ifAhead(this.share.readyAt),
    });
  }
}

function isSameSpot(a: Position, b: Position): boolean {
  return a.epoch === b.epoch && a.cursor?.offset === b.cursor?.offset && a.cursor?.index === b.cursor?.index;
}
