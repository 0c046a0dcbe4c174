import type { DdlChange, TableName } from '../../core/change.js';
import { isoSeconds } from '../../core/clock.js';
import type { Ddl, DdlTable } from '../../sql/ddl.js';
import { deletedAtOf, sameName } from './binding.js';
import type { Entry, KnownColumn } from './books.js';
import { type Catalog, keyOf } from './catalog.js';
import { ColumnChanges, type Situation } from './column-changes.js';
import { fillOf } from './defaults.js';
import { qualified, type Target, type TargetName } from './dialect.js';
import { BY_HAND, Halt, label, SKIP } from './faults.js';
import { copiesOf, projectClauses } from './projection.js';
import { inLowerCase, spelledOtherwise } from './spelling.js';
import { encodeCell } from './values.js';

/** What following a statement takes. The catalog's entries already say how things will be. */
export interface SchemaPlan {
  /** Tables whose shape `run` changes, if running it twice would do harm. */
  readonly watched?: readonly TargetName[];
  readonly renames?: readonly (readonly [TargetName, TargetName])[];
  /** These are empty afterwards. */
  readonly emptied?: readonly TargetName[];
  run?(): Promise<void>;
}

interface Surroundings {
  /** Why DDL is unordered against rows in this stream, if it is. */
  readonly unordered: string | undefined;
  readonly isReplay: boolean;
  isReplayFor(target: TargetName): boolean;
}

interface Mirrored {
  readonly entry: Entry;
  readonly target: Target;
  readonly situation: Situation;
}

/** Turns one source statement into a plan for the target, or halts. */
export class SchemaChanges {
  constructor(
    private readonly catalog: Catalog,
    private readonly change: DdlChange,
    private readonly surroundings: Surroundings,
  ) {}

  async plan(ddl: Ddl): Promise<SchemaPlan> {
    if (ddl.kind === 'alter') return this.alter(ddl);
    if (ddl.kind === 'rename') return this.rename(ddl.pairs);
    if (ddl.kind === 'drop' || ddl.kind === 'truncate') return this.empty(ddl.kind, ddl.tables);
    if (ddl.kind === 'harmless' || (ddl.kind === 'database' && !ddl.isDropped)) return {};

    const words = this.change.sql.toLowerCase();
    const isMeant = ({ database, name }: TableName): boolean =>
      ddl.kind === 'database'
        ? database.toLowerCase() === ddl.database.toLowerCase()
        : words.includes(name.toLowerCase().replaceAll('`', '``'));
    const tables =
      ('tables' in ddl && ddl.tables) ||
      (await this.catalog.books.entries()).map(({ source }) => source).filter(isMeant);
    for (const table of tables) {
      if (!(await this.mirrored(table))) continue;
      const reason = ddl.kind === 'opaque' ? ddl.reason : 'it drops a whole database';
      throw new Halt(`The mirror cannot follow a statement on ${label(table)}: ${reason}.`, BY_HAND);
    }
    return {};
  }

  /** The table as its rows name it: in lower case on some servers, and by its logical name on PolarDB-X. */
  private async sourceOf(table: DdlTable): Promise<TableName> {
    const { catalog, change } = this;
    const lower = inLowerCase(table);
    const logical = change.table !== undefined &&
      table.name.startsWith(`${change.table}_`) && { database: change.database, name: change.table };
    for (const candidate of [table, { ...table, database: lower.database }, lower, logical]) {
      if (candidate && ((await catalog.entry(candidate)) || (await catalog.target(catalog.targetNameOf(candidate)))))
        return candidate;
    }
    return (await spelledOtherwise(catalog, table))?.source ?? table;
  }

  /** Nothing if the mirror has no such table, and so no row that the statement could touch. */
  private async mirrored(table: DdlTable): Promise<Mirrored | undefined> {
    const { catalog, change, surroundings } = this;
    const source = await this.sourceOf(table);
    const name = catalog.targetNameOf(source);
    const target = catalog.settings.isMirrored(source) ? await catalog.target(name) : undefined;
    if (!target) return undefined;
    const entry = (await catalog.entry(source)) ?? blankEntry(source, name, 'found');
    const isMerged = !sameName(source, table) || (await catalog.otherSourceOf(source, name)) !== undefined;
    const unordered = isMerged ? 'other tables are merged with it' : surroundings.unordered;
    return {
      entry,
      target,
      situation: { time: change.origin.time, unordered, isMerged, isReplay: surroundings.isReplayFor(name) },
    };
  }

  private async alter({
    table,
    alterations,
    to,
    key = [],
    convertsTo,
  }: Extract<Ddl, { kind: 'alter' }>): Promise<SchemaPlan> {
    const { catalog } = this;
    const mirrored = await this.mirrored(table);
    if (!mirrored) {
      await this.expectColumns(table, alterations);
      return to ? this.rename([[table, to]]) : {};
    }
    const { entry, target, situation } = mirrored;
    const changes = new ColumnChanges(catalog, entry, target, situation);
    const isListed = catalog.settings.context.projects?.(entry.source) ?? false;
    const hasRows = isListed && (await catalog.hasRow(target));
    await changes.plan(projectClauses(entry, alterations, { isListed, hasRows }));
    await changes.requireConvertible(convertsTo);
    await changes.requireNoNull(isListed ? copiesOf(entry, key) : key);
    catalog.setEntry(entry.source, { ...entry, columns: changes.columns });
    const [renamed] = to ? ((await this.rename([[table, to]])).renames ?? []) : [];
    return {
      watched: [target],
      async run() {
        for (const sql of changes.fills) await catalog.session.query(sql);
        if (renamed) await catalog.dialect.createSchema(catalog.session, renamed[1].schema);
        await catalog.alter(target, { ...changes.alterations, to: renamed?.[1] });
      },
    };
  }

  /** Rows from before this statement may still come from elsewhere, and create the table without the new columns. */
  private async expectColumns(
    table: DdlTable,
    alterations: Extract<Ddl, { kind: 'alter' }>['alterations'],
  ): Promise<void> {
    const { catalog, change, surroundings } = this;
    if (!surroundings.unordered || !catalog.settings.isMirrored(table)) return;
    if (catalog.settings.context.projects?.(table)) return;
    const entry = (await catalog.entry(table)) ?? blankEntry(table, catalog.targetNameOf(table), 'expected');
    let columns = entry.columns;
    for (const clause of alterations) {
      const name = clause.kind === 'add' ? clause.column.name : clause.name;
      if (clause.kind === 'change' && sameName(clause, { name: clause.to })) continue;
      columns = columns.filter((column) => !sameName(column, { name }));
      const fill =
        clause.kind === 'add' ? fillOf(clause.column, change.origin.time, catalog.settings.zoneSeconds) : undefined;
      if (clause.kind !== 'add' || fill === undefined) continue;
      const { dataType } = clause.column;
      columns = [...columns, { name, type: dataType.type, dataType, added: { fill } } satisfies KnownColumn];
    }
    catalog.setEntry(table, { ...entry, columns });
  }

  private async rename(pairs: readonly (readonly [DdlTable, DdlTable])[]): Promise<SchemaPlan> {
    const { catalog, surroundings } = this;
    const { settings } = catalog;
    // An online schema change ends by putting its copy in the table's place. The rows are the same ones.
    const isCopy = (table: DdlTable): boolean => settings.isWorkTable(table) && /_(?:gho|new)$/.test(table.name);
    const swapped = pairs
      .filter(([from, to]) => isCopy(from) && pairs.some(([a, b]) => keyOf(a) === keyOf(to) && settings.isWorkTable(b)))
      .map(([, to]) => keyOf(to));
    const real = pairs.filter(([from, to]) => !swapped.includes(keyOf(from)) && !swapped.includes(keyOf(to)));

    // One statement can pass a table through several names.
    const moving = new Map<string, { first: DdlTable; now: DdlTable }>();
    for (const [from, to] of real) {
      const first = moving.get(keyOf(from))?.first ?? from;
      moving.delete(keyOf(from));
      moving.set(keyOf(to), { first, now: to });
    }

    const moves: { entry: Entry; source: TableName; target: TargetName }[] = [];
    for (const { first, now } of moving.values()) {
      const cannot = (why: string, nextStep = BY_HAND): Halt =>
        new Halt(
          `The source renamed ${label(first)} to ${label(now)}, which the mirror cannot follow: ${why}.`,
          nextStep,
        );
      const mirrored = await this.mirrored(first);
      if (!mirrored) {
        if (settings.isMirrored(now) && !settings.isMirrored(first))
          throw cannot('it never had the rows', `Load that table, then run ${SKIP}.`);
        if (surroundings.unordered && settings.isMirrored(first) && !(await this.mirrored(now)))
          throw cannot(surroundings.unordered);
        continue;
      }
      const { entry, situation } = mirrored;
      // Rows will name it as they named the old one.
      const source = keyOf(entry.source) === keyOf(first) ? now : inLowerCase(now);
      const target = catalog.targetNameOf(source);
      if (situation.isReplay) throw cannot('this statement is being repeated');
      if (situation.unordered) throw cannot(situation.unordered);
      if (keyOf(target) === keyOf(entry.target) && !settings.isMirrored(source))
        throw cannot("its rows have left the sink's tables");
      moves.push({ entry, source, target });
    }

    const renames = moves.filter(({ entry, target }) => keyOf(entry.target) !== keyOf(target));
    for (const { entry: moved, source, target } of renames) {
      if ((await catalog.target(target)) && !renames.some(({ entry }) => keyOf(entry.target) === keyOf(target))) {
        throw new Halt(
          `The source renamed a table to ${label(source)}, but the target already has ${label(target)}.`,
          surroundings.isReplay
            ? `This statement is being repeated. Drop ${label(moved.target)} in the target if it holds only repeated rows, then run ${SKIP}.`
            : 'Drop or rename that table in the target, and the mirror goes on.',
        );
      }
    }
    for (const { entry } of moves) catalog.setEntry(entry.source, undefined);
    for (const { entry, source, target } of moves) {
      const typedAs = keyOf(source) === keyOf(inLowerCase(source)) ? undefined : source;
      catalog.setEntry(source, { ...entry, source, target, typedAs, renamedAt: this.change.origin.time });
    }
    return { renames: renames.map(({ entry, target }) => [entry.target, target]) };
  }

  private async empty(verb: 'drop' | 'truncate', tables: readonly DdlTable[]): Promise<SchemaPlan> {
    const { catalog, change, surroundings } = this;
    const { dialect, settings, session } = catalog;
    if (settings.deletes === 'ignore') return {};
    const statements: string[] = [];
    const emptied: TargetName[] = [];
    for (const table of tables) {
      const mirrored = await this.mirrored(table);
      const { entry, target, situation } = mirrored ?? {};
      // Even with no table yet, rows from before the statement could still arrive from elsewhere.
      const isExposed = target || (settings.isMirrored(table) && verb === 'truncate');
      const mayHoldOthers =
        settings.mayMerge && entry?.origin === 'found' ? 'the target may hold rows of other tables' : undefined;
      const reason = isExposed ? (situation?.unordered ?? surroundings.unordered ?? mayHoldOthers) : undefined;
      if (reason)
        throw new Halt(
          `The source ${verb === 'drop' ? 'dropped' : 'truncated'} ${label(table)}, which the mirror cannot follow: ${reason}.`,
          BY_HAND,
        );
      if (!entry || !target) {
        if (verb === 'drop' && settings.isMirrored(table)) catalog.setEntry(table, undefined);
        continue;
      }

      if (situation?.isReplay && change.origin.time <= (entry.renamedAt ?? -1)) {
        throw new Halt(
          `A statement that empties ${label(table)} is being repeated, and another table may have taken that name since.`,
          'Seek to where the repeat ends, and reload the table if rows from before the statement were repeated too.',
        );
      }

      const name = qualified(dialect.quote, target);
      const mark = deletedAtOf(catalog, target);
      if (mark) {
        const value = dialect.literal(encodeCell(dialect, isoSeconds(change.origin.time), 'timestamp', mark), mark);
        statements.push(
          `UPDATE ${name} SET ${dialect.quote.name(mark.name)} = ${value} WHERE ${dialect.isIdentical(mark, null)}`,
        );
      } else if (settings.deletes === 'hard') {
        // TRUNCATE is refused on a table that others refer to.
        statements.push(
          verb === 'drop' ? `DROP TABLE ${name}` : `${target.isEntangled ? 'DELETE FROM' : 'TRUNCATE TABLE'} ${name}`,
        );
        if (verb === 'drop') catalog.setEntry(entry.source, undefined);
      }
      emptied.push(target);
    }
    return {
      emptied,
      async run() {
        for (const sql of statements) await session.query(sql);
      },
    };
  }
}

function blankEntry({ database, name }: TableName, target: TargetName, origin: Entry['origin']): Entry {
  return { source: { database, name }, target, origin, columns: [], isComplete: false, partitions: [] };
}
