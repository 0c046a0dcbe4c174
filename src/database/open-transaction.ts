import {
  type Database,
  DatabaseError,
  IDLE_SECONDS,
  type Reservation,
  type Session,
  type SqlTransaction,
  transactionLost,
} from './database.js';

/** After this long, the connection is closed, and the server finishes the rollback by itself. */
const ROLLBACK_MS = 1000;
const PING_MS = (IDLE_SECONDS * 1000) / 3;

/** The server has refused to commit a transaction of several parts, so all of them are undone. */
export class CommitRefused extends Error {}

/** A transaction that is written in parts. Until `end`, the database's other callers wait. */
export class OpenTransaction {
  private readonly reservation: Reservation;
  private open: { readonly session: Session; readonly transaction: SqlTransaction } | undefined;
  private pings: NodeJS.Timeout | undefined;

  constructor(
    database: Database,
    private readonly lock: string,
  ) {
    this.reservation = database.reserve();
  }

  /** Some parts have been written, and are not committed. */
  get hasParts(): boolean {
    return this.open !== undefined;
  }

  async use<T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    clearInterval(this.pings);
    try {
      return await this.reservation.use(signal, work);
    } finally {
      const { session } = this.open ?? {};
      // The server ends a silent session, and a rate limit or a slow source can keep the next part waiting.
      if (session) this.pings = setInterval(() => session.query('SELECT 1').catch(() => {}), PING_MS).unref();
    }
  }

  /** Is called inside `use`. A part that fails is undone alone. `isLast` is asked after the work. */
  async writePart<T>(session: Session, work: () => Promise<T>, isLast: () => boolean): Promise<T> {
    if (!this.open) return this.writeFirst(session, work, isLast);
    const { transaction } = this.open;
    if (session !== this.open.session) throw transactionLost();
    const result = await transaction.withSavepoint(work);
    if (!isLast()) return result;
    this.open = undefined;
    await transaction.commit().catch(async (error) => {
      await transaction.rollBack();
      const isRefused = error instanceof DatabaseError && (error.kind === 'data' || error.kind === 'statement');
      throw isRefused ? new CommitRefused(error.message) : error;
    });
    return result;
  }

  /** Rolls back what has not been committed. It never throws. */
  async end(): Promise<void> {
    const { open, reservation } = this;
    this.open = undefined;
    clearInterval(this.pings);
    if (open) await reservation.use(AbortSignal.timeout(ROLLBACK_MS), open.transaction.rollBack).catch(() => {});
    reservation.release();
  }

  private async writeFirst<T>(session: Session, work: () => Promise<T>, isLast: () => boolean): Promise<T> {
    const transaction = await session.begin(this.lock);
    try {
      const result = await work();
      if (isLast()) {
        await transaction.commit();
      } else {
        await transaction.awaitPosted();
        this.open = { session, transaction };
      }
      return result;
    } catch (error) {
      await transaction.rollBack();
      throw error;
    }
  }
}
