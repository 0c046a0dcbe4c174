import type { FormatName } from '../core/change.js';
import type { Logger } from '../core/log.js';
import { nativeText } from '../outputs/native.js';
import { stderrLogger } from '../runtime/wire.js';
import type { NativeChange } from '../sinks/custom/api.js';
import { loadFormat } from '../sources/formats.js';
import { RecordDecoder } from '../sources/record-decoder.js';

/** Describes a record as Kafka clients give it. A kafkajs message fits once `partition` is added. */
export interface RawRecord {
  readonly partition: number;
  readonly offset: number | string | bigint;
  /** The unit is milliseconds. */
  readonly timestamp: number | string | bigint;
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly value: Uint8Array | null;
}

export interface ChangeDecoder {
  /** Give it every record of a partition, in order. It throws a `RelayError` where the relay would halt. */
  decode(record: RawRecord): NativeChange[];
}

/** Creates a decoder for programs that read Kafka themselves. It keeps fragments in memory, and stores nothing. */
export async function createDecoder(format: FormatName, logger: Logger = stderrLogger): Promise<ChangeDecoder> {
  const decoder = new RecordDecoder(await loadFormat(format), logger);
  return {
    decode({ partition, offset, timestamp, headers = {}, value }) {
      const record = {
        offset: Number(offset),
        timestamp: Number(timestamp),
        headers: Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, String(text ?? '')])),
        value: value && Buffer.from(value.buffer, value.byteOffset, value.byteLength),
      };
      return decoder.read(partition, record).map((change) => JSON.parse(nativeText(change, 0)));
    },
  };
}
