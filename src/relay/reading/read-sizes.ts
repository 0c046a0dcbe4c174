/** Says how much of a partition is read at a time, in bytes of records. Decoded rows take several times as much. */
export interface ReadSizes {
  /** This much is decoded at once. A compressed fetch can hold any number of chunks. */
  readonly chunk: number;
  readonly fetch: number;
  /** A sink asks for more while its buffer holds less than this. */
  readonly ahead: number;
  /** A buffer grows to this size before the merge releases a change whose order is not proven. */
  readonly most: number;
  /** A full buffer still takes this much of the chunks that are read for other sinks, so that sinks of one speed stay together. */
  readonly shared: number;
}

export const CHUNK_BYTES = 512 * 1024;
export const CHUNKS_IN_A_FETCH = 2;
/** A chunk holds about this many changes of a typical table. */
const CHANGES_IN_A_CHUNK = 600;
const MOST_BYTES_OF_A_SINK = 32 * 2 ** 20;

/**
 * Chooses sizes so that the next batch is ready when a sink has accepted the last, even if the broker is far away. The
 * partitions share one memory budget.
 */
export function readSizes(partitions: number, largestBatch: number): ReadSizes {
  const chunk = Math.ceil(CHUNK_BYTES / Math.min(partitions || 1, 8));
  const ahead = chunk * Math.min(Math.max(2, Math.ceil((2 * largestBatch) / CHANGES_IN_A_CHUNK)), 32);
  const fetch = Math.max(CHUNKS_IN_A_FETCH * chunk, Math.ceil(ahead / 4));
  return { chunk, fetch, ahead, most: MOST_BYTES_OF_A_SINK / (partitions || 1), shared: 12 * chunk };
}
