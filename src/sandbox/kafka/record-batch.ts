import type { KafkaRecord } from '../../core/broker.js';
import { crc32c } from '../../kernel/checksum.js';
import { ByteWriter } from './byte-writer.js';

const MAGIC = 2;
/** The leader's epoch, the magic byte and the checksum lie between a batch's length and what is checksummed. */
const PREAMBLE_BYTES = 9;

/** Writes one or more records as an uncompressed batch of format 2. */
export function encodeBatch(records: readonly KafkaRecord[]): Buffer {
  const first = records[0] as KafkaRecord;
  const last = records.at(-1) as KafkaRecord;
  const body = new ByteWriter()
    .int16(0) // attributes
    .int32(last.offset - first.offset)
    .int64(first.timestamp)
    .int64(Math.max(...records.map(({ timestamp }) => timestamp)))
    .int64(-1) // no producer id, epoch or sequence
    .int16(-1)
    .int32(-1)
    .int32(records.length);

  const record = new ByteWriter();
  for (const { offset, timestamp, value, headers } of records) {
    record.length = 0;
    record.int8(0); // attributes
    record.varint(timestamp - first.timestamp).varint(offset - first.offset);
    record.varintBytes(null).varintBytes(value);
    const entries = Object.entries(headers);
    record.varint(entries.length);
    for (const [name, text] of entries) record.varintBytes(Buffer.from(name)).varintBytes(Buffer.from(text));
    body.varintBytes(record.written());
  }

  return new ByteWriter()
    .int64(first.offset)
    .int32(PREAMBLE_BYTES + body.length)
    .int32(0)
    .int8(MAGIC)
    .int32(crc32c(body.written()) | 0)
    .raw(body.written())
    .written();
}
