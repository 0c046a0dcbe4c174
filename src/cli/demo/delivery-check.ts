import type { SourceEvent } from '../../sandbox/events.js';
import type { ReceivedChange } from './receiver.js';

interface DeliveryCheck {
  readonly written: number;
  readonly delivered: number;
  readonly lost: number;
  readonly repeated: number;
  /** Counts the positions at which the delivered change is not the written one, because of its order or its values. */
  readonly different: number;
}

/** Compares what the shop wrote with what the webhook got, value by value. */
export function checkDelivery(events: readonly SourceEvent[], received: readonly ReceivedChange[]): DeliveryCheck {
  const written = events.flatMap(changesOf).map(contentOf);
  const delivered = received.map(contentOf);
  const balances = new Map<string, number>();
  for (const content of written) balances.set(content, (balances.get(content) ?? 0) + 1);
  for (const content of delivered) balances.set(content, (balances.get(content) ?? 0) - 1);
  const sumAboveZero = (sign: number): number =>
    [...balances.values()].reduce((sum, balance) => sum + Math.max(0, sign * balance), 0);
  return {
    written: written.length,
    delivered: delivered.length,
    lost: sumAboveZero(1),
    repeated: sumAboveZero(-1),
    different: delivered.filter((content, i) => content !== written[i]).length,
  };
}

function changesOf(event: SourceEvent): ReceivedChange[] {
  if (event.kind === 'ddl') return [{ op: 'ddl', sql: event.sql }];
  return event.kind === 'rows' ? event.rows.map((row) => ({ op: event.op, table: event.table.name, ...row })) : [];
}

function contentOf({ op, table, before, after, sql }: ReceivedChange): string {
  const sorted = (row: unknown): unknown => row && Object.entries(row).sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify(op === 'ddl' ? [op, sql] : [op, table, sorted(before), sorted(after)]);
}
