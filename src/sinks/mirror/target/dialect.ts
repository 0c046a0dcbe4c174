import type { ColumnType } from '../../../core/change.js';
import { digest } from '../../../core/digest.js';
import type { ReferentialAction } from '../../../core/table-source.js';
import type { Quoting, Session } from '../../../database/database.js';
import type { DataType } from '../../../sql/ddl/tree.js';
import type { RowValues, Value } from './statement-rows.js';

export type { Value };

export type TargetName = { readonly schema: string; readonly name: string };

/** A family is the kind of value that a target's column holds. It decides what the column would cut or round. */
export type Family =
  | 'integer'
  | 'decimal'
  | 'float'
  | 'double'
  | 'boolean'
  | 'bit'
  | 'text'
  | 'json'
  | 'binary'
  | 'geometry'
  | 'date'
  | 'time'
  | 'datetime'
  | 'timestamp'
  | 'other';

export interface TargetColumn {
  readonly name: string;
  /** This is the type as the server writes it. */
  readonly type: string;
  /** This is the type for casts. It has no length, because a cast would cut a value to that. */
  readonly baseType: string;
  readonly family: Family;
  /**
   * This counts characters, bytes or bits. For an integer or decimal, it counts the digits before the point that always
   * fit.
   */
  readonly size?: number;
  /** This counts the digits after the point. */
  readonly scale?: number;
  /** Shorter values are padded. */
  readonly isFixed?: boolean;
  readonly isUnsigned?: boolean;
  readonly isNullable: boolean;
  readonly hasDefault: boolean;
  readonly isGenerated: boolean;
}

export interface TargetForeignKey {
  readonly columns: readonly string[];
  readonly parent: TargetName;
  readonly parentColumns: readonly string[];
  readonly onDelete: ReferentialAction;
  readonly onUpdate: ReferentialAction;
}

/** This is a foreign key as the server writes it. It is a stored format. */
export type StoredForeignKey = { readonly name: string; readonly parent: TargetName; readonly definition: string };

export interface Target extends TargetName {
  readonly columns: readonly TargetColumn[];
  readonly uniqueKeys: readonly (readonly string[])[];
  readonly primaryKey?: { readonly name: string; readonly columns: readonly string[] };
  /** The table has foreign keys or triggers, or others refer to it, so the order of statements matters. */
  readonly isOrderSensitive: boolean;
  readonly triggers: readonly string[];
  readonly foreignKeys: readonly TargetForeignKey[];
  /** These are the tables whose foreign keys refer to it. */
  readonly referrers: readonly TargetName[];
  /** These are the columns in which the server finds some different texts equal. */
  readonly looseColumns: readonly string[];
}

/** This is what is known of a source column. */
export interface SourceType {
  readonly type: ColumnType;
  readonly dataType?: DataType;
  /** This is the digits after the point in a value, for a decimal that comes without its declaration. */
  readonly scale?: number;
}

export interface NewColumn {
  readonly name: string;
  readonly type: string;
  /** The default is written as SQL. */
  readonly default?: string;
}

export interface Alterations {
  readonly drop: string[];
  readonly rename: [string, string][];
  /** Each column has its name from after the renames. `isEmpty` means that every value is NULL. */
  readonly retype: (NewColumn & {
    readonly old: TargetColumn;
    readonly isEmpty?: boolean;
    /** Its values become another kind. A number is written as text with `scale` digits after the point. */
    readonly convertsTo?: { readonly family: Family; readonly scale?: number };
    readonly allowsNull?: boolean;
    /** It keeps whatever default it has. */
    readonly isDefaultKept?: boolean;
  })[];
  readonly add: NewColumn[];
  readonly setDefault: { readonly old: TargetColumn; readonly default: string }[];
  /** The primary key of this name is dropped before anything else is done. */
  dropKey?: string;
  addKey?: readonly string[];
}

export interface Rows {
  readonly target: TargetName;
  readonly columns: readonly TargetColumn[];
  readonly rows: RowValues;
}

/** A dialect holds all that differs between PostgreSQL and MySQL. */
export interface Dialect {
  readonly quote: Quoting;
  /** DDL commits by itself, so a crash can come between it and the cursor. */
  readonly commitsDdl: boolean;
  /** It has no zero dates or NUL characters, and `encode` may put something in their place. */
  readonly mapsValues?: boolean;
  /** Returns the nearest name that the server can hold. Different names stay different. */
  fitName(name: string, kind: 'schema' | 'table' | 'column'): string;
  describe(session: Session, name: TargetName): Promise<Target | undefined>;
  /** Asks about many tables at once. It leaves out those that are missing, and those that `describe` would refuse. */
  describeAll(session: Session, names: readonly TargetName[]): Promise<Target[]>;
  tables(session: Session): Promise<TargetName[]>;
  /** Returns the tables that have triggers. */
  triggers(session: Session): Promise<Pick<Target, 'schema' | 'name' | 'triggers'>[]>;
  /** Tells whether the server hides all triggers from this user. */
  hidesTriggers?(session: Session): Promise<boolean>;
  /** Returns the `server_id` of a server that could be the source, and what tells it from any other. */
  identify(session: Session): Promise<{ readonly id: number; readonly identity: string } | undefined>;
  /** This is the most bytes that the columns of one index may have together. */
  readonly indexBytes: number;
  /** Tells whether a row of these types stays well within the server's limits. */
  fitsRowLimit(types: readonly string[]): boolean;
  /** Returns the widest type of its kind. For a key column, `keyBytes` is its share of the index. */
  typeFor(
    wanted: SourceType,
    use?: { keyBytes?: number; hasDefault?: boolean },
  ): Pick<TargetColumn, 'type' | 'baseType' | 'family'>;
  /** Returns the nearest to the source's own type, where there is one narrower than `typeFor` gives. */
  exactType(dataType: DataType): string | undefined;
  createSchema(session: Session, schema: string): Promise<void>;
  createTable(session: Session, name: TargetName, columns: readonly NewColumn[], key: readonly string[]): Promise<void>;
  createIndex(session: Session, name: TargetName, columns: readonly TargetColumn[]): Promise<void>;
  /** It does nothing if the table has no such index. */
  dropIndex(session: Session, name: TargetName, index: string): Promise<void>;
  /** Returns the table's foreign keys that this user could add again. */
  foreignKeys(session: Session, name: TargetName): Promise<StoredForeignKey[]>;
  dropForeignKey(session: Session, name: TargetName, key: StoredForeignKey): Promise<void>;
  /** It succeeds even if some rows lack their parent, as they may at the source. */
  addForeignKey(session: Session, name: TargetName, key: StoredForeignKey): Promise<void>;
  /** If `commitsDdl` is set, this must be a single statement. */
  alterTable(session: Session, name: TargetName, alterations: Alterations): Promise<void>;
  renameTables(session: Session, pairs: readonly (readonly [TargetName, TargetName])[]): Promise<void>;

  /** Does the last step of encoding, for a value that has been found to fit. */
  encode(text: string, source: ColumnType, column: TargetColumn): Value;
  /** Tells whether `encode` leaves alone each value of such a column that `surelyFits`. */
  takesVerbatim(source: ColumnType, column: TargetColumn): boolean;
  literal(value: Value, column: Pick<TargetColumn, 'baseType' | 'family'>): string;
  /** Works like `literal`, but gives a form that may follow DEFAULT. */
  defaultLiteral(value: string, column: Pick<TargetColumn, 'baseType' | 'family'>): string;
  /**
   * Returns SQL that is true if two columns, each given with its table, hold the very same value. It may be false
   * across two types.
   */
  isSameValue(a: readonly [string, TargetColumn], b: readonly [string, TargetColumn]): string;
  /** Returns SQL that is true only for the very same value, whatever the collation. */
  isIdentical(column: TargetColumn, value: Value): string;
  /** Returns SQL that gives the column as a Value. `decode` turns that Value into text that MySQL reads. */
  asValue(column: TargetColumn): string;
  decode(value: string, column: TargetColumn): string;
  /** Returns SQL that is true for a row that sorts after these values of the columns. */
  isAfter(columns: readonly TargetColumn[], values: readonly Value[]): string;
  microseconds(expression: string): string;
  matches(expression: string, pattern: string): string;
  /** Returns SQL that is true for a day that no calendar has, other than the zero date. */
  isImpossibleDate(expression: string): string;
  /** Returns SQL that is true, or fails with a `data` error, for text that MySQL's charset of this name may not hold. */
  isOutside(column: TargetColumn, charset: string): string;
  /** Ends an UPDATE or DELETE, so that it touches at most `limit` of the rows that match. */
  whereSome(target: TargetName, condition: string, limit: number): string;

  /** In each of these, the first `keyLength` columns are the key. With none, `insert` only inserts. */
  insert(session: Session, rows: Rows, keyLength: number): Promise<void>;
  /** Returns how many rows were found. */
  update(session: Session, rows: Rows, keyLength: number): Promise<number>;
  delete(session: Session, keys: Rows): Promise<void>;
}

/** These SQL conditions are true of every row, and of none. */
export const EVERY_ROW = '1 = 1';
export const NO_ROW = '1 = 0';

export function qualified({ name }: Quoting, target: TargetName): string {
  return `${name(target.schema)}.${name(target.name)}`;
}

/** Cuts `stem` until it fits with a hash of the whole name after it. */
export function withHash(name: string, stem: string, fits: (candidate: string) => boolean): string {
  const suffix = `_${digest(name).slice(0, 10)}`;
  const characters = [...stem].slice(0, 64);
  while (!fits(characters.join('') + suffix)) characters.pop();
  return characters.join('') + suffix;
}

export function noAlterations(): Alterations {
  return { drop: [], rename: [], retype: [], add: [], setDefault: [] };
}

/** MySQL ignores case in column names, and a table made by hand in PostgreSQL has them in lower case. */
export function findColumn(dialect: Dialect, target: Target, sourceName: string): TargetColumn | undefined {
  const name = dialect.fitName(sourceName, 'column');
  return (
    target.columns.find((column) => column.name === name) ??
    target.columns.find((column) => column.name.toLowerCase() === name.toLowerCase())
  );
}
