// MySQL does not log the rows that a foreign key deletes or updates. This file works out what the source did, and has a
// sink do the same. Where the stream does not prove it, the child table is unproven.
import type { Cell, RowChange, TableName } from '../core/change.js';
import type { Shaping } from '../core/shaping.js';
import type { ForeignKey, ReferentialAction } from '../core/table-source.js';
import { workTableOf } from '../core/work-tables.js';
import type { ChildRows, Values } from './child-rows.js';
import type { SinkTables } from './effects.js';
import { factsOf, type SchemaRegistry, updateFacts } from './facts.js';
import { descendantsOf, type ForeignKeyLink, isCascading, linksByParent } from './foreign-keys.js';
import { mayBeLoaded } from './loads.js';
import { idOf, isSameName, label, named } from './names.js';
import type { Shape } from './shape.js';
import { type TableStates, Unproven } from './states.js';

/** MySQL refuses a cascade that goes deeper. */
const MAX_DEPTH = 15;

const GIVE_KEY = 'Give the target the same foreign key, and the mirror goes on.';
const SUBSCRIBE = 'If the subscription lacks that table, add it.';
const UNTOLD_CHECKS = 'the vendor does not say whether foreign_key_checks was on';
const TRUST_CHECKS =
  "If the source never changes that table with the checks off, set the sink's cascades to follow. With backfill.url, the relay asks the source.";

export interface CascadeSink {
  readonly sinkTables: SinkTables;
  readonly registry: SchemaRegistry;
  readonly states: TableStates;
  readonly shaping: Shaping | undefined;
  /** The user knows that children may differ, and wants no halt for that. */
  readonly acceptsDrift: boolean;
  /** Tells whether the sink mirrored the table before cascades were checked. If so, it warns and accepts the table. */
  excuses(table: TableName, reason: string): boolean;
  shapeOf(table: TableName): Shape | undefined;
  /** Tells whether the source now has rows with these values in the columns. Returns undefined if it cannot be asked. */
  sourceHas(
    table: TableName,
    columns: readonly string[],
    values: readonly (readonly Cell[])[],
  ): Promise<boolean | undefined>;
  /** Returns undefined if the sink has no copy of the child. */
  childRows(link: ForeignKeyLink): Promise<ChildRows | undefined>;
}

/** This is what the stream says of the moment at which the parents changed. */
export interface CascadeContext {
  readonly time: number;
  /** If the changes of two tables may not be in order, this says why. */
  readonly unordered: string | undefined;
  readonly isReplay: boolean;
  /** The session is known to have had `foreign_key_checks` on. Without that, the source runs no cascade. */
  readonly hadChecks: boolean;
}

/** This describes parent rows that were deleted, or one whose values became `after`. */
interface ParentChange {
  readonly before: readonly Values[];
  readonly after?: Values;
}

export class Cascades {
  private readonly links: ReadonlyMap<string, readonly ForeignKeyLink[]>;
  private readonly involved = new Set<string>();

  constructor(private readonly sink: CascadeSink) {
    this.links = linksByParent(sink.registry);
    for (const [parent, links] of this.links)
      for (const id of [parent, ...links.map(({ child }) => idOf(child))]) this.involved.add(id);
  }

  /** Tells whether a cascade can touch the table's rows, or depend on them. */
  involves(table: TableName): boolean {
    return this.involved.size > 0 && this.involved.has(idOf(table));
  }

  isCause(change: RowChange): boolean {
    const links =
      change.op === 'insert' || change.origin.skipsForeignKeys ? undefined : this.links.get(idOf(change.table));
    return links?.some(({ key }) => actionOf(key, parentChangeOf([change])) !== 'none') ?? false;
  }

  /** Returns every table that a cascade of this change can reach. */
  reachOf(change: RowChange): TableName[] {
    return this.isCause(change) ? descendantsOf(this.links, [change.table]) : [];
  }

  /** `changes` are deletes of one table that the sink has not made yet, or one update that it has. */
  follow(changes: readonly RowChange[], context: CascadeContext): Promise<void> {
    return this.propagate((changes[0] as RowChange).table, parentChangeOf(changes), context, 0);
  }

  /** A row that refers to a table which has been empty since its CREATE proves that the subscription lacks that table. */
  requireSeenParents({ table, after, origin }: RowChange): void {
    const { registry } = this.sink;
    if (origin.skipsForeignKeys || origin.snapshot) return;
    for (const key of factsOf(registry, table)?.foreignKeys ?? []) {
      const { hasAllRows, hasRows, loadedAt } = factsOf(registry, key.parent) ?? {};
      if (!isCascading(key) || key.isUncertain || !hasAllRows || hasRows || loadedAt) continue;
      const cells = key.columns.map(
        (name) => after?.[table.columns.findIndex((column) => isSameName(column.name, name))],
      );
      if (!cells.includes(null))
        this.doubt({ child: table, key }, 'the subscription has none of the rows of that table', SUBSCRIBE);
    }
  }

  private async propagate(
    parent: TableName,
    change: ParentChange,
    context: CascadeContext,
    depth: number,
  ): Promise<void> {
    for (const link of depth < MAX_DEPTH ? (this.links.get(idOf(parent)) ?? []) : []) {
      const action = actionOf(link.key, change);
      if (action === 'none') continue;
      if (await this.isReloaded(link, action === 'cascade' && !change.after, change.before)) continue;
      await this.requireWhole(link.child, new Set());
      const rows = await this.sink.childRows(link);
      const isLeftToIt =
        rows?.cascadesItself(change.after ? 'onUpdate' : 'onDelete') &&
        !(await this.lacksForeignKeyBelow(link.child, new Set()));
      if (!rows || isLeftToIt || !(await this.isProven(link, rows, action, change, context))) continue;
      for (const next of await this.apply(link, rows, action, change, context))
        await this.propagate(link.child, next, context, depth + 1);
    }
  }

  /** A child that is being reloaded has rows that cannot be trusted, so no cascade can pass through them. */
  private async isReloaded(link: ForeignKeyLink, deletes: boolean, parents: readonly Values[]): Promise<boolean> {
    const { states } = this.sink;
    const { child, key } = link;
    const isReloading = (table: TableName): boolean =>
      states.loadOf(table) !== undefined && !states.loadOf(table)?.isFirst;
    for (const below of isReloading(child) ? (this.links.get(idOf(child)) ?? []) : []) {
      const isReached =
        deletes || below.key.parentColumns.some((name) => key.columns.some((own) => isSameName(own, name)));
      // That table's own load removes the rows that a cascade has missed, so only a cascade that is made can do harm.
      const isMended =
        deletes && below.key.onDelete === 'cascade' && isReloading(below.child) && !states.isPassedOver(child);
      if (isReached && !(isMended && !(await (await this.sink.childRows(link))?.refer(parents))))
        this.doubt(below, 'that table is being reloaded');
    }
    return states.isPassedOver(child);
  }

  /** Returns what the child's own children must follow. */
  private async apply(
    link: ForeignKeyLink,
    rows: ChildRows,
    action: ReferentialAction,
    { before, after }: ParentChange,
    { time }: CascadeContext,
  ): Promise<ParentChange[]> {
    const { child, key } = link;
    const referred = this.links.get(idOf(child))?.flatMap((below) => below.key.parentColumns) ?? [];
    const touched = referred.length > 0 ? await rows.read(before, referred) : [];
    if (action === 'cascade' && !after) {
      await rows.remove(before, time);
      return touched.length > 0 ? [{ before: touched }] : [];
    }

    const source = action === 'cascade' ? after : undefined;
    const values: Values = new Map(
      key.columns.map((name, i) => [
        name.toLowerCase(),
        source?.get(key.parentColumns[i]?.toLowerCase() ?? '') ?? { cell: null, type: 'text' },
      ]),
    );
    if (!(await rows.update(before, values))) this.doubt(link, 'the new value does not fit its column');
    return touched.map((old) => ({ before: [old], after: new Map([...old, ...values]) }));
  }

  private async isProven(
    link: ForeignKeyLink,
    rows: ChildRows,
    action: ReferentialAction,
    change: ParentChange,
    context: CascadeContext,
  ): Promise<boolean> {
    const { before } = change;
    const hasAllParents = factsOf(this.sink.registry, link.key.parent)?.hasAllRows === true;
    let why = this.whyUnknown(link, rows, before, context);
    const unsure = this.whyUnsure(link, action, change, context);
    if (!why && (unsure || !context.hadChecks) && (await rows.refer(before))) {
      // Once that is accepted, the cascade is made, since the checks are nearly always on.
      if (!unsure && !(await this.isShownBySource(link, before))) this.doubt(link, UNTOLD_CHECKS, TRUST_CHECKS);
      why = unsure;
    }
    if (why) this.doubt(link, why);
    // The source compares text by a collation that we do not know, in which `A` may refer to `a`.
    else if (await rows.referLoosely(before, hasAllParents))
      this.doubt(link, 'some of its rows spell their parent in another way');
    return !why;
  }

  /** If no row of the source still refers to the parents, the cascade was made, or later changes come to the same. */
  private async isShownBySource({ child, key }: ForeignKeyLink, parents: readonly Values[]): Promise<boolean> {
    if (key.columns.some((name) => this.sink.shaping?.maskOf(child, name))) return false;
    const values = parents.map((parent) => key.parentColumns.map((name) => parent.get(name.toLowerCase())?.cell));
    return (
      (await this.sink.sourceHas(
        child,
        key.columns,
        values.filter((cells) => !cells.includes(null)),
      )) === false
    );
  }

  /** Tells why the sink cannot tell which of the child's rows were changed. */
  private whyUnknown(
    { child, key }: ForeignKeyLink,
    rows: ChildRows,
    parents: readonly Values[],
    { unordered }: CascadeContext,
  ): string | undefined {
    const { shaping } = this.sink;
    if (unordered) return unordered;
    if (rows.isMerged) return 'other tables are merged with it';
    const { projection } = this.sink.shapeOf(child) ?? {};
    const isAsItIs = (name: string, i: number): boolean => {
      const [own, parents] = [shaping?.maskOf(child, name), shaping?.maskOf(key.parent, key.parentColumns[i] ?? '')];
      const isCopied =
        !projection ||
        (isSameName(named(projection.outputs, name)?.source, name) &&
          !projection.uses.some((used) => isSameName(used, name)));
      return isCopied && own?.id === parents?.id && (!own || own.kind === 'hash');
    };
    if (!rows.hasColumns || !key.columns.every(isAsItIs) || shaping?.ruleOf(key.parent))
      return "the sink's settings do not pass the foreign key's columns on as they are";
    const isTold = parents.every((values) =>
      key.parentColumns.every((name) => values.get(name.toLowerCase())?.cell !== undefined),
    );
    return isTold ? undefined : 'the change does not carry the columns that the foreign key refers to';
  }

  /** Tells why the sink cannot tell what became of the rows that refer to the parents, if there are any. */
  private whyUnsure(
    { child, key }: ForeignKeyLink,
    action: ReferentialAction,
    { after }: ParentChange,
    context: CascadeContext,
  ): string | undefined {
    const { columns = [] } = factsOf(this.sink.registry, child) ?? {};
    if (key.isUncertain) return 'the stream does not prove that the source has this foreign key';
    const isRead = columns.some(({ formula }) => key.columns.some((name) => formula?.includes(name.toLowerCase())));
    if (isRead && (after || action === 'set null')) return 'a generated column reads the foreign key';
    // Unlike a delete, an update does harm if it is made twice.
    const mayBeMade = context.isReplay || mayBeLoaded(this.sink, child, context.time);
    return after && action === 'cascade' && mayBeMade ? 'its rows may show that change already' : undefined;
  }

  /** A cascade can pass through rows that the sink lacks, and reach rows that it has. */
  private async requireWhole(table: TableName, seen: Set<string>): Promise<void> {
    if (seen.has(idOf(table)) || factsOf(this.sink.registry, table)?.hasAllRows) return;
    seen.add(idOf(table));
    for (const link of this.links.get(idOf(table)) ?? []) {
      const rows = await this.sink.childRows(link);
      if (rows && !rows.cascadesItself() && (await rows.hasOrphans()))
        this.doubt(link, `the sink lacks rows of ${label(table)} that its rows refer to`);
      await this.requireWhole(link.child, seen);
    }
  }

  /** Tells whether some table below this one lacks a foreign key of its own in the destination. */
  private async lacksForeignKeyBelow(table: TableName, seen: Set<string>): Promise<boolean> {
    if (seen.has(idOf(table))) return false;
    seen.add(idOf(table));
    for (const link of this.links.get(idOf(table)) ?? []) {
      const rows = await this.sink.childRows(link);
      if ((rows && !rows.cascadesItself()) || (await this.lacksForeignKeyBelow(link.child, seen))) return true;
    }
    return false;
  }

  /** Throws, unless the operator has accepted that the child and its own children may differ, or they are only staged. */
  private doubt({ child, key }: ForeignKeyLink, why: string, remedy = GIVE_KEY): void {
    const { registry, states, sinkTables, acceptsDrift } = this.sink;
    if (acceptsDrift) return;
    const reason = `a change of ${label(key.parent)} can make the source change its rows through a foreign key, and ${why}`;
    const goesOn = key.onDelete === 'cascade' || key.onUpdate === 'cascade';
    const tables = [child, ...(goesOn ? descendantsOf(this.links, [child]) : [])];
    const open = tables.filter(
      (table) => sinkTables.selects(table) && !states.isUnproven(table) && !this.sink.excuses(table, reason),
    );
    if (open.length > 0) throw new Unproven(open, reason, { remedy, keepsChange: true });
    for (const table of tables) if (!sinkTables.selects(table)) updateFacts(registry, table, { hasAllRows: undefined });
  }
}

/** Tells why the source can change the table's rows at a time that the sink never learns of. */
export async function hiddenParentOf(sink: CascadeSink, child: TableName): Promise<string | undefined> {
  const { registry, sinkTables, shaping, acceptsDrift } = sink;
  for (const key of acceptsDrift ? [] : (factsOf(registry, child)?.foreignKeys ?? [])) {
    // After a swap, a foreign key refers to the old table until the tool has mended it.
    const isSeen = workTableOf(key.parent) || (sinkTables.selects(key.parent) && !shaping?.ruleOf(key.parent));
    if (!isCascading(key) || isSeen || (await sink.childRows({ child, key }))?.cascadesItself()) continue;
    return `a foreign key makes the source change its rows, without logging that, when ${label(key.parent)} changes, and the sink does not get all of that table`;
  }
  return undefined;
}

function parentChangeOf(changes: readonly RowChange[]): ParentChange {
  const valuesOf = ({ table, before, after }: RowChange, isAfter: boolean): Values =>
    new Map(
      table.columns.map(({ name, type }, i) => {
        // A column that an update's after image leaves out has not changed.
        const cell = isAfter && after?.[i] !== undefined ? after[i] : before?.[i];
        return [name.toLowerCase(), { cell, type }];
      }),
    );
  const first = changes[0] as RowChange;
  return {
    before: changes.map((change) => valuesOf(change, false)),
    after: first.op === 'update' ? valuesOf(first, true) : undefined,
  };
}

function actionOf(
  { parentColumns, onDelete, onUpdate }: ForeignKey,
  { before: [old], after }: ParentChange,
): ReferentialAction {
  if (!after) return onDelete;
  const isChanged = parentColumns.some(
    (name) => old?.get(name.toLowerCase())?.cell !== after.get(name.toLowerCase())?.cell,
  );
  return isChanged ? onUpdate : 'none';
}
