import type { TableName } from '../core/change.js';
import { replacedBy, workTableOf } from '../core/work-tables.js';

/** Like every name in this file, these are in lower case. */
type Name = readonly [database: string, table: string];

export type LineageFacts = {
  /** Each entry has a table, and then a table whose rows it may hold. */
  readonly parents: readonly (readonly [...Name, ...Name])[];
  /** Each entry has a table, its column, and a column whose values that one may hold. */
  readonly aliases: readonly (readonly [...Name, column: string, earlier: string])[];
};

/** Names that differ only in letter case have the same id. */
export function tableId({ database, name }: TableName): string {
  return `${database}\0${name}`.toLowerCase();
}

export function tableOfId(id: string): TableName {
  const [database = '', name = ''] = id.split('\0');
  return { database, name };
}

/**
 * Records where the values of each table and column may have come from. Facts are only added and have no order, so a
 * statement that is read twice, late, or by another call gives the same result.
 */
export class Lineage {
  /** This increases with each new fact. */
  version = 0;
  private readonly parents = new Map<string, Set<string>>();
  private readonly aliases = new Map<string, Map<string, Set<string>>>();

  addParent(table: TableName, parent: TableName): void {
    if (tableId(table) !== tableId(parent)) this.add(this.parents, tableId(table), tableId(parent));
  }

  addAlias(table: TableName, column: string, earlier: string): void {
    if (column.toLowerCase() === earlier.toLowerCase()) return;
    const columns = this.aliases.get(tableId(table)) ?? new Map();
    this.aliases.set(tableId(table), columns);
    this.add(columns, column.toLowerCase(), earlier.toLowerCase());
  }

  /** Lists the given tables, and every table whose rows they may hold. */
  ancestorsOf(tables: readonly TableName[]): TableName[] {
    const ids = new Set(tables.map(tableId));
    for (const id of ids) for (const parent of this.parentsOf(tableOfId(id))) ids.add(tableId(parent));
    return [...ids].map(tableOfId);
  }

  parentsOf(table: TableName): TableName[] {
    const byHand = replacedBy(table);
    return [...this.provenParentsOf(table), ...(byHand ? [byHand] : [])];
  }

  /** Lists the parents that a statement or a schema tool's naming shows. A name such as `orders_new` is not enough. */
  provenParentsOf(table: TableName): TableName[] {
    return [...[...(this.parents.get(tableId(table)) ?? [])].map(tableOfId), ...ownersOf(table)];
  }

  /** Lists the column's name, and the names of all columns whose values it may hold. */
  namesOf(ancestors: readonly TableName[], column: string): string[] {
    const aliases = ancestors.flatMap((table) => this.aliases.get(tableId(table)) ?? []);
    const names = new Set([column.toLowerCase()]);
    for (const name of names) for (const of of aliases) for (const earlier of of.get(name) ?? []) names.add(earlier);
    return [...names];
  }

  hasAliases(table: TableName): boolean {
    return this.aliases.has(tableId(table));
  }

  get facts(): LineageFacts {
    const nameOf = (id: string): Name => id.split('\0') as unknown as Name;
    return {
      parents: [...this.parents].flatMap(([id, all]) => [...all].map((of) => [...nameOf(id), ...nameOf(of)] as const)),
      aliases: [...this.aliases].flatMap(([id, columns]) =>
        [...columns].flatMap(([column, all]) => [...all].map((earlier) => [...nameOf(id), column, earlier] as const)),
      ),
    };
  }

  merge({ parents, aliases }: LineageFacts): void {
    for (const [database, name, from, parent] of parents)
      this.addParent({ database, name }, { database: from, name: parent });
    for (const [database, name, column, earlier] of aliases) this.addAlias({ database, name }, column, earlier);
  }

  private add(sets: Map<string, Set<string>>, key: string, value: string): void {
    const values = sets.get(key) ?? new Set();
    if (!values.has(value)) this.version++;
    sets.set(key, values.add(value));
  }
}

/** pt-online-schema-change adds underscores in front, so the name does not show how many of them are the owner's. */
function ownersOf(table: TableName): TableName[] {
  const work = workTableOf(table);
  if (!work) return [];
  const count = work.tool === 'pt-online-schema-change' ? (/^_+/.exec(table.name)?.[0].length ?? 1) : 1;
  return Array.from({ length: count }, (_, i) => ({ ...work.owner, name: '_'.repeat(i) + work.owner.name }));
}
