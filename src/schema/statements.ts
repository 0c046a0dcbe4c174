// The way in: one statement of the source goes in, the memory is brought up to date, and effects come out.

import type { DdlChange, TableName } from '../core/change.js';
import type { AlterTable, CreateTable, Ddl } from '../sql/ddl/tree.js';
import { alterColumns, createdColumns, type Session } from './columns.js';
import type { Holdings, Move, SourceHints, TableEffect } from './effects.js';
import { coverageOf, factsOf, type Memory, NO_FACTS, type TableFacts, updateFacts } from './facts.js';
import { alterForeignKeys, doubtForeignKeys, renameParentColumns } from './foreign-keys.js';
import { distinct, idOf, inLowerCase, isSameName, isSameTable } from './names.js';
import { readStatement, tablesOf } from './readings.js';
import { indexWhere } from './records.js';
import { type Resolved, Spelling } from './spelling.js';
import { netMoves, Renaming } from './swaps.js';
import { copyAfter, copyOf, forgetCopiesOf, noteDroppedTrigger, noteNewTable } from './tool-copies.js';
import { UnprovenStatements } from './unproven-statements.js';

/** How long a name is remembered as free. A swap in two steps takes seconds, and daily tables would pile up. */
const GONE_SECONDS = 86_400;

const goneTables = indexWhere<TableFacts>(({ gone }) => gone);

/** A sink stores the memory with its cursor if it follows the effects, and throws it away if it does not. */
export function followStatement(
  memory: Memory,
  holdings: Holdings,
  change: DdlChange,
  hints: SourceHints,
): Promise<TableEffect[]> {
  const { engine, time } = change.origin;
  for (const { table, record } of memory.find(goneTables))
    if (record.gone && record.gone.at < time - GONE_SECONDS) memory.set(table, undefined);
  const reason = `dts-relay reads only MySQL's DDL, not that of ${engine}`;
  const ddl: Ddl = engine ? { kind: 'opaque', rows: 'unknown', reason, isUnbounded: true } : readStatement(change);
  return new Statement(memory, holdings, change, hints, tablesOf(ddl) ?? []).follow(ddl);
}

class Statement {
  private readonly spelling: Spelling;
  private readonly unproven: UnprovenStatements;
  private readonly session: Session & { readonly time: number };

  constructor(
    private readonly memory: Memory,
    private readonly holdings: Holdings,
    private readonly change: DdlChange,
    { zoneSeconds, foldsTableNames }: SourceHints,
    subjects: readonly TableName[],
  ) {
    const { origin, settings } = change;
    this.spelling = new Spelling(memory, holdings, change, subjects, settings?.foldsTableNames ?? foldsTableNames);
    this.unproven = new UnprovenStatements(memory, holdings, this.spelling, change);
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
        await this.unproven.noteIndirection(ddl);
        return [];
      case 'droppedTrigger':
        noteDroppedTrigger(this.memory, ddl.trigger);
        return [];
      case 'unchecked':
        doubtForeignKeys(this.memory);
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
    for (const typed of distinct(tables)) effects.push(...(await follow(await this.spelling.resolve(typed))));
    return effects;
  }

  private async create(create: CreateTable): Promise<TableEffect[]> {
    const { memory, spelling } = this;
    const found = await spelling.resolve(create.table);
    const table = spelling.newName(create.table);
    const old = memory.get(table);
    const exists = factsOf(memory, found.table) !== undefined || (await this.holdings.holds(found.table));
    if (create.ifMissing && factsOf(memory, found.table) && !found.isGuess) return [];
    const dropped = create.replaces && exists ? await this.empty('dropped', found) : [];

    // MySQL logs IF NOT EXISTS also when the table was there already, perhaps with another definition.
    const isNew = !create.ifMissing || old?.gone !== undefined;
    const like = create.like && (await spelling.resolve(create.like)).table;
    const model = like && factsOf(memory, like);
    const definition: TableFacts = like
      ? { columns: model?.columns ?? [], isWhole: model?.isWhole, charset: model?.charset, engine: model?.engine }
      : { ...createdColumns(create, this.session), isWhole: create.selects ? undefined : true, engine: create.engine };
    const foreignKeys = alterForeignKeys(definition, { ...(await this.withParents(create)), droppedConstraints: [] });
    if (!isNew && found.isGuess) return [];
    memory.set(table, {
      ...(isNew ? definition : NO_FACTS),
      foreignKeys: isNew ? foreignKeys : foreignKeys?.map((key) => ({ ...key, isUncertain: true })),
      // With several partitions, its rows can come first.
      hasRows: dropped.length === 0 && this.holdings.selects(table) ? old?.hasRows : undefined,
      hasAllRows: (isNew && !create.selects) || undefined,
      mayBeNew: !isNew || undefined,
      doubt: create.selects && 'the source filled it with CREATE TABLE … SELECT, and logged no rows',
      copy: isNew ? copyOf(memory, table, create, like, this.change.sql) : undefined,
      isNameUnsure: old?.hasRows ? undefined : spelling.isUnsure(table),
    });
    noteNewTable(memory, table);
    return isNew && dropped.length === 0 ? [{ kind: 'created', table }] : dropped;
  }

  private async alter(written: AlterTable): Promise<TableEffect[]> {
    const { memory } = this;
    const found = await this.spelling.resolve(written.table);
    const { table, isShard } = found;
    const alter = await this.withParents(written);
    const before = factsOf(memory, table) ?? NO_FACTS;
    const { effects: columns, toCharset, facts } = alterColumns(before, alter, this.session);
    // A column that was added to the wrong table shows at its next row. One that was dropped is lost.
    const isSafe = columns.every(
      (column) => column.kind === 'added' || (column.kind === 'changed' && isSameName(column.name, column.to)),
    );
    const ambiguity = isSafe && !alter.to ? undefined : await this.unproven.ambiguity(found);
    if (ambiguity) return ambiguity;

    const key = alter.key ?? [];
    const isChanged = columns.length > 0 || key.length > 0 || toCharset !== undefined;
    if (isChanged || alter.convertsTo) forgetCopiesOf(memory, table);
    memory.set(table, {
      ...before,
      ...facts,
      engine: alter.engine ?? before.engine,
      foreignKeys: alterForeignKeys(before, alter),
      copy: copyAfter(before, alter),
      isNameUnsure: before === NO_FACTS ? this.spelling.isUnsure(table) : before.isNameUnsure,
    });
    renameParentColumns(memory, table, alter);
    const altered: TableEffect[] = isChanged ? [{ kind: 'altered', table, columns, key, toCharset, isShard }] : [];
    return alter.to ? [...altered, ...(await this.rename([[written.table, alter.to]]))] : altered;
  }

  private async rename(pairs: readonly (readonly [TableName, TableName])[]): Promise<TableEffect[]> {
    const { memory, holdings, spelling } = this;
    const steps: Move[] = [];
    // The keys are in lower case.
    const stepsByNewName = new Map<string, Move[]>();
    let isShard = false;
    // Once one name is typed otherwise than its rows spell it, the server is known to fold all of them.
    let folds = spelling.folds;
    for (const [typed, to] of pairs) {
      const name = folds ? inLowerCase(typed) : typed;
      const arrivals = stepsByNewName.get(idOf(inLowerCase(name))) ?? [];
      const arrived = arrivals.find((move) => folds || isSameTable(move.to, name));
      const found = arrived ? { table: arrived.to } : await spelling.resolve(typed);
      // If no other table has this spelling, it may mean the one that an earlier step has renamed.
      const [alike] = arrived || folds === false || (await spelling.isKnown(found.table)) ? [] : arrivals;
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
    const effects = await new Renaming(memory, holdings, spelling, this.session).follow(moves, isShard);
    for (const { from } of moves) forgetCopiesOf(memory, from);
    return effects;
  }

  private async empty(kind: 'dropped' | 'truncated', found: Resolved): Promise<TableEffect[]> {
    const { memory } = this;
    const { table, isShard } = found;
    const ambiguity = await this.unproven.ambiguity(found);
    if (ambiguity) return ambiguity;
    forgetCopiesOf(memory, table);
    const facts = factsOf(memory, table);
    if (kind === 'dropped') {
      const gone = {
        at: this.session.time,
        wasHeld: (await this.holdings.holds(table)) || memory.get(table)?.gone?.wasHeld === true,
        coverage: coverageOf(facts),
      };
      memory.set(table, { ...NO_FACTS, gone });
    } else if (facts) {
      const hasAllRows = facts.hasRows ?? facts.hasAllRows;
      memory.set(table, { ...facts, doubt: undefined, gap: undefined, copy: undefined, hasAllRows });
    }
    return [{ kind, table, isShard }];
  }

  /** It is more often a slip than a migration, and the sink's copy may be the last one. */
  private async dropDatabase(database: string): Promise<TableEffect[]> {
    const isIn = (table: TableName): boolean =>
      this.spelling.folds === false ? table.database === database : isSameName(table.database, database);
    const effects: TableEffect[] = [];
    for (const table of (await this.unproven.everyTable(database)).filter(isIn)) {
      const isKept = this.holdings.selects(table) && (await this.holdings.holds(table));
      const dropped = await this.empty('dropped', { table });
      effects.push(
        ...(isKept ? [{ kind: 'unproven', table, reason: 'the source dropped its whole database' } as const] : dropped),
      );
    }
    return effects;
  }

  private noteUnique(table: TableName, names: readonly string[]): TableEffect[] {
    const facts = factsOf(this.memory, table);
    const columns = facts?.columns.map((column) =>
      names.some((name) => isSameName(name, column.name)) ? { ...column, isUnique: true as const } : column,
    );
    if (columns) updateFacts(this.memory, table, { columns, copy: undefined });
    return [];
  }

  /** Names each foreign key's parent as its rows do. */
  private async withParents<T extends AlterTable | CreateTable>(ddl: T): Promise<T> {
    const foreignKeys = [];
    for (const key of ddl.foreignKeys)
      foreignKeys.push({ ...key, parent: (await this.spelling.resolve(key.parent)).table });
    return { ...ddl, foreignKeys };
  }
}
