import { toRelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { SinkPartition } from '../delivery/sink-partition.js';
import { Stop } from '../delivery/stop.js';
import type { Chunk } from '../reading/chunk.js';
import type { Connection } from '../reading/reader.js';
import { studyPassedDdl } from './passed-ddl.js';
import type { MaskReadAhead } from './read-ahead.js';

/**
 * Lets a sink's masks learn from a chunk, and stores the result before a cursor can pass the chunk. Throws a `Stop` if
 * that is not possible yet.
 */
export async function studyChunk(
  call: Call,
  masks: MaskReadAhead,
  {
    sinkPartition,
    connection,
    chunk,
  }: { readonly sinkPartition: SinkPartition; readonly connection: Connection; readonly chunk: Chunk },
): Promise<void> {
  const { checkpoint, number } = sinkPartition;
  const { name } = checkpoint.route;
  let waiting: string;
  try {
    if (!(await call.retrying(() => studyPassedDdl(call, checkpoint, connection, chunk.from.offset)))) {
      waiting = `The masks of sink "${name}" are reading the DDL that its seek has passed over.`;
    } else if (!(await call.retrying(() => masks.study(number, connection.log.cluster, chunk)))) {
      waiting = `Sink "${name}" has met a new table or column, and its masks need the DDL of the other partitions up to there. Waiting for those to be read further.`;
    } else return;
  } catch (error) {
    throw new Stop({ error: toRelayError(error), isFromSink: true });
  }
  throw new Stop({ waiting });
}
