// Some statements do not tell what they did to the rows. This file finds the tables that such a statement may have changed.
import type { DdlChange, TableName } from '../core/change.js';
import type { Opaque, ViewOrTrigger } from '../sql/ddl/tree.js';
import type { SinkTables, TableEffect } from './effects.js';
import { factsOf, forgetDefinition, type SchemaRegistry, updateFacts } from './facts.js';
import { descendantsOf, linksByParent } from './foreign-keys.js';
import type { NameResolver, Resolved } from './name-resolver.js';
import { distinct, idOf, label } from './names.js';
import { forgetCopiesOf, noteTrigger } from './tool-copies.js';

/** A statement names its own tables near its beginning. */
const WORDS_LOOKED_UP = 12;

export class UnprovenStatements {
  constructor(
    private readonly registry: SchemaRegistry,
    private readonly sinkTables: SinkTables,
    private readonly resolver: NameResolver,
    private readonly change: DdlChange,
  ) {}

  repair(table: TableName): Promise<TableEffect[]> | TableEffect[] {
    const { isWhole, engine = 'innodb' } = factsOf(this.registry, table) ?? {};
    // InnoDB has no repair. Other engines drop the rows that they cannot read.
    return isWhole && engine === 'innodb' ? [] : this.unproven(table, 'REPAIR TABLE can remove rows', 'removes');
  }

  async opaque({ reason, rows, tables, isUnbounded, isCreated }: Opaque): Promise<TableEffect[]> {
    const why = `the source ran a statement on it, and ${reason}`;
    const named = tables ?? (await this.candidates(isUnbounded));
    const direct = rows === 'writes' ? await this.reachedFrom(named) : named;
    const effects: TableEffect[] = [];
    for (const typed of distinct(direct)) {
      const { table } = await this.resolver.resolve(typed);
      if (isCreated) forgetDefinition(this.registry, table);
      effects.push(...(await this.unproven(table, why, isCreated ? 'writes' : rows)));
    }
    for (const table of rows === 'writes' ? descendantsOf(linksByParent(this.registry), direct) : [])
      effects.push(
        ...(await this.unproven(table, `the source ran a statement on its parent, and ${reason}`, 'removes')),
      );
    return effects;
  }

  /** Returns the tables that a write to these can change, through views and triggers. */
  private async reachedFrom(written: readonly TableName[]): Promise<TableName[]> {
    // RDS writes its health checks in the server's own database, at times as statements.
    const found = new Map(written.filter(({ database }) => database !== 'mysql').map((table) => [idOf(table), table]));
    for (const typed of found.values()) {
      const { table } = await this.resolver.resolve(typed);
      for (const other of factsOf(this.registry, table)?.reaches ?? [])
        if (factsOf(this.registry, other) || (await this.sinkTables.holds(other))) found.set(idOf(other), other);
    }
    return [...found.values()];
  }

  async noteViewOrTrigger({ table: typed, reaches, trigger }: ViewOrTrigger): Promise<void> {
    const { registry, sinkTables, resolver } = this;
    if (trigger?.inserts) noteTrigger(registry, trigger.name, (await resolver.resolve(trigger.inserts)).table);
    const { table } = await resolver.resolve(typed);
    const names = distinct([...(factsOf(registry, table)?.reaches ?? []), ...reaches]);
    const mayBeUnseen = (name: TableName): boolean => !registry.get(name) && sinkTables.selects(name);
    const unseen = new Set(names.some(mayBeUnseen) ? (await sinkTables.unseen()).map(idOf) : []);
    const tables = names.filter((name) => factsOf(registry, name) || (mayBeUnseen(name) && unseen.has(idOf(name))));
    if (tables.length > 0) updateFacts(registry, table, { reaches: tables });
  }

  /** Returns the tables that the stream has told of or that the sink holds, in one database or in all. */
  async everyTable(database?: string): Promise<TableName[]> {
    const { registry, sinkTables } = this;
    const unseen = (await sinkTables.unseen(database)).filter(
      (table) => sinkTables.selects(table) && !registry.get(table),
    );
    return [...registry.all().flatMap(({ table, record }) => (record.gone ? [] : [table])), ...unseen];
  }

  /** Returns each known or held table whose name is in the text of a statement that does not say which tables it acts on. */
  private async candidates(isUnbounded: boolean | undefined): Promise<TableName[]> {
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
        if (!factsOf(this.registry, table) && (await this.sinkTables.holds(table))) found.push(table);
    }
    return found;
  }

  private async unproven(table: TableName, reason: string, rows: Opaque['rows']): Promise<TableEffect[]> {
    const { registry, sinkTables } = this;
    const isHeld = await sinkTables.holds(table);
    const facts = factsOf(registry, table);
    forgetCopiesOf(registry, table);
    if (rows === 'unknown') forgetDefinition(registry, table);
    if (facts) updateFacts(registry, table, { copy: undefined });
    if (isHeld) return [{ kind: 'unproven', table, reason, onlyRemoves: rows === 'removes' }];
    // A table from before the relay began is not expected to be whole, unless rows have been written to it since.
    const isMissingRows = rows === 'writes' || (rows === 'unknown' && facts?.hasAllRows);
    if (isMissingRows && (facts || sinkTables.selects(table)))
      updateFacts(registry, table, { doubt: reason, hasAllRows: undefined });
    return [];
  }

  async ambiguity({ table, isGuess }: Resolved): Promise<TableEffect[] | undefined> {
    if (!isGuess || !(await this.sinkTables.holds(table))) return undefined;
    const reason = `a statement names ${label(table)} in other letter case, and the stream does not tell whether the source takes that for the same table (the sink's lowerCaseTableNames can)`;
    return [{ kind: 'unproven', table, reason }];
  }
}
