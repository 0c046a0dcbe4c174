import { toRelayError } from '../../core/errors.js';
import type { Connection } from '../reading/reader.js';
import { firstTimeOf, probe } from '../reading/scan.js';
import type { LogFacts } from './documents.js';

/** Learns where the log begins and ends. Its oldest message is read only when that has changed. */
export async function readLogFacts(connection: Connection, known: LogFacts | undefined): Promise<LogFacts> {
  const { cluster } = connection.log;
  const { earliest, end } = await connection.log.range();
  const isSameLog = known?.cluster === cluster && known.end <= end;
  if (isSameLog && known.earliest === earliest && known.oldestTime !== undefined) return { ...known, end };
  const [oldest] = await probe(connection, earliest).catch((error) => {
    if (toRelayError(error).kind !== 'halt') throw error;
    return [];
  });
  const isExpiring = isSameLog && (known.isExpiring === true || earliest > known.earliest);
  return { cluster, earliest, end, oldestTime: oldest && firstTimeOf(oldest), isExpiring };
}
