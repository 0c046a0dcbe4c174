// Some statements do not tell what they did to the rows. This file finds the tables that such a statement may have changed.
import type { DdlChange, TableName } from '../core/change.js';
import type { Indirection, Opaque } from '../sql/ddl/tree.js';
import type { Holdings, TableEffect } from './effects.js';
import { factsOf, forgetDefinition, type Memory, updateFacts } from './facts.js';
import { descendantsOf, linksByParent } from './foreign-keys.js';
import { distinct, idOf, label } from './names.js';
import type { Resolved, Spelling } from './spelling.js';
import { forgetCopiesOf, noteTrigger } from './tool-copies.js';

/** A statement names its own tables near its beginning. */
const WORDS_LOOKED_UP = 12;

export class UnprovenStatements {
  constructor(
    private readonly memory: Memory,
    private readonly holdings: Holdings,
    private readonly spelling: Spelling,
    private readonly change: DdlChange,
  ) {}

  repair(table: TableName): Promise<TableEffect[]> | TableEffect[] {
    const { isWhole, engine = 'innodb' } = factsOf(this.memory, table) ?? {};
    // InnoDB has no repair. Other engines drop the rows that they cannot read.
    return isWhole && engine === 'innodb' ? [] : this.unproven(table, 'REPAIR TABLE can remove rows', 'removes');
  }

  async opaque({ reason, rows, tables, isUnbounded, isCreated }: Opaque): Promise<TableEffect[]> {
    const why = `the source ran a statement on it, and ${reason}`;
    const named = tables ?? (await this.suspects(isUnbounded));
    const direct = rows === 'writes' ? await this.reachedFrom(named) : named;
    const effects: TableEffect[] = [];
    for (const typed of distinct(direct)) {
      const { table } = await this.spelling.resolve(typed);
      if (isCreated) forgetDefinition(this.memory, table);
      effects.push(...(await this.unproven(table, why, isCreated ? 'writes' : rows)));
    }
    for (const table of rows === 'writes' ? descendantsOf(linksByParent(this.memory), direct) : [])
      effects.push(
        ...(await this.unproven(table, `the source ran a statement on its parent, and ${reason}`, 'removes')),
      );
    return effects;
  }

  /** The tables that a write to these can change, through views and triggers. */
  private async reachedFrom(written: readonly TableName[]): Promise<TableName[]> {
    // RDS writes its health checks in the server's own database, at times as statements.
    const found = new Map(written.filter(({ database }) => database !== 'mysql').map((table) => [idOf(table), table]));
    for (const typed of found.values()) {
      const { table } = await this.spelling.resolve(typed);
      for (const other of factsOf(this.memory, table)?.reaches ?? [])
        if (factsOf(this.memory, other) || (await this.holdings.holds(other))) found.set(idOf(other), other);
    }
    return [...found.values()];
  }

  async noteIndirection({ table: typed, reaches, trigger }: Indirection): Promise<void> {
    const { memory, holdings, spelling } = this;
    if (trigger?.inserts) noteTrigger(memory, trigger.name, (await spelling.resolve(trigger.inserts)).table);
    const { table } = await spelling.resolve(typed);
    const names = distinct([...(factsOf(memory, table)?.reaches ?? []), ...reaches]);
    const mayBeUnseen = (name: TableName): boolean => !memory.get(name) && holdings.selects(name);
    const unseen = new Set(names.some(mayBeUnseen) ? (await holdings.unseen()).map(idOf) : []);
    const tables = names.filter((name) => factsOf(memory, name) || (mayBeUnseen(name) && unseen.has(idOf(name))));
    if (tables.length > 0) updateFacts(memory, table, { reaches: tables });
  }

  /** Those that the stream has told of, and those that the sink holds, in one database or in all. */
  async everyTable(database?: string): Promise<TableName[]> {
    const { memory, holdings } = this;
    const unseen = (await holdings.unseen(database)).filter((table) => holdings.selects(table) && !memory.get(table));
    return [...memory.all().flatMap(({ table, record }) => (record.gone ? [] : [table])), ...unseen];
  }

  /** For a statement that does not say which tables it acts on: each one, known or held, whose name is in its text. */
  private async suspects(isUnbounded: boolean | undefined): Promise<TableName[]> {
    const { sql, database } = this.change;
    const known = await this.everyTable();
    if (isUnbounded) return known;
    const words = sql.match(/[\w$\u0080-\uffff]+/g) ?? [];
    const lower = new Set(words.map((word) => word.toLowerCase()));
    const found = known.filter(({ name }) =>
      (name.toLowerCase().match(/[\w$\u0080-\uffff]+/g) ?? []).every((part) => lower.has(part)),
    );
    // The sink may hold a table of which the stream has told nothing yet.
    for (const [i, name] of words.slice(0, WORDS_LOOKED_UP).entries()) {
      for (const table of [
        { database, name },
        { database: words[i - 1] ?? database, name },
      ])
        if (!factsOf(this.memory, table) && (await this.holdings.holds(table))) found.push(table);
    }
    return found;
  }

  private async unproven(table: TableName, reason: string, rows: Opaque['rows']): Promise<TableEffect[]> {
    const { memory, holdings } = this;
    const isHeld = await holdings.holds(table);
    const facts = factsOf(memory, table);
    forgetCopiesOf(memory, table);
    if (rows === 'unknown') forgetDefinition(memory, table);
    if (facts) updateFacts(memory, table, { copy: undefined });
    if (isHeld) return [{ kind: 'unproven', table, reason, onlyRemoves: rows === 'removes' }];
    // A table from before the relay began is not expected to be whole, unless rows have been written to it since.
    const isMissingRows = rows === 'writes' || (rows === 'unknown' && facts?.hasAllRows);
    if (isMissingRows && (facts || holdings.selects(table)))
      updateFacts(memory, table, { doubt: reason, hasAllRows: undefined });
    return [];
  }

  async ambiguity({ table, isGuess }: Resolved): Promise<TableEffect[] | undefined> {
    if (!isGuess || !(await this.holdings.holds(table))) return undefined;
    const reason = `a statement names ${label(table)} in other letter case, and the stream does not tell whether the source takes that for the same table (the sink's lowerCaseTableNames can)`;
    return [{ kind: 'unproven', table, reason }];
  }
}
