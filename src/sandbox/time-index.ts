import type { KafkaRecord } from '../core/broker.js';
import type { FormatName } from '../core/change.js';
import { AvroReader } from '../sources/alibaba-avro/avro-reader.js';

/** Describes how a vendor's broker answers a seek by time. */
export interface TimeIndex {
  /** Returns undefined for a record that is not indexed. */
  timeOf(record: KafkaRecord): number | undefined;
  readonly answersBeforeRange: boolean;
}

export const TIME_INDEXES: Readonly<Record<FormatName, TimeIndex>> = {
  'alibaba-avro': { timeOf: alibabaSourceSeconds, answersBeforeRange: false },
  'tencent-protobuf': { timeOf: (record) => record.timestamp, answersBeforeRange: true },
};

const NOOP = 15;

/** Reads as far as the operation, so that NOOP records and most damaged records stay out of the index. */
function alibabaSourceSeconds({ value }: KafkaRecord): number | undefined {
  if (value === null) return undefined;
  try {
    const avro = new AvroReader(value);
    avro.long(); // version
    avro.long(); // id
    const seconds = avro.long();
    avro.skipBytes(); // sourcePosition
    avro.skipBytes(); // safeSourcePosition
    avro.skipBytes(); // sourceTxid
    avro.long(); // sourceType
    avro.skipBytes(); // source.version
    return seconds > 0 && avro.long() !== NOOP ? seconds : undefined;
  } catch {
    return undefined;
  }
}
