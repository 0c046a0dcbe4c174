import { withTimeout } from '../../core/clock.js';
import { reasonOf } from '../../core/errors.js';
import type { Call } from '../call.js';
import { type Cursor, sourceTime } from '../position/cursor.js';
import { readFrom } from '../reading/chunk.js';
import type { Lease } from './lease.js';
import type { SinkCheckpoint } from './sink-checkpoint.js';

const COMMIT_MS = 2000;

/**
 * Shows the slowest cursor in the vendor's console. No delivery depends on it. `proven` are the checkpoints whose
 * cursors this call has proven against the present log.
 */
export async function commitToGroup(
  call: Call,
  lease: Lease,
  partition: number,
  proven: readonly SinkCheckpoint[],
): Promise<void> {
  const { broker, format, group, commits, clock, logger, routes } = call.relay;
  const cursors = routes.flatMap(({ name }) => {
    const cursor = lease.covers(name)
      ? proven.find(({ route }) => route.name === name)?.position.cursor
      : otherCursor(lease, name);
    return cursor ?? [];
  });
  if (!commits || group === undefined || cursors.length < routes.length) return;
  const times = cursors.map(sourceTime).filter((time) => time !== undefined);
  const metadata = format.commitMetadata(times.length < cursors.length ? undefined : Math.min(...times));
  if (metadata === undefined) return;
  const position = { offset: Math.min(...cursors.map(readFrom)), metadata };
  try {
    const ms = Math.min(COMMIT_MS, (call.deadlines.lease - call.now) / 2);
    await withTimeout(clock, ms, (signal) => broker.commit(group, partition, position, signal));
  } catch (error) {
    logger.warn(`Partition ${partition}'s position was not committed to group "${group}": ${reasonOf(error)}.`);
  }
}

/** The cursor of a sink that another call runs, if nothing shows that it is from another log. */
function otherCursor(lease: Lease, sink: string): Cursor | undefined {
  const { position, move, problem, stoppedBy } = lease.stateOf(sink);
  const { cursor, search, since, rivals } = position ?? {};
  const isUnsettled =
    move || problem || stoppedBy || search || rivals || since !== undefined || cursor?.topic !== undefined;
  const { log } = lease;
  // A log can be replaced under the same cluster id.
  const fitsLog = cursor && log && cursor.cluster === log.cluster && cursor.offset <= log.end;
  return !isUnsettled && fitsLog ? cursor : undefined;
}
