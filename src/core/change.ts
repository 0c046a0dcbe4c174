export const FORMAT_NAMES = ['alibaba-avro', 'tencent-protobuf'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

/** A value as native output writes it. `undefined` means that the column is absent from the image, which is not NULL. */
export type Cell = string | number | boolean | null | undefined;

/** How to read a column's cells. `unknown` stands until the stream shows a value that settles it. */
export type ColumnType =
  | 'boolean'
  | 'integer'
  | 'bigint'
  | 'bit'
  | 'year'
  | 'decimal'
  | 'float'
  | 'double'
  | 'text'
  | 'json'
  | 'binary'
  | 'geometry'
  | 'date'
  | 'time'
  | 'datetime'
  | 'timestamp'
  | 'unknown';

export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  /** The source's own declaration, such as `int(11) unsigned`, where the vendor sends it. */
  readonly declared?: string;
}

export interface TableName {
  readonly database: string;
  readonly schema?: string;
  readonly name: string;
}

/** Decoders reuse one object for as long as a table keeps its shape, so work for a table can be cached on it. */
export interface Table extends TableName {
  readonly columns: readonly Column[];
  /** Indexes into `columns`, or null without a primary key. */
  readonly key: readonly number[] | null;
  /** Set where a `select` or `where` has made these rows from the source's. */
  readonly projection?: {
    /** For each of `columns`, the source column that it copies unchanged; undefined if it is computed. */
    readonly sources: readonly (string | undefined)[];
    /** Every source column that a computed column or the filter reads. */
    readonly uses: readonly string[];
  };
  /** The source has a key, but the sink's `select` does not keep it. */
  readonly lostKey?: boolean;
}

/** Where an event stands in the subscription and in the source's log. */
export interface Origin {
  readonly format: FormatName;
  readonly partition: number;
  /** Of the message's last fragment. */
  readonly offset: number;
  /** Of the whole message, for the id. A row that no sink wants has 0. */
  readonly checksum: number;
  /** When the source logged the event, in Unix seconds. */
  readonly time: number;
  /** The Kafka record's own time, in milliseconds. */
  readonly timestamp: number;
  /** The kind of source database, unless it is of the MySQL family. */
  readonly engine?: string;
  readonly transaction: string | null;
  readonly position: string | null;
  readonly shard: string;
  readonly snapshot: boolean;
  /** The `server_id` of the MySQL server that logged the event, where the vendor sends it. */
  readonly serverId?: number;
  /** The vendor says that the session had `foreign_key_checks` off, so the source ran no cascade. */
  readonly skipsForeignKeys?: boolean;
  /** The vendor says that it was on. With neither, the stream does not tell. */
  readonly checksForeignKeys?: boolean;
  /** Later changes were delivered first: it is a dead letter, or it came too late for `order: source`. */
  readonly outOfOrder?: boolean;
}

/** What the source's log says about any event, whether or not it is a change. */
export type EventSource = Pick<Origin, 'time' | 'position' | 'transaction' | 'serverId'>;

interface Placed {
  readonly origin: Origin;
  /** Counts the changes of one message from 0. */
  readonly index: number;
}

export interface RowChange extends Placed {
  readonly op: 'insert' | 'update' | 'delete';
  readonly table: Table;
  /** Counts the rows of one source event from 0. */
  readonly row: number;
  readonly before: readonly Cell[] | null;
  readonly after: readonly Cell[] | null;
}

/** The settings under which the source ran a statement. Each is missing where the vendor does not send it. */
export interface StatementSettings {
  /** The names in `sql_mode`, in upper case. */
  readonly sqlMode?: readonly string[];
  /** `lower_case_table_names` is not 0, so `Orders` and `orders` are one table. */
  readonly foldsTableNames?: boolean;
}

export interface DdlChange extends Placed {
  readonly op: 'ddl';
  readonly database: string;
  readonly table?: string;
  readonly sql: string;
  readonly settings?: StatementSettings;
}

export type Change = RowChange | DdlChange;

/** How many rows of one table a transaction has changed. `keyChanges` of them are updates of the key. */
export type TableCount = TableName & { readonly changes: number; readonly keyChanges: number };

/**
 * Follows the last row of a transaction, for a sink with `commitMarks`. It counts only what that sink was given. Its
 * `origin` and `index` are those of the last row.
 */
export interface CommitMark extends Placed {
  readonly op: 'commit';
  readonly tables: readonly TableCount[];
}

export function changesKey({ table, before, after }: RowChange): boolean {
  if (!before || !after || !table.key) return false;
  return table.key.some((at) => before[at] !== undefined && after[at] !== undefined && before[at] !== after[at]);
}

/**
 * The same for every delivery of a change. The time and checksum keep apart two changes that held one offset in two
 * clusters, and need no stored state to do so.
 */
export function changeId({ origin, index }: Placed): string {
  return `${origin.partition}-${origin.offset}-${index}-${origin.time.toString(36)}-${origin.checksum.toString(36)}`;
}

/** Sorts as text. `epoch` rises whenever offsets may step back: at a seek or a cluster switch. */
export function changeSequence({ origin, index }: Placed, epoch: number): string {
  return `${pad(epoch, 6)}-${pad(origin.offset, 16)}-${pad(index, 9)}`;
}

export function pad(value: number, digits: number): string {
  return String(value).padStart(digits, '0');
}
