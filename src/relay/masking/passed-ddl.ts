// A seek skips changes, but a rename among them still decides which columns are masked afterwards.

import { toRelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { SinkState } from '../checkpoint/documents.js';
import type { SinkCheckpoint } from '../checkpoint/sink-checkpoint.js';
import { readFrom } from '../reading/chunk.js';
import type { Connection } from '../reading/reader.js';
import { scan } from '../reading/scan.js';

/** Returns the value to store as `unstudied` before the checkpoint's seek or skip is carried out. */
export function unstudiedAfterMove({ route, state }: SinkCheckpoint): SinkState['unstudied'] {
  if (!route.masks) return undefined;
  const cursor = state.move && 'seek' in state.move ? state.position?.cursor : undefined;
  return state.unstudied ?? (cursor && { cluster: cursor.cluster, offset: cursor.topic ? 0 : readFrom(cursor) });
}

/** Gives the masks the DDL that a seek has skipped, up to `offset`. Returns false if a later call must continue. */
export async function studyPassedDdl(
  call: Call,
  checkpoint: SinkCheckpoint,
  connection: Connection,
  offset: number,
): Promise<boolean> {
  const { route, state } = checkpoint;
  const { masks } = route;
  if (!masks || !state.unstudied) return true;
  const { cluster } = connection.log;
  const { earliest, end } = await connection.log.range();
  const isSameLog = state.unstudied.cluster === cluster && state.unstudied.offset <= end;
  const from = Math.max(earliest, isSameLog ? state.unstudied.offset : 0);
  try {
    for await (const { records, to } of from < offset ? scan(connection, from) : []) {
      masks.learn(records.flatMap(({ message }) => message?.changes.filter(({ op }) => op === 'ddl') ?? []));
      await masks.save();
      if (to.offset >= offset) break;
      checkpoint.update({ unstudied: { cluster, offset: readFrom(to) } });
      if (readFrom(to) > from && call.isPastWorkDeadline) return false;
    }
  } catch (error) {
    // Users often seek in order to get past unreadable records, so those must not halt the sink.
    const { code, message } = toRelayError(error);
    if (!['BATCH_DAMAGED', 'MESSAGE_UNDECODABLE', 'MESSAGE_LOST'].includes(code)) throw error;
    connection.logger.warn(
      `The masks of sink "${route.name}" could not read all that its seek passed over. ${message}`,
    );
  }
  checkpoint.update({ unstudied: undefined });
  return true;
}
