import type { Change, Table } from '../../core/change.js';
import { RelayError, reasonOf } from '../../core/errors.js';
import type { Acceptance, Batch, Ledger, LedgerRow, Mirror, Proofs, Sink, WriteResult } from '../../core/sink.js';
import type { Database, Session } from '../../database/database.js';
import { Unproven } from '../../schema/states.js';
import type { SinkContext } from '../context.js';
import { Halt, sinkFault } from './faults.js';
import { refuseAnyTriggers, refuseOwnServer, refuseOwnSource } from './guards.js';
import { History } from './history.js';
import type { MirrorOptions } from './options.js';
import { accept, acceptLoss, markLoaded, noteAllLeftOut, noteEdit, requireReviewed, reviewSettings } from './review.js';
import { Settings } from './settings.js';
import type { Catalog } from './stored/catalog.js';
import { TargetStore } from './stored/store.js';
import type { Dialect } from './target/dialect.js';
import { TargetRows } from './target-rows.js';
import { Transaction } from './transaction.js';

/** Keeps tables in PostgreSQL or MySQL equal to the source's. Each write moves a cursor row in its own transaction. */
export class MirrorSink implements Sink {
  readonly batchSize = 5000;
  readonly ledger: Ledger = {
    read: (partition, signal) => this.use(signal, (session) => this.store.cursorRow(session, partition)),
    replace: (partition, token, row, signal, acceptance) => this.replace(partition, token, row, signal, acceptance),
  };
  readonly mirror: Mirror | undefined;
  readonly proofs: Proofs | undefined;
  warnings: readonly string[] | undefined;
  private readonly settings: Settings;
  private readonly store: TargetStore;
  private readonly qualified = new WeakMap<Table, Table>();
  private readonly history: History | undefined;
  /** These are the tables that are not `following`, as this call last reported them. */
  private reported: string | undefined;

  constructor(
    private readonly database: Database,
    dialect: Dialect,
    options: MirrorOptions,
    context: SinkContext,
    isJdbc = false,
  ) {
    this.settings = new Settings(options, context, isJdbc);
    this.store = new TargetStore(dialect, this.settings);
    this.history = this.settings.isHistory ? new History(this.settings.into) : undefined;
    if (!this.settings.provesTables) return;
    this.mirror = {
      keys: (table, after, limit, signal) =>
        this.look(signal, (catalog) => new TargetRows(catalog).keys(table, after, limit)),
      has: (table, keys, signal) => this.look(signal, (catalog) => new TargetRows(catalog).has(table, keys)),
      compare: (loaded, signal) => this.look(signal, (catalog) => new TargetRows(catalog).compare(loaded)),
      remove: (table, keys, fence, signal) =>
        this.use(signal, (session) =>
          this.store.write(session, fence, async (catalog, cursor) => [
            await new TargetRows(catalog).remove(table, keys),
            cursor,
          ]),
        ),
    };
    this.proofs = {
      settings: this.settings.id,
      review: (partition, isEdited, signal) => this.review(partition, isEdited, signal),
      noteLoss: (change, signal) =>
        this.amend(change.origin.partition, signal, (catalog) =>
          acceptLoss(catalog, change, 'a change of it became a dead letter'),
        ),
      noteLoad: (table, since, signal) =>
        this.amend(0, signal, async (catalog) =>
          markLoaded(catalog, table, since, await new TargetRows(catalog).isPrunable(table)),
        ),
    };
  }

  async write(batch: Batch, signal: AbortSignal): Promise<WriteResult> {
    const { partition, epoch, cursors: [receipt, ...others] = [] } = batch;
    if (!receipt) throw new Error('a mirror cannot write without its cursor');
    const { history, store } = this;
    const changes = batch.changes.map((change) =>
      history ? history.insertOf(change, epoch) : this.withSchemaInName(change),
    );

    let transaction: Transaction | undefined;
    try {
      const durable = await this.use(signal, async (session) => {
        const guard = (catalog: Catalog): Promise<void> => refuseOwnSource(catalog, changes);
        const count = await store.write(
          session,
          { partition, token: receipt.token, others, guard },
          async (catalog, cursor) => {
            if (history) noteAllLeftOut(catalog);
            else requireReviewed(catalog);
            // If the cause is still there, this is undone with the rest.
            for (const { table } of catalog.states.staleIn(partition)) catalog.states.clearStale(table);
            transaction = new Transaction(catalog, batch, cursor);
            const applied = await transaction.apply(changes);
            const isUnfinished = applied === 0 && changes.length > 0;
            const rows = isUnfinished ? [] : others.map((other) => [other.partition, other.after(applied)] as const);
            const row = isUnfinished ? cursor.row : receipt.after(applied);
            return [applied, { row, memo: transaction.memo }, new Map(rows)];
          },
        );
        if (transaction?.cleanUp) await store.exclusively(session, transaction.cleanUp).catch(() => {});
        return count;
      });
      await this.report();
      return { durable, isUnfinished: durable === 0 || undefined };
    } catch (error) {
      if (!(error instanceof RelayError)) throw error;
      const at = transaction?.faultIndex;
      const isHalt = error instanceof Halt || error instanceof Unproven;
      if (at && isHalt) return this.write({ ...batch, changes: batch.changes.slice(0, at) }, signal);
      if (!(error instanceof Unproven)) return { durable: 0, error, isNextRefused: at === 0 };

      const { awaitsOthers, isRepairedByLoad, isFromSettings, keepsChange, remedy } = error.details;
      if (!this.proofs && keepsChange) {
        // Without table states there is nothing to accept, so a skip must give up the change.
        const halt = new Halt(`It cannot write the change: ${error.reason}.`, remedy ?? 'Mend the target.');
        return { durable: 0, error: halt, isNextRefused: at === 0, awaitsOthers };
      }
      // A load that cannot go on is the load's problem, and the stream is not held up by it.
      if (this.proofs && !isFromSettings && !changes[0]?.origin.snapshot) {
        await this.amend(partition, signal, async ({ states }) => {
          for (const table of error.tables)
            if (this.settings.selects(table)) states.markStale(table, error.reason, partition);
        });
      }
      return {
        durable: 0,
        error,
        isNextRefused: at === 0,
        awaitsOthers,
        staleTable: isRepairedByLoad ? error.tables[0] : undefined,
      };
    }
  }

  check(signal: AbortSignal, serverIds: readonly number[] = []): Promise<void> {
    return this.look(signal, async (catalog) => {
      await refuseOwnServer(catalog, serverIds);
      await refuseAnyTriggers(catalog);
    });
  }

  close(): Promise<void> {
    this.store.forget();
    this.reported = this.warnings = undefined;
    return this.database.close();
  }

  private use<T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    return this.database.use(signal, work).catch((error) => {
      throw sinkFault(error, this.database.address);
    });
  }

  private look<T>(signal: AbortSignal, work: (catalog: Catalog) => Promise<T>): Promise<T> {
    return this.use(signal, (session) => this.store.look(session, work));
  }

  /** Changes what is known of the tables, and leaves the cursor where it is. */
  private async amend(
    partition: number,
    signal: AbortSignal,
    work: (catalog: Catalog) => Promise<void>,
  ): Promise<void> {
    await this.use(signal, (session) =>
      this.store.write(session, { partition }, async (catalog, cursor) => [await work(catalog), cursor]),
    );
    await this.report(true);
  }

  private async review(partition: number, isEdited: boolean, signal: AbortSignal): Promise<void> {
    await this.amend(partition, signal, async (catalog) => {
      // The guards warn again if they still find a fault under the new settings.
      for (const { table, record } of isEdited ? catalog.entries.all() : [])
        catalog.entries.set(table, { ...record, warnings: undefined });
      if (isEdited) await noteEdit(catalog);
      await reviewSettings(catalog);
    });
    if (this.store.catalog) requireReviewed(this.store.catalog);
  }

  private async replace(
    partition: number,
    token: string | null,
    row: LedgerRow,
    signal: AbortSignal,
    acceptance?: Acceptance,
  ): Promise<void> {
    await this.use(signal, (session) =>
      this.store.write(session, { partition, token }, async (catalog, cursor) => {
        const { memo } = cursor;
        if (this.proofs) await reviewSettings(catalog);
        if (acceptance) await accept(catalog, partition, acceptance, cursor);
        const highWaters = memo.highWaters.map((mark) => ({ ...mark, replayed: undefined }));
        const isInPlace = !acceptance || (acceptance.by === 'skip' && acceptance.changes?.length === 0);
        if (!isInPlace) catalog.setRebuiltIn(partition, new Set());
        return [undefined, { row, memo: isInPlace ? memo : { highWaters } }];
      }),
    );
    await this.report(true);
  }

  /**
   * Copies the tables' states to where `status` reads them. Unless asked, it writes nothing while every table is
   * `following`.
   */
  private async report(isAsked = false): Promise<void> {
    const { catalog } = this.store;
    const { reportTables, logger, name } = this.settings.context;
    if (!catalog || !this.proofs) return;
    this.warnings = catalog.entries.all().flatMap(({ record }) => record.warnings ?? []);
    const tables = catalog.statuses().filter(({ table }) => catalog.selects(table));
    const text = JSON.stringify(tables);
    if (text === this.reported || (!isAsked && tables.length === 0 && !this.store.hasHadStates)) return;
    try {
      await reportTables?.(tables);
      this.reported = text;
    } catch (error) {
      logger.warn(
        `The states of the tables of sink "${name}" were not stored, so status may show older ones: ${reasonOf(error)}.`,
      );
    }
  }

  /** Two schemas of one database may each have a table of one name. */
  private withSchemaInName(change: Change): Change {
    if (change.op === 'ddl' || (change.table.schema ?? change.table.database) === change.table.database) return change;
    const table = this.qualified.get(change.table) ?? {
      ...change.table,
      name: `${change.table.schema}.${change.table.name}`,
    };
    this.qualified.set(change.table, table);
    return { ...change, table };
  }
}
