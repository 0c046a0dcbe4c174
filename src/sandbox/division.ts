// Divides a source's events among partitions. Tencent does not document where DDL, BEGIN and COMMIT go, so each
// possible answer is an option.

import { own } from '../core/json.js';
import { crc32 } from '../kernel/checksum.js';
import type { RowImages, RowsBody, SourceEvent, SourceTable } from './events.js';

export interface Division {
  /** With `key`, the rows of one event are split, and each part keeps the event's position. The default is `table`. */
  readonly rows?: 'table' | 'key';
  /** The default is `first`. */
  readonly ddl?: 'first' | 'all';
  /** Where BEGIN, COMMIT and ROLLBACK go. `rows` means the partitions of the transaction's rows. The default is `first`. */
  readonly boundaries?: 'first' | 'all' | 'rows' | 'none';
  /** Where heartbeats and checkpoints go. The default is `all`. */
  readonly heartbeats?: 'first' | 'all';
}

/** Returns the events of each partition, in order. `events` must hold whole transactions. */
export function divideEvents(
  events: readonly SourceEvent[],
  partitionCount: number,
  division: Division = {},
): SourceEvent[][] {
  return new EventDivider(division).divide(events, partitionCount);
}

/** Remembers the open transaction, so that a transaction can be given in several parts. */
export class EventDivider {
  /** This is set only with `boundaries: 'rows'`, where a partition gets the BEGIN just before its first row. */
  private open: { readonly begin: SourceEvent; readonly partitions: Set<number> } | undefined;

  constructor(private readonly division: Division = {}) {}

  divide(events: readonly SourceEvent[], partitionCount: number): SourceEvent[][] {
    const shares = Array.from({ length: partitionCount }, (): SourceEvent[] => []);
    for (const event of events) {
      if (event.kind !== 'rows') {
        for (const partition of this.partitionsOf(event, [...shares.keys()])) shares[partition]?.push(event);
        continue;
      }
      for (const [partition, rows] of this.splitRows(event, partitionCount)) {
        if (this.open && !this.open.partitions.has(partition)) shares[partition]?.push(this.open.begin);
        this.open?.partitions.add(partition);
        shares[partition]?.push({ ...event, rows });
      }
    }
    return shares;
  }

  private partitionsOf(event: SourceEvent, all: readonly number[]): Iterable<number> {
    const { ddl = 'first', boundaries = 'first', heartbeats = 'all' } = this.division;
    const named = { first: [0], all, none: [] };
    if (event.kind === 'ddl') return named[ddl];
    if (event.kind === 'heartbeat' || event.kind === 'checkpoint') return named[heartbeats];
    if (boundaries !== 'rows') return named[boundaries];

    const ended = event.kind === 'begin' ? undefined : this.open;
    this.open = event.kind === 'begin' ? { begin: event, partitions: new Set() } : undefined;
    return ended?.partitions ?? [];
  }

  private splitRows({ table, rows }: RowsBody, partitionCount: number): Map<number, readonly RowImages[]> {
    const partitionOf = (text: string): number => crc32(Buffer.from(text)) % partitionCount;
    if (this.division.rows !== 'key') return new Map([[partitionOf(table.name), rows]]);
    const parts = new Map<number, RowImages[]>();
    for (const row of rows) {
      const partition = partitionOf(newKeyOf(table, row));
      if (!parts.get(partition)?.push(row)) parts.set(partition, [row]);
    }
    return parts;
  }
}

/** An after image may leave out the key columns that did not change, and a delete has no after image. */
function newKeyOf({ name, key }: SourceTable, { before, after }: RowImages): string {
  return JSON.stringify([name, ...key.map((column) => own(after ?? {}, column) ?? own(before ?? {}, column))]);
}
