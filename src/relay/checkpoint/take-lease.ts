import type { Call } from '../call.js';
import type { PinnedStart } from '../position/position.js';
import {
  type DocumentKey,
  FORMAT,
  type PartitionDocument,
  partitionDocument,
  type Stored,
  type StoredLease,
} from './documents.js';
import { Lease } from './lease.js';
import { covers, fieldsOf, liveLease, SCOPES, type Scope, withFields } from './lease-fields.js';
import { reconcile } from './sink-states.js';

const WAITING_POLL_MS = 250;
/** A call waits for a lease only if it will have this long to use it. */
const USEFUL_MS = 1000;

/** The names of the sinks that a call wants to run in one partition. */
export type Wanted = Readonly<Record<Scope, readonly string[]>>;

export type LeaseAttempt =
  | { readonly lease: Lease }
  | { readonly lease?: undefined; readonly document: PartitionDocument; readonly until: number };

type Others = ReadonlyMap<Scope, StoredLease>;

/** Takes the lease for those of the wanted sinks that no other call is running. */
export function takeLease(
  call: Call,
  partition: number,
  start: PinnedStart | null,
  wanted: Wanted,
): Promise<LeaseAttempt> {
  const key = partitionDocument(call.relay, partition);
  return call.retrying(async () => {
    for (;;) {
      const stored = await key.read();
      // The lease is ours already if the reply to our write was lost.
      if (stored && SCOPES.some((scope) => fieldsOf(stored.document, scope).lease?.owner === call.id))
        return { lease: new Lease(call, key, stored) };

      const others = leasesOfOthers(call, stored?.document);
      const document = withLeases(call, stored?.document, start, wanted, others);
      if (document) {
        const taken = { version: (stored?.version ?? 0) + 1, document };
        if (await key.swap(stored?.version, document)) return { lease: new Lease(call, key, taken) };
        continue;
      }
      const [scope, { until }] =
        [...others].find(([held]) => wanted[held].length > 0) ?? ([...others][0] as [Scope, StoredLease]);
      if (await leaveOrWait(call, key, stored as Stored<PartitionDocument>, scope, until))
        return { document: stored?.document as PartitionDocument, until };
    }
  });
}

function leasesOfOthers({ now, deadlines, startedAt }: Call, document: PartitionDocument | undefined): Others {
  const others = new Map<Scope, StoredLease>();
  for (const scope of SCOPES) {
    const lease = liveLease(document, scope, now, deadlines.lease - startedAt);
    if (lease) others.set(scope, lease);
  }
  return others;
}

/** Returns the document to write, or nothing if other calls are running all of the wanted sinks. */
function withLeases(
  call: Call,
  stored: PartitionDocument | undefined,
  start: PinnedStart | null,
  wanted: Wanted,
  others: Others,
): PartitionDocument | undefined {
  const isTheirs = (sink: string): boolean => [...others.values()].some((lease) => covers(lease, sink));
  const grantedIn = (scope: Scope): string[] =>
    others.has(scope) ? [] : wanted[scope].filter((sink) => !isTheirs(sink));
  if (SCOPES.every((scope) => grantedIn(scope).length === 0)) return undefined;

  // What concerns another call's sinks is left as it is, for a later call.
  const theirs = <T>(record: Readonly<Record<string, T>> = {}): Record<string, T> =>
    Object.fromEntries(Object.entries(record).filter(([sink]) => isTheirs(sink)));
  const reconciled = Object.entries(reconcile(stored, call.relay.routes, start)).filter(([sink]) => !isTheirs(sink));
  const requests = stored?.requests?.filter(({ sink }) => isTheirs(sink)) ?? [];
  const claims = theirs(stored?.claims);
  let document: PartitionDocument = {
    format: FORMAT,
    lastCall: stored?.lastCall,
    log: stored?.log,
    sinks: { ...Object.fromEntries(reconciled), ...theirs(stored?.sinks) },
    requests: requests.length > 0 ? requests : undefined,
    claims: Object.keys(claims).length > 0 ? claims : undefined,
  };
  const until = Math.ceil(call.deadlines.lease);
  const lengthMs = Math.ceil(until - call.startedAt);
  for (const scope of SCOPES) {
    const sinks = grantedIn(scope);
    const fields = fieldsOf(stored, scope);
    // A lapsed lease is removed, so that its holder learns of its loss at its next save.
    if (sinks.length > 0) document = withFields(document, scope, { lease: { owner: call.id, until, lengthMs, sinks } });
    else if (others.has(scope))
      document = withFields(document, scope, { ...fields, isWoken: wanted[scope].length > 0 || fields.isWoken });
  }
  return document;
}

/**
 * Makes sure that some call looks at the log after this moment: this one, once the lease ends, or the one that has the
 * lease. Answers true if this call should leave the partition.
 */
async function leaveOrWait(
  call: Call,
  key: DocumentKey<PartitionDocument>,
  { version, document }: Stored<PartitionDocument>,
  scope: Scope,
  until: number,
): Promise<boolean> {
  const fields = fieldsOf(document, scope);
  if ((fields.waiter ?? call.id) !== call.id) return true;
  const waits =
    call.options.waitsForLease === true && until + USEFUL_MS < call.deadlines.work && !call.isPastWorkDeadline;
  const isNoted = fields.isWoken && waits === (fields.waiter !== undefined);
  const noted = withFields(document, scope, { ...fields, isWoken: true, waiter: waits ? call.id : undefined });
  if (!isNoted && !(await key.swap(version, noted))) return false;
  if (waits) await call.sleep(WAITING_POLL_MS);
  return !waits;
}
