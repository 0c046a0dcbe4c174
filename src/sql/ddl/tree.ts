// These types describe what a statement says, as far as that matters for rows.
import type { ColumnType, TableName } from '../../core/change.js';
import type { ForeignKey } from '../../core/table-source.js';

export type DataType = {
  /** This is MySQL's usual name for it, in lower case. */
  readonly name: string;
  readonly type: ColumnType;
  /** This is a length, a precision, or the digits of a fraction of a second. */
  readonly size?: number;
  readonly scale?: number;
  readonly isUnsigned: boolean;
  readonly isZerofill?: true;
  /** An ENUM or SET has its labels here. */
  readonly labels?: readonly string[];
};

export type DefaultValue =
  { readonly kind: 'null' | 'now' | 'computed' } | { readonly kind: 'text' | 'number' | 'hex'; readonly text: string };

export type ColumnDefinition = {
  readonly name: string;
  readonly dataType: DataType;
  /** It was declared REAL, which is a FLOAT under REAL_AS_FLOAT and otherwise a DOUBLE. */
  readonly isReal?: boolean;
  readonly isNotNull: boolean;
  /** The declaration has the word NULL. */
  readonly isNull?: boolean;
  /** `computed` stands for any value that the text does not tell. */
  readonly default?: DefaultValue;
  /** The column has AUTO_INCREMENT, which also numbers the rows that hold 0 or NULL. */
  readonly isCounter?: boolean;
  /** This is a generated column's expression, as its tokens, with names in lower case. */
  readonly formula?: readonly string[];
  /** The name is in lower case. `default` means the database's charset. */
  readonly charset?: string;
};

export type Alteration =
  | { readonly kind: 'add'; readonly column: ColumnDefinition; readonly ifMissing?: boolean }
  | { readonly kind: 'drop'; readonly name: string }
  /** MODIFY has no new name, RENAME COLUMN no definition, and CHANGE both. */
  | {
      readonly kind: 'change';
      readonly name: string;
      readonly to: string;
      readonly column?: ColumnDefinition;
      readonly ifExists?: boolean;
    };

/** These are the parts that CREATE TABLE and ALTER TABLE have in common. Readers fill it in as they go. */
export interface TableParts {
  readonly alterations: Alteration[];
  /** These are the columns of a primary key that it adds. */
  key?: readonly string[];
  readonly foreignKeys: ForeignKey[];
  /** These are the columns of the unique keys that it adds, the primary one too. */
  readonly uniqueColumns: string[];
  /** It adds another rule that some rows may break: a foreign key, a check, or partitions. */
  addsRule?: boolean;
  /** This is the table's new default. */
  charset?: string;
  /** The name is in lower case. */
  engine?: string;
}

export interface CreateTable extends Readonly<TableParts> {
  readonly kind: 'create';
  readonly table: TableName;
  readonly ifMissing: boolean;
  readonly replaces: boolean;
  readonly like?: TableName;
  /** It is filled by a query. These are the tables that the query may read. */
  readonly selects?: readonly TableName[];
}

export interface AlterTable extends Readonly<TableParts> {
  readonly kind: 'alter';
  readonly table: TableName;
  readonly to?: TableName;
  /** These are the names of the foreign keys and other constraints that it drops. */
  readonly droppedConstraints: readonly string[];
  /** This is the charset that it converts all text to. */
  readonly convertsTo?: string;
}

/** The statement changes rows in a way that the text does not tell. */
export interface Opaque {
  readonly kind: 'opaque';
  readonly reason: string;
  /**
   * `removes` means that it can only remove rows, `writes` that it can add and change them too, and `unknown` that it
   * was not read.
   */
  readonly rows: 'removes' | 'writes' | 'unknown';
  /** This is missing if it is not known which tables the statement acts on. */
  readonly tables?: readonly TableName[];
  /** It makes its table, and what was not read may be a query that fills it. */
  readonly isCreated?: boolean;
  /** It can change tables that it does not name. */
  readonly isUnbounded?: boolean;
}

/** This is a view or a trigger, through which a write to one table changes others. */
export interface ViewOrTrigger {
  readonly kind: 'indirection';
  /** This is the view, or the trigger's table. */
  readonly table: TableName;
  /** This lists every name in its body that may be a table's. */
  readonly reaches: readonly TableName[];
  /** `inserts` is the table that its body inserts into. */
  readonly trigger?: { readonly name: string; readonly inserts?: TableName };
}

export type Ddl =
  | CreateTable
  | AlterTable
  | Opaque
  | { readonly kind: 'rename'; readonly pairs: readonly (readonly [TableName, TableName])[] }
  | { readonly kind: 'drop' | 'truncate' | 'repair'; readonly tables: readonly TableName[] }
  | { readonly kind: 'database'; readonly database: string; readonly isDropped: boolean }
  /** It may turn `foreign_key_checks` off. */
  | { readonly kind: 'unchecked' }
  | ViewOrTrigger
  | { readonly kind: 'droppedTrigger'; readonly trigger: TableName }
  /** The statement changes no row. Without `tables`, it is not about tables at all. */
  | { readonly kind: 'harmless'; readonly tables?: readonly TableName[]; readonly uniqueColumns?: readonly string[] };

export function noParts(): TableParts {
  return { alterations: [], foreignKeys: [], uniqueColumns: [] };
}
