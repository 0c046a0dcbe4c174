// This is the folder's entry point. It takes one statement of the source, updates the schema registry, and returns
// effects.

import type { DdlChange, TableName } from '../core/change.js';
import type { AlterTable, CreateTable, Ddl } from '../sql/ddl/tree.js';
import { alterColumns, createdColumns, type SourceSession } from './columns.js';
import type { Move, SinkTables, SourceHints, TableEffect } from './effects.js';
import { coverageOf, factsOf, NO_FACTS, type SchemaRegistry, type TableFacts, updateFacts } from './facts.js';
import { alterForeignKeys, doubtForeignKeys, renameParentColumns } from './foreign-keys.js';
import { NameResolver, type Resolved } from './name-resolver.js';
import { distinct, idOf, inLowerCase, isSameName, isSameTable } from './names.js';
import { readStatement, tablesOf } from './readings.js';
import { indexWhere } from './records.js';
import { netMoves, TableRenames } from './swaps.js';
import { copyAfter, copyOf, forgetCopiesOf, noteDroppedTrigger, noteNewTable } from './tool-copies.js';
import { UnprovenStatements } from './unproven-statements.js';

/** A name is remembered as free for this long. A swap in two steps takes only seconds, and daily tables must not pile up. */
const GONE_SECONDS = 86_400;

const goneTables = indexWhere<TableFacts>(({ gone }) => gone);

/** A sink stores the registry with its cursor if it follows the effects, and discards the registry if it does not. */
export function followStatement(
  registry: SchemaRegistry,
  sinkTables: SinkTables,
  change: DdlChange,
  hints: SourceHints,
): Promise<TableEffect[]> {
  const { engine, time } = change.origin;
  for (const { table, record } of registry.find(goneTables))
    if (record.gone && record.gone.at < time - GONE_SECONDS) registry.set(table, undefined);
  const reason = `dts-relay reads only MySQL's DDL, not that of ${engine}`;
  const ddl: Ddl = engine ? { kind: 'opaque', rows: 'unknown', reason, isUnbounded: true } : readStatement(change);
  return new Statement(registry, sinkTables, change, hints, tablesOf(ddl) ?? []).follow(ddl);
}

class Statement {
  private readonly resolver: NameResolver;
  private readonly unproven: UnprovenStatements;
  private readonly session: SourceSession & { readonly time: number };

  constructor(
    private readonly registry: SchemaRegistry,
    private readonly sinkTables: SinkTables,
    private readonly change: DdlChange,
    { zoneSeconds, foldsTableNames }: SourceHints,
    subjects: readonly TableName[],
  ) {
    const { origin, settings } = change;
    this.resolver = new NameResolver(
      registry,
      sinkTables,
      change,
      subjects,
      settings?.foldsTableNames ?? foldsTableNames,
    );
    this.unproven = new UnprovenStatements(registry, sinkTables, this.resolver, change);
    this.session = { time: origin.time, zoneSeconds, sqlMode: settings?.sqlMode };
  }

  async follow(ddl: Ddl): Promise<TableEffect[]> {
    switch (ddl.kind) {
      case 'create':
        return this.create(ddl);
      case 'alter':
        return this.alter(ddl);
      case 'rename':
        return this.rename(ddl.pairs);
      case 'drop':
      case 'truncate':
        return this.forEach(ddl.tables, (found) => this.empty(ddl.kind === 'drop' ? 'dropped' : 'truncated', found));
      case 'repair':
        return this.forEach(ddl.tables, ({ table }) => this.unproven.repair(table));
      case 'database':
        return ddl.isDropped ? this.dropDatabase(ddl.database) : [];
      case 'opaque':
        return this.unproven.opaque(ddl);
      case 'indirection':
        await this.unproven.noteViewOrTrigger(ddl);
        return [];
      case 'droppedTrigger':
        noteDroppedTrigger(this.registry, ddl.trigger);
        return [];
      case 'unchecked':
        doubtForeignKeys(this.registry);
        return [];
      case 'harmless':
        return this.forEach(ddl.uniqueColumns ? (ddl.tables ?? []) : [], ({ table }) =>
          this.noteUnique(table, ddl.uniqueColumns ?? []),
        );
    }
  }

  private async forEach(
    tables: readonly TableName[],
    follow: (found: Resolved) => Promise<TableEffect[]> | TableEffect[],
  ): Promise<TableEffect[]> {
    const effects: TableEffect[] = [];
    for (const typed of distinct(tables)) effects.push(...(await follow(await this.resolver.resolve(typed))));
    return effects;
  }

  private async create(create: CreateTable): Promise<TableEffect[]> {
    const { registry, resolver } = this;
    const found = await resolver.resolve(create.table);
    const table = resolver.newName(create.table);
    const old = registry.get(table);
    const exists = factsOf(registry, found.table) !== undefined || (await this.sinkTables.holds(found.table));
    if (create.ifMissing && factsOf(registry, found.table) && !found.isGuess) return [];
    const dropped = create.replaces && exists ? await this.empty('dropped', found) : [];

    // MySQL logs IF NOT EXISTS also when the table was there already, perhaps with another definition.
    const isNew = !create.ifMissing || old?.gone !== undefined;
    const like = create.like && (await resolver.resolve(create.like)).table;
    const model = like && factsOf(registry, like);
    const definition: TableFacts = like
      ? { columns: model?.columns ?? [], isWhole: model?.isWhole, charset: model?.charset, engine: model?.engine }
      : { ...createdColumns(create, this.session), isWhole: create.selects ? undefined : true, engine: create.engine };
    const foreignKeys = alterForeignKeys(definition, { ...(await this.withParents(create)), droppedConstraints: [] });
    if (!isNew && found.isGuess) return [];
    registry.set(table, {
      ...(isNew ? definition : NO_FACTS),
      foreignKeys: isNew ? foreignKeys : foreignKeys?.map((key) => ({ ...key, isUncertain: true })),
      // With several partitions, its rows can come first.
      hasRows: dropped.length === 0 && this.sinkTables.selects(table) ? old?.hasRows : undefined,
      hasAllRows: (isNew && !create.selects) || undefined,
      mayBeNew: !isNew || undefined,
      doubt: create.selects && 'the source filled it with CREATE TABLE … SELECT, and logged no rows',
      copy: isNew ? copyOf(registry, table, create, like, this.change.sql) : undefined,
      isNameUnsure: old?.hasRows ? undefined : resolver.isUnsure(table),
    });
    noteNewTable(registry, table);
    return isNew && dropped.length === 0 ? [{ kind: 'created', table }] : dropped;
  }

  private async alter(written: AlterTable): Promise<TableEffect[]> {
    const { registry } = this;
    const found = await this.resolver.resolve(written.table);
    const { table, isShard } = found;
    const alter = await this.withParents(written);
    const before = factsOf(registry, table) ?? NO_FACTS;
    const { effects: columns, toCharset, facts } = alterColumns(before, alter, this.session);
    // A column that was added to the wrong table shows at its next row. One that was dropped is lost.
    const isSafe = columns.every(
      (column) => column.kind === 'added' || (column.kind === 'changed' && isSameName(column.name, column.to)),
    );
    const ambiguity = isSafe && !alter.to ? undefined : await this.unproven.ambiguity(found);
    if (ambiguity) return ambiguity;

    const key = alter.key ?? [];
    const isChanged = columns.length > 0 || key.length > 0 || toCharset !== undefined;
    if (isChanged || alter.convertsTo) forgetCopiesOf(registry, table);
    registry.set(table, {
      ...before,
      ...facts,
      engine: alter.engine ?? before.engine,
      foreignKeys: alterForeignKeys(before, alter),
      copy: copyAfter(before, alter),
      isNameUnsure: before === NO_FACTS ? this.resolver.isUnsure(table) : before.isNameUnsure,
    });
    renameParentColumns(registry, table, alter);
    const altered: TableEffect[] = isChanged ? [{ kind: 'altered', table, columns, key, toCharset, isShard }] : [];
    return alter.to ? [...altered, ...(await this.rename([[written.table, alter.to]]))] : altered;
  }

  private async rename(pairs: readonly (readonly [TableName, TableName])[]): Promise<TableEffect[]> {
    const { registry, sinkTables, resolver } = this;
    const steps: Move[] = [];
    // The keys are in lower case.
    const stepsByNewName = new Map<string, Move[]>();
    let isShard = false;
    // Once one name is typed otherwise than its rows spell it, the server is known to fold all of them.
    let folds = resolver.folds;
    for (const [typed, to] of pairs) {
      const name = folds ? inLowerCase(typed) : typed;
      const arrivals = stepsByNewName.get(idOf(inLowerCase(name))) ?? [];
      const arrived = arrivals.find((move) => folds || isSameTable(move.to, name));
      const found = arrived ? { table: arrived.to } : await resolver.resolve(typed);
      // If no other table has this spelling, it may mean the one that an earlier step has renamed.
      const [alike] = arrived || folds === false || (await resolver.isKnown(found.table)) ? [] : arrivals;
      const ambiguity = await this.unproven.ambiguity(alike ? { table: alike.from, isGuess: true } : found);
      if (ambiguity) return ambiguity;
      isShard ||= found.isShard === true;
      const isRespelled = !isSameTable(found.table, typed);
      if (isRespelled && !found.isShard && !found.isGuess) folds = true;
      const step = { from: found.table, to: folds || isRespelled ? inLowerCase(to) : to };
      const newName = idOf(inLowerCase(to));
      steps.push(step);
      stepsByNewName.set(newName, [step, ...(stepsByNewName.get(newName) ?? [])]);
    }
    const moves = netMoves(steps);
    const effects = await new TableRenames(registry, sinkTables, resolver, this.session).follow(moves, isShard);
    for (const { from } of moves) forgetCopiesOf(registry, from);
    return effects;
  }

  private async empty(kind: 'dropped' | 'truncated', found: Resolved): Promise<TableEffect[]> {
    const { registry } = this;
    const { table, isShard } = found;
    const ambiguity = await this.unproven.ambiguity(found);
    if (ambiguity) return ambiguity;
    forgetCopiesOf(registry, table);
    const facts = factsOf(registry, table);
    if (kind === 'dropped') {
      const gone = {
        at: this.session.time,
        wasHeld: (await this.sinkTables.holds(table)) || registry.get(table)?.gone?.wasHeld === true,
        coverage: coverageOf(facts),
      };
      registry.set(table, { ...NO_FACTS, gone });
    } else if (facts) {
      const hasAllRows = facts.hasRows ?? facts.hasAllRows;
      registry.set(table, { ...facts, doubt: undefined, gap: undefined, copy: undefined, hasAllRows });
    }
    return [{ kind, table, isShard }];
  }

  /** DROP DATABASE is more often a mistake than a migration, and the sink's copy may be the last one. */
  private async dropDatabase(database: string): Promise<TableEffect[]> {
    const isIn = (table: TableName): boolean =>
      this.resolver.folds === false ? table.database === database : isSameName(table.database, database);
    const effects: TableEffect[] = [];
    for (const table of (await this.unproven.everyTable(database)).filter(isIn)) {
      const isKept = this.sinkTables.selects(table) && (await this.sinkTables.holds(table));
      const dropped = await this.empty('dropped', { table });
      effects.push(
        ...(isKept
          ? [{ kind: 'unproven', table, reason: 'the source dropped its whole database', isLastCopy: true } as const]
          : dropped),
      );
    }
    return effects;
  }

  private noteUnique(table: TableName, names: readonly string[]): TableEffect[] {
    const facts = factsOf(this.registry, table);
    const columns = facts?.columns.map((column) =>
      names.some((name) => isSameName(name, column.name)) ? { ...column, isUnique: true as const } : column,
    );
    if (columns) updateFacts(this.registry, table, { columns, copy: undefined });
    return [];
  }

  /** Names each foreign key's parent as its rows do. */
  private async withParents<T extends AlterTable | CreateTable>(ddl: T): Promise<T> {
    const foreignKeys = [];
    for (const key of ddl.foreignKeys)
      foreignKeys.push({ ...key, parent: (await this.resolver.resolve(key.parent)).table });
    return { ...ddl, foreignKeys };
  }
}
