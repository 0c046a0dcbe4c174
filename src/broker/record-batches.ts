// Reads record batches. kafkajs's reader verifies no checksum, returns aborted records, and can skip a truncated batch.
import type { KafkaRecord, RecordBatch } from '../core/broker.js';
import { ByteReader } from '../core/byte-reader.js';
import { RelayError, reasonOf } from '../core/errors.js';
import { MAX_MESSAGE_BYTES, mebibytes } from '../core/limits.js';
import { crc32, crc32c } from '../kernel/checksum.js';
import { BatchRecords, checkedParts, type Marker, NO_HEADERS } from './batch-records.js';
import { decompress } from './compression.js';

export interface AbortedTransaction {
  readonly producer: bigint;
  readonly firstOffset: number;
}

interface Batch extends RecordBatch {
  /** This is set if the batch is part of a transaction. */
  readonly producer?: bigint;
  readonly marker?: Marker;
}

const Attribute = { CODEC: 0x07, LOG_APPEND_TIME: 0x08, TRANSACTIONAL: 0x10, CONTROL: 0x20 } as const;
/** An offset and a length come before every batch, in all three message formats. */
const FRAME_BYTES = 12;
const MAGIC_POSITION = 4;
const LAST_DELTA_POSITION = 11;

/** Yields the committed records from offset `from` on. A broker may cut the last batch short; that one is left out. */
export function* readBatches(
  data: Buffer,
  partition: number,
  from: number,
  aborted: readonly AbortedTransaction[],
): Generator<RecordBatch> {
  const notYetBegun = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();
  const frames = new ByteReader(data);
  let next = from;

  while (frames.remaining >= FRAME_BYTES) {
    const start = frames.position;
    const offset = frames.int64();
    const length = frames.int32();
    if (length > frames.remaining) return;
    let batch: Batch;
    try {
      batch = readBatch(offset, data.subarray(frames.skip(length), frames.position), next);
    } catch (error) {
      // The offset of the following batch is more reliable than the header of the damaged one.
      const after =
        frames.remaining >= FRAME_BYTES
          ? Number(data.readBigInt64BE(frames.position))
          : claimedEnd(data.subarray(start));
      throw damaged(partition, next, Math.max(next + 1, after ?? 0), error);
    }

    while ((notYetBegun.at(-1)?.firstOffset ?? Number.POSITIVE_INFINITY) < batch.next) {
      aborting.add((notYetBegun.pop() as AbortedTransaction).producer);
    }
    const isAborted = batch.producer !== undefined && aborting.has(batch.producer);
    if (batch.marker === 'abort') aborting.delete(batch.producer as bigint);
    if (batch.next <= next) continue;
    next = batch.next;
    yield { records: isAborted ? [] : batch.records, next };
  }
}

/** Returns the offset after the last whole batch. It reads only the headers, and verifies nothing. */
export function claimedEnd(data: Buffer): number | undefined {
  const frames = new ByteReader(data);
  let end: number | undefined;
  while (frames.remaining >= FRAME_BYTES) {
    const offset = frames.int64();
    const length = frames.int32();
    if (length < LAST_DELTA_POSITION + 4 || length > frames.remaining) break;
    const body = frames.skip(length);
    end = offset + 1 + (data[body + MAGIC_POSITION] === 2 ? data.readInt32BE(body + LAST_DELTA_POSITION) : 0);
  }
  return end;
}

/** Leaves out the records before the offset `from`. */
function readBatch(offset: number, body: Buffer, from: number): Batch {
  if (offset < 0 || !Number.isSafeInteger(offset + 2 ** 31)) throw new Error('its offset is out of range');
  const magic = body[MAGIC_POSITION];
  if (magic === 2) return readRecordBatch(offset, body, from);
  const records = readLegacyMessage(offset, body, false).filter((record) => record.offset >= from);
  return { records, next: offset + 1 };
}

function readRecordBatch(baseOffset: number, body: Buffer, from: number): Batch {
  const header = new ByteReader(body);
  header.skip(5); // leader epoch, magic
  if (header.int32() >>> 0 !== crc32c(body.subarray(header.position))) throw new Error('its checksum is wrong');
  const attributes = header.int16();
  const next = baseOffset + header.int32() + 1;
  const firstTimestamp = header.int64();
  const maxTimestamp = header.int64();
  const producerId = body.readBigInt64BE(header.skip(14)); // then its epoch and the base sequence
  const producer = attributes & Attribute.TRANSACTIONAL ? producerId : undefined;
  const count = header.int32();
  if (count < 0 || next <= baseOffset) throw new Error('a count is negative');
  checkedParts(count);
  const content = decompress(attributes, body.subarray(header.position));
  const appendedAt = attributes & Attribute.LOG_APPEND_TIME ? maxTimestamp : undefined;
  const records = new BatchRecords(content, { baseOffset, next, firstTimestamp, appendedAt });
  const marker = records.check(count, from, (attributes & Attribute.CONTROL) !== 0);
  return { records: marker ? [] : records, next, producer, marker };
}

/** Reads formats 0 and 1, from before Kafka 0.11. A compressed message wraps others, and has the offset of the last. */
function readLegacyMessage(offset: number, body: Buffer, isWrapped: boolean): KafkaRecord[] {
  const reader = new ByteReader(body);
  const checksum = reader.int32() >>> 0;
  const magic = reader.int8();
  if (magic !== 0 && magic !== 1) throw new Error(`its message format, ${magic}, is unknown`);
  if (checksum !== crc32(body.subarray(MAGIC_POSITION))) throw new Error('its checksum is wrong');
  const attributes = reader.int8();
  const timestamp = magic === 1 ? reader.int64() : -1;
  reader.bytes(reader.int32()); // key
  const value = reader.bytes(reader.int32());
  if (reader.remaining > 0) throw new Error('a record has a false length');
  if (!(attributes & Attribute.CODEC)) return [{ offset, timestamp, headers: NO_HEADERS, value }];
  if (isWrapped || value === null) throw new Error('its compressed content is not a list of messages');

  const inner = new ByteReader(decompress(attributes, value));
  for (let count = 1; inner.remaining > 0; checkedParts(count++)) {
    inner.skip(8);
    inner.skip(inner.int32());
  }
  inner.position = 0;
  const records: KafkaRecord[] = [];
  while (inner.remaining > 0) {
    const innerOffset = inner.int64();
    if (!Number.isSafeInteger(innerOffset)) throw new Error('its offset is out of range');
    if (innerOffset <= (records.at(-1)?.offset ?? -1)) throw new Error('its records are out of order');
    const start = inner.skip(inner.int32());
    records.push(...readLegacyMessage(innerOffset, inner.buffer.subarray(start, inner.position), true));
  }
  if (records.length === 0) throw new Error('its compressed content is not a list of messages');
  const shift = offset - (records.at(-1)?.offset ?? 0);
  if ((records[0]?.offset ?? 0) + shift < 0) throw new Error("a record's offset is outside its batch");
  return records.map((record) => ({
    ...record,
    offset: record.offset + shift,
    timestamp: attributes & Attribute.LOG_APPEND_TIME ? timestamp : record.timestamp,
  }));
}

export function oversized(partition: number, offset: number): RelayError {
  return new RelayError('BATCH_DAMAGED', {
    message: `The record batch at offset ${offset} of partition ${partition} is larger than ${mebibytes(MAX_MESSAGE_BYTES)}.`,
    nextStep: `Give it up with "dts-relay seek --to ${partition}=${offset + 1}", and reload the tables that it changed.`,
    offset,
  });
}

function damaged(partition: number, offset: number, after: number, cause: unknown): RelayError {
  return new RelayError('BATCH_DAMAGED', {
    message: `The record batch at offset ${offset} of partition ${partition} is damaged: ${reasonOf(cause)}.`,
    nextStep: `The next call fetches it again. If it stays damaged, tell the vendor, or give it up with "dts-relay seek --to ${partition}=${after}".`,
    offset,
    cause,
  });
}
