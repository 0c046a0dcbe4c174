// A server with lower_case_table_names logs DDL as it was typed, but names its rows' tables in lower case.
import type { DdlChange, TableName } from '../core/change.js';
import type { SinkTables } from './effects.js';
import { factsOf, type SchemaRegistry, type TableFacts } from './facts.js';
import { idOf, inLowerCase, isSameTable } from './names.js';
import { type Index, indexWhere } from './records.js';

const byLowerCaseName: Index<TableFacts> = ({ gone }, table) => (gone ? undefined : idOf(inLowerCase(table)));
const withCapitalsInRows = indexWhere<TableFacts>(
  ({ gone, hasRows, isNameUnsure }, table) => !gone && hasRows && !isNameUnsure && hasCapitals(table),
);

export interface Resolved {
  /** This is the table's name as its rows spell it. */
  readonly table: TableName;
  /** The statement spells it otherwise, and may mean another table. */
  readonly isGuess?: boolean;
  /** The statement names one of the physical tables behind it, as on PolarDB-X. */
  readonly isShard?: boolean;
}

/** Finds the tables that one statement means. */
export class NameResolver {
  constructor(
    private readonly registry: SchemaRegistry,
    private readonly sinkTables: SinkTables,
    private readonly change: DdlChange,
    /** These are the tables that the statement acts on. */
    private readonly subjects: readonly TableName[],
    /**
     * This says whether the source folds table names to lower case. It is undefined if neither the vendor nor the user
     * has said.
     */
    readonly folds: boolean | undefined,
  ) {}

  async resolve(typed: TableName): Promise<Resolved> {
    if (await this.isKnown(typed)) return { table: typed };
    const logical = this.logicalOf(typed);
    if (logical && (await this.isKnown(logical))) return { table: logical, isShard: true };
    if (this.folds === false) return { table: typed };

    const lower = inLowerCase(typed);
    const alike = this.registry.find(byLowerCaseName, idOf(lower));
    const proven = alike.find(({ record }) => record.typedAs && isSameTable(record.typedAs, typed));
    if (proven) return { table: proven.table };
    // Only a server that keeps letter case gives rows a name with capitals.
    if (!this.folds && this.registry.find(withCapitalsInRows).length > 0) return { table: typed };

    for (const table of [...alike.map((other) => other.table), { ...typed, database: lower.database }, lower])
      if (await this.isKnown(table)) return { table, isGuess: !this.folds };
    return { table: this.newName(typed) };
  }

  /** Returns the name of a table that the statement creates. */
  newName(typed: TableName): TableName {
    return this.folds ? inLowerCase(typed) : typed;
  }

  /** Tells whether the table's first row may still show its name in lower case. */
  isUnsure(table: TableName): true | undefined {
    return (this.folds === undefined && hasCapitals(table)) || undefined;
  }

  /** The vendor gives a physical table's statement the name of its logical table, which the text then does not have. */
  private logicalOf(typed: TableName): TableName | undefined {
    const { database, table: name } = this.change;
    if (name === undefined || !typed.name.startsWith(`${name}_`)) return undefined;
    const isSubject = (wanted: string): boolean => this.subjects.some((table) => table.name === wanted);
    return isSubject(typed.name) && !isSubject(name) ? { database, name } : undefined;
  }

  async isKnown(table: TableName): Promise<boolean> {
    return factsOf(this.registry, table) !== undefined || this.sinkTables.holds(table);
  }
}

function hasCapitals(table: TableName): boolean {
  return !isSameTable(table, inLowerCase(table));
}
