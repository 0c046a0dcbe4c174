import type { Cell } from '../core/change.js';

export interface SourceColumn {
  readonly name: string;
  /** This is MySQL's declaration, such as `bigint unsigned` or `decimal(10,2)`. */
  readonly declared: string;
  /** This is MySQL's name for the charset. The default is utf8mb4. */
  readonly charset?: string;
}

/** Encoders cache their work on this object, so a table whose columns change needs a new object. */
export interface SourceTable {
  readonly database: string;
  readonly name: string;
  readonly columns: readonly SourceColumn[];
  readonly key: readonly string[];
}

/** Holds cells as native output writes them. A missing column is absent from the image. */
export type Row = Readonly<Record<string, Cell>>;

/** A Buffer is text as a binlog holds it, already encoded in the column's charset. */
export type LoggedCell = Cell | Buffer;

export interface RowImages {
  readonly before: Row | null;
  readonly after: Row | null;
}

export interface RowsBody {
  readonly kind: 'rows';
  readonly op: 'insert' | 'update' | 'delete';
  readonly table: SourceTable;
  readonly rows: readonly RowImages[];
}

export type EventBody =
  | RowsBody
  | { readonly kind: 'ddl'; readonly database: string; readonly sql: string }
  | { readonly kind: 'begin' | 'commit' | 'rollback' | 'heartbeat' }
  /** Tencent adds one about every ten seconds. Alibaba has a record of this name too, but it tells a reader nothing. */
  | { readonly kind: 'checkpoint'; readonly omitsPosition?: boolean };

/** Describes what a source database logged, before either vendor has encoded it. */
export type SourceEvent = EventBody & {
  /** The unit is Unix seconds. */
  readonly time: number;
  /** This is an offset in the binlog file, which increases with each event of that file. */
  readonly position: number;
  /** This is the number of the binlog file. The default is 1. */
  readonly file?: number;
  readonly transaction?: number;
  /** The default is the sandbox's own server id. */
  readonly serverId?: number;
  /** This is what `SELECT VERSION()` gives. It tells whether `sqlMode` has MySQL's bits (the default) or MariaDB's. */
  readonly serverVersion?: string;
  /** This is the binlog's bit mask. Only Alibaba sends this field and the next, on BEGIN and DDL. */
  readonly sqlMode?: bigint;
  readonly skipsForeignKeys?: boolean;
  /** Only Alibaba sends it, on DDL. */
  readonly foldsTableNames?: boolean;
};

export interface NewRecord {
  timestamp: number;
  headers: Record<string, string>;
  value: Buffer | null;
}

/** Keeps the counters of one partition. */
export interface Encoder {
  /**
   * Encodes the events in order. Alibaba makes one record for each row, BEGIN or COMMIT. Tencent makes one message for
   * all of them, splits it into fragments, and counts `ps` for each shard.
   */
  encode(events: readonly SourceEvent[], shard?: string): NewRecord[];
}
