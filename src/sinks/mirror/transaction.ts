import type { Change, DdlChange, RowChange, Table } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import type { Batch } from '../../core/sink.js';
import { DatabaseError } from '../../database/database.js';
import { factsOf, forgetColumnTypes, updateFacts } from '../../schema/facts.js';
import { isSameName, isSameTable } from '../../schema/names.js';
import { detectReplay, type Watermark } from '../../schema/replays.js';
import { Unproven } from '../../schema/states.js';
import { Journal } from './ddl/journal.js';
import { follow } from './ddl/statement.js';
import { bind } from './rows/binding.js';
import { CascadingApplier } from './rows/cascading-applier.js';
import type { Binding } from './rows/images.js';
import { Owners } from './rows/owners.js';
import { type Row, rowOf } from './rows/rows.js';
import { type Catalog, keyOf } from './stored/catalog.js';
import type { Entry } from './stored/entries.js';
import type { CursorNotes, CursorRow, JournalNote } from './stored/metadata-tables.js';
import type { Target, TargetName } from './target/dialect.js';
import { grow } from './target/layout.js';

/**
 * Each of a transaction's two passes may go on for this long. Some rows take a statement each, and a transaction that
 * outlasted its call would be undone, and begun again by every later call.
 */
const PASS_MS = 1000;

interface Step {
  readonly change: Change;
  readonly row?: Row;
  readonly watermark?: Watermark;
}

/** Applies the start of a batch: a run of rows, or one statement of DDL. The caller commits it with the cursor. */
export class Transaction {
  /** The caller runs this after the commit, under the lock. */
  cleanUp: (() => Promise<void>) | undefined;
  /**
   * This is the index of the change that caused the error. It is undefined if the cause may be any of the rows that
   * were sent.
   */
  faultIndex: number | undefined;
  private unfinished: JournalNote | undefined;
  private highWaters: Map<string, Watermark>;
  private readonly rebuilt: Set<string>;
  private readonly bindings = new Map<Table, Binding>();
  /** This lists every binding with a key that this transaction has had. */
  private readonly bound: Binding[] = [];
  private readonly staged = new Set<Table>();
  /** These are the column names with which each target has been used. */
  private readonly shapes = new Map<string, string>();

  constructor(
    private readonly catalog: Catalog,
    private readonly batch: Batch,
    private readonly cursor: CursorRow,
  ) {
    this.highWaters = watermarksOf(cursor);
    this.rebuilt = new Set(cursor.memo.rebuilt ?? catalog.rebuiltIn(batch.partition));
  }

  get memo(): CursorNotes {
    return { highWaters: [...this.highWaters.values()], journal: this.unfinished };
  }

  private get isReplaying(): boolean {
    return [...this.highWaters.values()].some(({ isReplaying }) => isReplaying);
  }

  /** Returns how many changes it applied: none if a statement needs more time. If it throws, the transaction must be undone. */
  async apply(changes: readonly Change[]): Promise<number> {
    const { version } = this.catalog;
    // Every table is made ready before any row is sent, since in MySQL that would commit the rows.
    const steps = await this.prepareAll(changes);
    // The watermarks go back, and move again only as far as rows are sent.
    this.highWaters = watermarksOf(this.cursor);
    const count = this.unfinished
      ? 0
      : await this.send(this.catalog.version === version ? steps : await this.refreshed(steps));
    this.catalog.setRebuiltIn(this.batch.partition, this.isReplaying ? this.rebuilt : new Set());
    return count;
  }

  private async prepareAll(changes: readonly Change[]): Promise<Step[]> {
    const steps: Step[] = [];
    const isLate = this.timer();
    for (const change of changes) {
      const count = steps.length;
      if (count > 0 && isLate()) break;
      const { isReplay, isRestart, watermark } = detectReplay(this.highWaters.get(change.origin.shard), change);
      // A table that an earlier replay rebuilt is no longer empty when another replay begins.
      if (isRestart || (this.rebuilt.size > 0 && !this.isReplaying)) {
        if (count > 0) break;
        this.rebuilt.clear();
      }
      let row: Row | 'later' | undefined;
      try {
        if (change.op !== 'ddl') row = await this.prepare(change, isReplay);
        else if (count > 0) break;
        else await this.followDdl(change, isReplay);
      } catch (error) {
        // What comes before it is delivered. The next write meets it again, as its first change.
        if (error instanceof RelayError && count > 0) break;
        this.faultIndex = count;
        throw error instanceof DatabaseError && error.kind === 'data'
          ? new DatabaseError('statement', error.message)
          : error;
      }
      if (row === 'later') break;
      if (watermark) this.highWaters.set(watermark.shard, watermark);
      steps.push({ change, row, watermark });
      if (change.op === 'ddl') break;
    }
    return steps;
  }

  private async send(steps: readonly Step[]): Promise<number> {
    const { catalog, batch } = this;
    const applier = new CascadingApplier(catalog, (change) => this.unorderedBecause(change) !== undefined);
    const owners = new Owners(
      catalog,
      steps.map(({ row }) => row),
      batch.partitionCount > 1,
    );
    const safe = await owners.countSafe();
    const isLate = this.timer();
    let applied = 0;
    try {
      for (const { change, row, watermark } of steps.slice(0, safe)) {
        if (row && change.op !== 'ddl') await applier.add(change, row);
        if (watermark) this.highWaters.set(watermark.shard, watermark);
        applied++;
        if (isLate()) break;
      }
      await applier.flush();
    } catch (error) {
      if (error instanceof Unproven) this.faultIndex = steps.findIndex(({ change }) => change === applier.cause);
      throw error;
    }
    await owners.record(applied);
    return applied;
  }

  private timer(): () => boolean {
    const { clock } = this.catalog.settings.context;
    const until = clock.now() + PASS_MS;
    return () => clock.now() > until;
  }

  /** A later row may have had the target's columns retyped. */
  private async refreshed(steps: readonly Step[]): Promise<Step[]> {
    const bindings = new Map<Binding, Binding>();
    for (const { row } of steps) {
      if (!row || bindings.has(row.binding)) continue;
      bindings.set(row.binding, { ...row.binding, target: (await this.catalog.target(row.binding.target)) as Target });
    }
    return steps.map((step) =>
      step.row ? { ...step, row: { ...step.row, binding: bindings.get(step.row.binding) as Binding } } : step,
    );
  }

  private unorderedBecause({ origin }: Change): string | undefined {
    if (this.batch.partitionCount > 1) return 'with several partitions, DDL is not in order with rows';
    return this.shardCountWith(origin.shard) > 1
      ? 'with several shards, DDL is repeated and not in order with rows'
      : undefined;
  }

  private shardCountWith(shard: string): number {
    return Math.max(this.batch.shardCount ?? 1, this.highWaters.size + (this.highWaters.has(shard) ? 0 : 1));
  }

  /** Answers `later` if the row must wait for the next transaction, and nothing if it is not mirrored. */
  private async prepare(change: RowChange, isReplay: boolean): Promise<Row | 'later' | undefined> {
    const { registry, settings } = this.catalog;
    const { table } = change;
    if (this.bindings.has(table) ? !this.staged.has(table) : !settings.isPrivate(table))
      return this.prepareRow(change, isReplay);

    // A copy is of use only if it is whole, and a fault in it halts nothing.
    this.staged.add(table);
    if (!factsOf(registry, table)?.hasAllRows) return undefined;
    try {
      if (!this.unorderedBecause(change)) return await this.prepareRow(change, isReplay);
    } catch (error) {
      if (!(error instanceof RelayError)) throw error;
    }
    updateFacts(registry, table, { hasAllRows: undefined });
    return undefined;
  }

  private async prepareRow(change: RowChange, isReplay: boolean): Promise<Row | 'later'> {
    const { catalog, batch } = this;
    const { table } = change;
    const binding = this.bindings.get(table) ?? (await this.bindAnew(change, isReplay));
    if (!binding) return 'later';

    let row: Row;
    try {
      row = rowOf(catalog.dialect, binding, change, isReplay && !this.rebuilt.has(keyOf(binding.target)));
    } catch (error) {
      if (binding.isOurs && (await this.enlargeColumns(binding, change))) return this.prepareRow(change, isReplay);
      throw error;
    }
    if (row.isReplay && (!binding.key || (row.movesKey && !row.isWhole))) {
      const harm = binding.key
        ? 'this one moves a row that it does not carry'
        : 'without a key they would be applied twice';
      const remedy = `Seek to where the repeat ends${binding.key ? '' : ", or set the sink's key"}.`;
      throw new Unproven([table], `its changes are being repeated, and ${harm}`, { remedy });
    }
    if (batch.partitionCount > 1 && !catalog.settings.isHistory && !change.origin.snapshot)
      this.checkKeyChangeOrder(change, row);
    return row;
  }

  private async bindAnew(change: RowChange, isReplay: boolean): Promise<Binding | undefined> {
    const { catalog, batch } = this;
    const { table, origin } = change;
    const { version } = catalog;
    // Rows are folded by column, so those of another shape go separately.
    const target = keyOf(catalog.targetNameOf(table));
    const shape = JSON.stringify([table.columns.map(({ name }) => name), table.key]);
    if ((this.shapes.get(target) ?? shape) !== shape) return undefined;
    // The first table in a target keeps no list of its rows, so they must be stored before a second table's are checked.
    const isAlone = (other: Binding): boolean =>
      !other.claim && keyOf(other.target) === target && !isSameTable(other.table, table);
    if (catalog.settings.provesTables && this.shapes.has(target) && this.bound.some(isAlone)) return undefined;
    const isUntouched = !this.shapes.has(target);
    this.shapes.set(target, shape);
    const binding = await bind(catalog, change, {
      partitionCount: batch.partitionCount,
      shard: origin.shard,
      allowsOlderShapes: this.unorderedBecause(change) !== undefined,
      isReplay,
      isRebuilt: this.rebuilt.has(target),
      isLoaded: origin.snapshot,
      isReloading: batch.reloading?.some((name) => isSameTable(name, table)) === true,
    });
    if (isReplay && isUntouched && (binding.wasCreated || !(await catalog.hasRow(binding.target))))
      this.rebuilt.add(target);
    // Other tables may be bound to the same target, as it was.
    if (catalog.version !== version) this.bindings.clear();
    this.bindings.set(table, binding);
    if (binding.key) this.bound.push(binding);
    return binding;
  }

  /** Answers whether any column was made larger. */
  private async enlargeColumns(binding: Binding, change: RowChange): Promise<boolean> {
    const { catalog } = this;
    const entry = catalog.entry(change.table) as Entry;
    const grown = await grow(catalog, entry, binding, change);
    if (grown.length === 0) return false;
    // A declaration that did not hold the value is out of date.
    const isOutdated = (name: string): boolean =>
      entry.layout === 'exact' && grown.some((other) => isSameName(other, name));
    const columns = entry.columns.map((column) =>
      isOutdated(column.name) ? { ...column, dataType: undefined } : column,
    );
    catalog.entries.set(entry.source, { ...entry, columns });
    forgetColumnTypes(catalog.registry, entry.source, isOutdated);
    this.bindings.clear();
    return true;
  }

  /** If a table's rows are spread by key, a key change has no order with the other changes of its two keys. */
  private checkKeyChangeOrder({ table, origin }: RowChange, { movesKey }: Row): void {
    const entry = this.catalog.entries.get(table) as Entry;
    const { partition, time } = origin;
    const isNew = !entry.partitions.includes(partition);
    const isElsewhere = entry.partitions.some((other) => other !== partition);
    const mayBeOvertaken = entry.partitions[0] !== partition && time <= (entry.rekeyedAt ?? -1);
    if (isElsewhere && (movesKey || mayBeOvertaken)) {
      const harm = movesKey
        ? 'this key change may overtake changes of its row'
        : 'a key change may have overtaken this change';
      const remedy = 'To avoid this, partition the subscription by table.';
      throw new Unproven([table], `it is spread over partitions, so ${harm}`, { remedy });
    }
    if (!isNew && !movesKey) return;
    const partitions = isNew ? [...entry.partitions, partition] : entry.partitions;
    this.catalog.entries.set(entry.source, {
      ...entry,
      partitions,
      rekeyedAt: movesKey ? Math.max(time, entry.rekeyedAt ?? 0) : entry.rekeyedAt,
    });
  }

  private async followDdl(change: DdlChange, isReplay: boolean): Promise<void> {
    const { catalog } = this;
    const journal = new Journal(catalog, this.batch.partition, this.cursor, change);
    const { shard } = change.origin;
    const statementContext = {
      sender: this.batch.partitionCount > 1 ? undefined : { shard, shardCount: this.shardCountWith(shard) },
      time: change.origin.time,
      unordered: this.unorderedBecause(change),
      isReplay,
      isReplayFor: (target: TargetName): boolean => isReplay && !this.rebuilt.has(keyOf(target)),
    };
    const { unfinished, emptied, hasRenamed } = await follow(catalog, journal, change, statementContext, this.timer());
    this.unfinished = unfinished;
    if (hasRenamed && catalog.dialect.commitsDdl) this.cleanUp = () => journal.cleanUp();
    if (isReplay) for (const target of emptied) this.rebuilt.add(keyOf(target));
  }
}

function watermarksOf({ memo }: CursorRow): Map<string, Watermark> {
  return new Map(memo.highWaters.map((mark) => [mark.shard, mark]));
}
