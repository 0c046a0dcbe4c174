// A partition's document has room for two leases. The `partition` lease covers the sinks that read each partition by
// itself, and the `topic` lease those that need every partition in one call. So two calls can share a partition.
import type { LeaseFields, PartitionDocument, StoredLease } from './documents.js';

export const SCOPES = ['topic', 'partition'] as const;
export type Scope = (typeof SCOPES)[number];

/** Clocks that differ by more than this are broken, and not merely inexact. */
export const CLOCK_ERROR_MS = 60_000;
/** A lease that does not state its length is taken to be at most as long as a call on Lambda. */
const UNSTATED_LENGTH_MS = 900_000;

export function fieldsOf(document: PartitionDocument | undefined, scope: Scope): LeaseFields {
  const { lease, isWoken, waiter } = (scope === 'topic' ? document?.topic : document) ?? {};
  return { lease, isWoken, waiter };
}

export function withFields(
  document: PartitionDocument,
  scope: Scope,
  { lease, isWoken, waiter }: LeaseFields,
): PartitionDocument {
  if (scope === 'partition') return { ...document, lease, isWoken, waiter };
  return { ...document, topic: lease || isWoken || waiter ? { lease, isWoken, waiter } : undefined };
}

/** Returns nothing if the lease has lapsed, or if it ends so late that the clock which set it must have been wrong. */
export function liveLease(
  document: PartitionDocument | undefined,
  scope: Scope,
  now: number,
  ownLengthMs = 0,
): StoredLease | undefined {
  const { lease } = fieldsOf(document, scope);
  if (!lease || lease.until <= now) return undefined;
  const longestMs = lease.lengthMs ?? Math.max(UNSTATED_LENGTH_MS, ownLengthMs);
  return lease.until - now <= longestMs + CLOCK_ERROR_MS ? lease : undefined;
}

export function covers(lease: StoredLease | undefined, sink: string): boolean {
  return lease !== undefined && (lease.sinks?.includes(sink) ?? true);
}

/** Whether some call is running the sink in this partition. */
export function isLeased(document: PartitionDocument | undefined, sink: string, now: number): boolean {
  return SCOPES.some((scope) => covers(liveLease(document, scope, now), sink));
}
