/** How much of a partition is read at a time, in bytes of records. Decoded rows take several times as much. */
export interface ReadSizes {
  /** Is decoded in one go. A compressed fetch can hold any number of these. */
  readonly chunk: number;
  readonly fetch: number;
  /** A sink asks for more while it has less than this waiting. */
  readonly ahead: number;
  /** Up to this, a sink still shares what is read for the others. */
  readonly shared: number;
}

export const CHUNK_BYTES = 256 * 1024;
export const CHUNKS_IN_A_FETCH = 4;
/** Of a typical table. */
const CHANGES_IN_A_CHUNK = 300;

/**
 * Enough that the next batch is ready when a sink has answered for the last, even if the broker is far away.
 * The partitions share one budget of memory.
 */
export function readSizes(partitions: number, largestBatch: number): ReadSizes {
  const chunk = Math.ceil(CHUNK_BYTES / Math.min(partitions || 1, 8));
  const ahead = chunk * Math.min(Math.max(2, Math.ceil((2 * largestBatch) / CHANGES_IN_A_CHUNK)), 64);
  return { chunk, fetch: Math.max(CHUNKS_IN_A_FETCH * chunk, Math.ceil(ahead / 4)), ahead, shared: ahead + 6 * chunk };
}
