import { tencent } from '#proto/tencent.generated.js';
import type { KafkaRecord } from '../../core/broker.js';
import { Malformed } from '../faults.js';
import { bytesOf } from './cells.js';
import { wireReader } from './wire.js';

/** A run of fragments that stays open for longer than this, by the records' timestamps, has lost its end. */
export const MAX_RUN_MS = 10 * 60_000;

export interface Fragment {
  readonly index: number;
  readonly total: number;
  readonly data: Buffer;
}

export function shardOf(record: KafkaRecord): string {
  return record.headers.ShardId ?? '';
}

/** Reads the `ps` header. Services that forward records can drop it. */
export function sequenceOf({ headers: { ps } }: KafkaRecord): bigint | undefined {
  if (ps === undefined || ps === '') return undefined;
  if (!/^\d{1,20}$/.test(ps)) throw new Malformed('its ps header is not a number');
  return BigInt(ps);
}

export function fragmentOf(value: Buffer): Fragment {
  const { version, total, index, data } = tencent.Envelope.decode(wireReader(value));
  if (version !== 1) throw new Malformed(`its envelope has version ${version}, not 1`);
  if (index >= total) throw new Malformed(`it claims to be fragment ${index + 1} of ${total}`);
  return { index, total, data: bytesOf(data) };
}
