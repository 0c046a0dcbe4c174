// Defines the statements of a Flink SQL job as they were written.
import type { ColumnDefinition, Expression, SelectItem } from '../expression/index.js';
import type { Place } from './fault.js';

export interface Name {
  readonly text: string;
  readonly place: Place;
}

export interface Option {
  readonly value: string;
  readonly place: Place;
}

export interface TableDefinition {
  readonly name: Name;
  readonly columns: readonly ColumnDefinition[];
  readonly primaryKey: readonly Name[] | undefined;
  readonly options: ReadonlyMap<string, Option>;
}

/** Names the parts of a table that `LIKE` does not copy. */
export type Excluded = ReadonlySet<string>;

export interface View {
  readonly name: Name;
  readonly columns: readonly Name[] | undefined;
  readonly query: Query;
}

export interface Select {
  readonly place: Place;
  readonly items: readonly SelectItem[];
  readonly from: Name | Query;
  readonly alias: string | undefined;
  readonly where: Expression | undefined;
}

export interface Query {
  readonly place: Place;
  /** These are the views of its `WITH` clause. */
  readonly views: readonly View[];
  /** The parts are joined by `UNION ALL`. */
  readonly parts: readonly (Select | Query)[];
}

export type Statement =
  | {
      readonly kind: 'table';
      readonly table: TableDefinition;
      readonly like: { readonly name: Name; readonly excluded: Excluded } | undefined;
      readonly ifNotExists: boolean;
    }
  | { readonly kind: 'view'; readonly view: View; readonly ifNotExists: boolean }
  | { readonly kind: 'drop'; readonly name: Name }
  | { readonly kind: 'set'; readonly key: string; readonly option: Option }
  /** A bare `SELECT` has no `into`. */
  | { readonly kind: 'insert'; readonly into?: Name; readonly columns?: readonly Name[]; readonly query: Query };
