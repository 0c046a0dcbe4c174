import { setTimeout as sleep } from 'node:timers/promises';
import { RelayError } from '../core/errors.js';
import type { Session } from '../database/database.js';
import {
  clientsChangeRows,
  listsSource,
  mayHaveServedBinlog,
  type Origins,
  originsByCounters,
  originsByGtid,
  readGlobals,
  seemsToReplicate,
  type Values,
} from './replication.js';

/** Even a replica has a few local transactions, such as those that created its users. */
const FEW_TRANSACTIONS = 20;
/** This many local transactions show that an application writes here, even if the server was once a replica. */
const MANY_TRANSACTIONS = 1000;
const WATCH_MS = 300;
const MOST_WATCHES = 6;

/**
 * Throws if the server may be a replica. A row read from a replica can be older than a change that the sink already
 * has, and nothing would ever correct it. The lag that a replica reports cannot rule that out. The primary of a pair
 * also replicates from its standby, so the check looks at where the server's writes come from.
 */
export async function requireCurrent(session: Session, address: string): Promise<void> {
  const variables = await readGlobals(session, 'VARIABLES');
  const refusal = (evidence: string, otherwise = ''): RelayError =>
    new RelayError('SOURCE_REFUSED', {
      message: `The source database at ${address} may be a replica, and so behind the subscription: ${evidence}.`,
      nextStep: `Point backfill.url at the primary.${otherwise}`,
    });
  // The read nodes of a shared-storage cluster show no replication status, but they are read-only.
  if (['read_only', 'innodb_read_only'].some((name) => (variables.get(name) ?? 'OFF') !== 'OFF'))
    throw refusal('it is read-only');

  const serverId = variables.get('server_id') ?? '';
  if (session.primaryServerIds?.includes(serverId)) return;
  const evidence = await replicaEvidence(session, variables);
  if (evidence)
    throw refusal(evidence, ` If this is the primary, add the parameter primaryServerId=${serverId} to that URL.`);
}

async function replicaEvidence(session: Session, variables: Values): Promise<string | undefined> {
  const isListed = await listsSource(session);
  if (isListed === false) return undefined;
  const status = await readGlobals(session, 'STATUS');
  const gtids = await originsByGtid(session, variables);
  const hasSource = isListed ?? (await seemsToReplicate(session, variables, status));
  if (!hasSource && !gtids?.replicated) return undefined;

  // A primary's standby reads its binlog, and so does DTS.
  if (hasSource && !mayHaveServedBinlog(status))
    return 'it replicates from another server, and no server replicates from it';

  const { local, replicated } = gtids ?? originsByCounters(status);
  const wasPrimary =
    local >= Math.min(replicated + FEW_TRANSACTIONS, MANY_TRANSACTIONS) ||
    (local > 0 && (replicated === 0 || clientsChangeRows(status)));
  // The two servers of a pair may have swapped roles, so current writes count for more than past ones.
  const isPrimary = gtids?.replicated
    ? ((await areNewWritesLocal(session, variables, gtids, wasPrimary ? 1 : MOST_WATCHES)) ?? wasPrimary)
    : wasPrimary;
  return isPrimary ? undefined : 'it has replicated from another server, and nothing shows that clients write to it';
}

/** Watches the server's new transactions. Returns undefined if there are none. */
async function areNewWritesLocal(
  session: Session,
  variables: Values,
  before: Origins,
  watches: number,
): Promise<boolean | undefined> {
  for (let i = 0; i < watches; i++) {
    await sleep(WATCH_MS);
    const now = (await originsByGtid(session, variables)) ?? before;
    const lead = now.local - before.local - (now.replicated - before.replicated);
    if (lead !== 0) return lead > 0;
  }
  return undefined;
}
