import type { Change, TableName } from '../core/change.js';
import { toRelayError } from '../core/errors.js';
import { complete, needsCompleting } from './backfill/completion.js';
import { requestLoads } from './backfill/jobs.js';
import { Backlog } from './backlog.js';
import { LedgerKeeper } from './checkpoint/cursor-row.js';
import { Courier } from './courier.js';
import { studyPassedDdl, unstudiedAfterMove } from './masking/passed-ddl.js';
import { scoutOf } from './masking/read-ahead.js';
import { hasPassed, type Place } from './position/cursor.js';
import type { Placement } from './position/locate.js';
import type { Chunk, Stream } from './reading/reader.js';
import { POLL_MS, type Track } from './track.js';

/** A lingering call looks for changes this often, for as long as some have come lately. */
const QUICK_POLL = { everyMs: 20, forMs: 10_000 };

/** What the pump feeds for one sink. Its work on the destination runs beside the pump, which never waits for it. */
export class Lane {
  /** Its cursor was proven on the latest connection. */
  isProven = false;
  isCaughtUp = false;
  isBusy = false;
  /** It has once had nothing to do, so the call need not go on for its sake. */
  private hasRested = false;
  private hasRead = false;
  private isDetaching = false;
  nextPollAt = 0;
  private pollsQuicklyUntil = 0;
  private backlog: Backlog | undefined;
  private completed = new Map<Change, Change | null>();
  /** The chunks that the sink's masks have seen. */
  private readonly studied = new WeakSet<Chunk>();
  private work: Promise<void> | undefined;
  private readonly ledger: LedgerKeeper | undefined;
  private readonly courier: Courier;

  constructor(
    readonly track: Track,
    private readonly laneOf: (sink: string) => Lane | undefined,
    private readonly onChange: () => void,
  ) {
    const { ledger } = track.route.sink;
    this.ledger = ledger && new LedgerKeeper(track, ledger);
    this.courier = new Courier(track, this.ledger, track.call.relay.backfill && ((table) => this.requestReload(table)));
  }

  /** Undefined until the lane has been placed on this connection. */
  get tail(): Place | undefined {
    return this.backlog?.tail;
  }

  get isFinished(): boolean {
    return this.track.isFinished;
  }

  get hasSettled(): boolean {
    if (this.hasRested || this.isFinished) return true;
    const isHeldBack = !this.isBusy && this.backlog?.pending[0] !== undefined && this.deliverable(this.backlog) === 0;
    return isHeldBack && this.leader?.hasSettled === true;
  }

  get isHungry(): boolean {
    const { backlog } = this;
    const { call, waiting } = this.track;
    // However late it is, a lane gets one chunk: every call makes progress.
    if (this.isFinished || call.isOver || (call.isPastBound && this.hasRead)) return false;
    if (backlog ? backlog.halt || backlog.bytes >= call.sizes.ahead : this.isBusy) return false;
    const isIdle = backlog ? backlog.isAtEnd : waiting !== undefined;
    return !isIdle || (this.hasRested && call.keepsPolling && call.now >= this.nextPollAt);
  }

  private get leader(): Lane | undefined {
    const { after } = this.track.route;
    return after === undefined ? undefined : this.laneOf(after);
  }

  /** Starts whatever has become possible. */
  resume(): void {
    const { backlog, ledger, track } = this;
    if (this.isBusy || this.isFinished || track.call.isOver) return;
    const canDeliver = backlog !== undefined && this.deliverable(backlog) > 0;
    if (backlog && !canDeliver && !ledger?.isDue(false)) this.review(backlog);
    if (ledger?.isDue(this.isCaughtUp)) this.begin(() => this.consult(ledger));
    else if (canDeliver) this.begin(() => this.drain(backlog));
  }

  async attach(placement: Placement): Promise<void> {
    const { ledger, track } = this;
    if (!ledger || !track.state.move) return this.adopt(placement);
    // The move stays pending until the row has it, or the row would undo it after a crash.
    this.begin(async () => {
      let isRecorded = false;
      await track.persist(async () => {
        isRecorded = await ledger.record(placement);
      });
      if (isRecorded) await this.adopt(placement);
    });
  }

  /** Lets the write under way finish, and forgets what was read: the next connection may lead to another log. */
  async detach(): Promise<void> {
    this.isDetaching = true;
    await this.work;
    if (this.backlog) await this.courier.flush(this.backlog);
    this.backlog = undefined;
    this.isDetaching = false;
  }

  /** Before a chunk is offered: lets the sink's masks learn from it, and stores that before a cursor can pass it. */
  async study(chunk: Chunk, stream: Stream): Promise<void> {
    const { track, backlog } = this;
    const scout = scoutOf(track.call, track.route);
    if (!scout || !backlog || backlog.halt || this.isFinished) return;
    if (backlog.tail.offset < chunk.from.offset || backlog.tail.offset > chunk.to.offset) return;
    try {
      if (!(await track.call.retrying(() => studyPassedDdl(track, stream, backlog.tail.offset)))) {
        track.waiting = `The masks of sink "${track.route.name}" are reading the DDL that its seek has passed over.`;
      } else if (!(await track.call.retrying(() => scout.study(track.partition, stream.log.cluster, chunk)))) {
        track.waiting = `Sink "${track.route.name}" has met a new table or column, and its masks need the DDL of the other partitions up to there. Waiting for those to be read further.`;
      } else {
        this.studied.add(chunk);
        return;
      }
      track.isAtBound = true;
    } catch (error) {
      track.fail(track.blame(toRelayError(error)));
    }
    track.share.leave(track.partition);
  }

  /** Before a chunk is offered: rereads the rows of its partial updates, where a load needs that. */
  async complete({ steps }: Chunk): Promise<void> {
    const { call, route, signal } = this.track;
    const [job, source] = [call.jobs.get(route.name), call.relay.backfill?.source];
    if (!job || !source || !route.sink.mirror || this.isFinished) return;
    const partial = steps
      .flatMap(({ message }) => message?.changes ?? [])
      .filter((change) => needsCompleting(change, job))
      .filter((change) => route.tables.selects(change));
    if (partial.length === 0) return;
    await this.track.persist(async () => {
      this.completed = await complete(source, partial, signal);
    });
  }

  /** Answers whether the lane could use the chunk. */
  offer(chunk: Chunk): boolean {
    const { backlog } = this;
    const { call, route } = this.track;
    if (!backlog || this.isFinished || backlog.halt) return false;
    if (route.masks && !this.studied.has(chunk)) return false;
    if (backlog.bytes >= call.sizes.shared || !backlog.take(chunk)) return false;
    this.hasRead = true;
    this.isCaughtUp = false;
    if (call.lingers && backlog.pending.length > 0) this.pollsQuicklyUntil = call.now + QUICK_POLL.forMs;
    this.nextPollAt = call.now + (call.now < this.pollsQuicklyUntil ? QUICK_POLL.everyMs : POLL_MS);
    this.courier.record(backlog);
    return true;
  }

  private async adopt({ position, waiting }: Placement): Promise<void> {
    const { track } = this;
    const { route, partition, call } = track;
    // Sequences carry the epoch and `latest` depends on the moment, so neither may be forgotten in a crash.
    const mustSave = track.state.move || track.position.start || position.epoch !== track.position.epoch;
    if (!track.state.move && position.epoch !== track.position.epoch) track.failovers++;
    track.update({ position, move: undefined, unstudied: unstudiedAfterMove(track) });
    track.waiting = waiting;
    if (waiting !== undefined || !position.cursor) {
      this.hasRested = this.hasRead = true;
      this.nextPollAt = call.now + POLL_MS;
      return track.share.note(partition, 'caught-up');
    }
    if (mustSave) await track.lease.save();
    const { tables, transform = (change: Change) => change, onRecords } = route;
    const prepare = (change: Change): Change | undefined => {
      const whole = this.completed.has(change) ? this.completed.get(change) : change;
      return whole && tables.selects(whole) ? transform(whole) : undefined;
    };
    this.backlog = new Backlog(position.cursor, prepare, onRecords?.bind(undefined, partition));
    this.isProven = true;
  }

  /** The request is stored before the mirror takes the new columns, so no crash can leave its old rows wrong. */
  private async requestReload(table: TableName): Promise<boolean> {
    const { call, route } = this.track;
    const job = await call.retrying(() =>
      requestLoads(call.relay, route.name, [{ ...table, estimate: 0 }], call.newToken()),
    );
    if (job) call.jobs.set(route.name, job);
    call.relay.logger.warn(
      `The columns of ${table.database}.${table.name} changed with no DDL, so sink "${route.name}" loads it afresh.`,
    );
    return true;
  }

  private begin(work: () => Promise<void>): void {
    this.isBusy = true;
    this.work = work()
      .catch((error) => this.track.fail(toRelayError(error)))
      .finally(() => {
        this.isBusy = false;
        if (this.isFinished) this.track.share.leave(this.track.partition);
        this.onChange();
      });
  }

  private async consult(ledger: LedgerKeeper): Promise<void> {
    const forget = (): void => {
      this.backlog = undefined;
      this.isProven = this.isCaughtUp = this.hasRead = this.hasRested = false;
    };
    await this.track.persist(() => ledger.consult(forget));
  }

  private async drain(backlog: Backlog): Promise<void> {
    while (!this.isFinished && !this.isDetaching && !this.ledger?.isDue(false)) {
      const count = this.deliverable(backlog);
      if (count === 0) return this.review(backlog);
      this.track.waiting = undefined;
      await this.courier.deliver(backlog, count);
      this.onChange();
    }
  }

  /** How many pending changes `after` lets through. */
  private deliverable({ pending }: Backlog): number {
    const { leader } = this;
    if (!leader) return pending.length;
    const { cursor } = leader.track.position;
    if (!cursor || !leader.isProven) return 0;
    const held = pending.findIndex((change) => !hasPassed(cursor, change));
    return held === -1 ? pending.length : held;
  }

  /** Takes stock when nothing can be delivered. */
  private review({ pending, isAtEnd, halt }: Backlog): void {
    const { track } = this;
    track.waiting =
      pending.length > 0 ? `Sink "${track.route.name}" is waiting for sink "${track.route.after}".` : undefined;
    if (pending.length > 0) return;
    this.isCaughtUp = isAtEnd;
    this.hasRested ||= isAtEnd;
    if (isAtEnd) track.share.note(track.partition, 'caught-up');
    if (halt?.record) track.route.onRecords?.(track.partition, [halt.record]);
    if (halt) track.fail(halt.error);
    if (halt) track.share.leave(track.partition);
  }
}
