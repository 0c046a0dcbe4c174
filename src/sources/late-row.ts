import type { Cell, Origin, RowChange, Table } from '../core/change.js';
import type { Messages } from '../core/messages.js';

export type Images = Pick<RowChange, 'before' | 'after'>;

/** Holds what consecutive rows of one event share while their values are not decoded. */
export class LateRows {
  private lastRow = -1;
  private lastImages: Images | undefined;

  constructor(
    readonly op: RowChange['op'],
    readonly table: Table,
    readonly messages: Messages,
    readonly event: number,
    /** The event's first row has this index in its message. */
    readonly firstIndex: number,
    private readonly read: (row: number) => Images,
  ) {}

  /** Keeps only the last row's images, so the rows take little memory however often they are read. */
  imagesOf(row: number): Images {
    if (row !== this.lastRow) this.lastImages = this.read(row);
    this.lastRow = row;
    return this.lastImages as Images;
  }
}

/**
 * Stands for a row that is decoded on demand. That is a row of a table which no sink wants, since it still marks a position
 * in the stream, or one of a message whose decoded rows might not fit in memory.
 */
export class LateRow implements RowChange {
  constructor(
    private readonly rows: LateRows,
    readonly row: number,
  ) {}

  get op(): RowChange['op'] {
    return this.rows.op;
  }

  get table(): Table {
    return this.rows.table;
  }

  get index(): number {
    return this.rows.firstIndex + this.row;
  }

  get origin(): Origin {
    return this.rows.messages.originOf(this.rows.event);
  }

  get before(): readonly Cell[] | null {
    return this.rows.imagesOf(this.row).before;
  }

  get after(): readonly Cell[] | null {
    return this.rows.imagesOf(this.row).after;
  }
}
