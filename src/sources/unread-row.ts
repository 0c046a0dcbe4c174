import type { Cell, Origin, RowChange, Table } from '../core/change.js';
import type { Messages } from '../core/messages.js';

type Images = Pick<RowChange, 'before' | 'after'>;

/**
 * Stands for a row of a table that no sink wants. It still marks a position in the stream, so it is decoded on demand.
 */
export class UnreadRow implements RowChange {
  constructor(
    readonly op: RowChange['op'],
    readonly table: Table,
    private readonly messages: Messages,
    private readonly event: number,
    readonly index: number,
    readonly row: number,
    private readonly read: () => Images,
  ) {}

  get origin(): Origin {
    return this.messages.originOf(this.event);
  }

  get before(): readonly Cell[] | null {
    return this.images().before;
  }

  get after(): readonly Cell[] | null {
    return this.images().after;
  }

  private images(): Images {
    try {
      return this.read();
    } catch {
      // No sink wants this value, so an error in it is no reason to halt.
      return { before: null, after: null };
    }
  }
}
