import type { KafkaRecord, PartitionLog } from '../../core/broker.js';

const SMALL_FETCH_BYTES = 64 * 1024;
const WINDOW_BYTES = 1024 * 1024;

/** Returns the first committed record at or after `offset`. */
export async function recordFrom(log: PartitionLog, offset: number): Promise<KafkaRecord | undefined> {
  for await (const record of forwards(log, offset, Number.POSITIVE_INFINITY, 1)) return record;
  return undefined;
}

/** Yields the records before `offset`, newest first, back to the beginning of the log. */
export async function* backwards(log: PartitionLog, offset: number): AsyncGenerator<KafkaRecord> {
  const { earliest } = await log.range();
  for (let to = offset, size = 4; to > earliest; ) {
    const from = Math.max(earliest, to - size);
    const window: KafkaRecord[] = [];
    let bytes = 0;
    for await (const record of forwards(log, from, to)) {
      window.push(record);
      bytes += record.value?.length ?? 0;
    }
    yield* window.reverse();
    to = from;
    size = bytes < WINDOW_BYTES ? Math.min(size * 4, 1024) : Math.ceil(size / 2);
  }
}

export async function* forwards(
  log: PartitionLog,
  from: number,
  to: number,
  maxBytes = SMALL_FETCH_BYTES,
): AsyncGenerator<KafkaRecord> {
  for (let offset = from; offset < to; ) {
    const { end, batches } = await log.fetch(offset, maxBytes);
    for (const { records, next } of batches) {
      for (const record of records) if (record.offset < to) yield record;
      offset = next;
      if (offset >= to) return;
    }
    if (offset >= end) return;
  }
}
