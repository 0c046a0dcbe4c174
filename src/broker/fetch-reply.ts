import protocolErrors from 'kafkajs/src/protocol/error.js';
import { ByteReader } from '../core/byte-reader.js';
import type { AbortedTransaction } from './record-batches.js';

export interface FetchReply {
  /** The unit is milliseconds. */
  readonly throttleTime: number;
  /** A broker leaves the partition out when its records would exceed a quota. */
  readonly log?: FetchedLog;
}

export interface FetchedLog {
  /** Records from this offset on may belong to a transaction that is still open. */
  readonly end: number;
  readonly aborted: AbortedTransaction[];
  readonly data: Buffer;
}

/** Reads the reply to a fetch from one partition, in versions 3 to 10. */
export function readFetchReply(payload: Buffer, version: number): FetchReply {
  const reader = new ByteReader(payload);
  const checkErrorCode = (): void => {
    const code = reader.int16();
    if (code !== 0) throw protocolErrors.createErrorFromCode(code);
  };

  const throttleTime = reader.int32();
  if (version >= 7) {
    checkErrorCode();
    reader.skip(4); // session
  }
  const topicCount = reader.int32();
  if (topicCount === 0 && throttleTime > 0) return { throttleTime };
  reader.string();
  reader.skip(8); // one partition, and its number
  checkErrorCode();
  const highWatermark = reader.int64();
  const lastStable = version >= 4 ? reader.int64() : -1;
  if (version >= 5) reader.skip(8); // log start
  const readAborted = (): AbortedTransaction => ({
    producer: payload.readBigInt64BE(reader.skip(8)),
    firstOffset: reader.int64(),
  });
  const aborted = version >= 4 ? reader.array(readAborted) : [];
  const data = reader.bytes(reader.int32()) ?? Buffer.alloc(0);
  return { throttleTime, log: { end: lastStable >= 0 ? lastStable : highWatermark, aborted, data } };
}
