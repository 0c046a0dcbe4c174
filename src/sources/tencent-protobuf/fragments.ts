import { tencent } from '#proto/tencent.generated.js';
import type { KafkaRecord } from '../../core/broker.js';
import { Malformed } from '../faults.js';
import { bytesOf } from './cells.js';
import { wireReader } from './wire.js';

/** A run of fragments that stays open for longer than this, by the records' timestamps, has lost its end. */
export const MAX_RUN_MS = 10 * 60_000;

/** These are the bytes of `version: 1, total: 1`, and the tag of `data`. */
const FIRST_OF_ONE = 0x08011001;
const DATA = 0x22;
const SHORTEST_WHOLE_BYTES = 9;

export interface Fragment {
  readonly index: number;
  readonly total: number;
  /** Its data is in these bytes, from `from` to just before `to`. */
  readonly bytes: Buffer;
  readonly from: number;
  readonly to: number;
}

export function shardOf(record: KafkaRecord): string {
  return record.headers.ShardId ?? '';
}

/** A sequence is a number wherever that is exact, since a bigint is slow to read and write. */
export type Sequence = number | bigint;

export function parseSequence(digits: string): Sequence {
  const number = Number(digits);
  return Number.isSafeInteger(number) ? number : BigInt(digits);
}

/** Reads the `ps` header. Services that forward records can drop it. */
export function sequenceOf({ headers: { ps } }: KafkaRecord): Sequence | undefined {
  if (ps === undefined || ps === '') return undefined;
  if (!/^\d{1,20}$/.test(ps)) throw new Malformed('its ps header is not a number');
  return parseSequence(ps);
}

export function follows(later: Sequence, earlier: Sequence): boolean {
  const areNumbers = typeof later === 'number' && typeof earlier === 'number';
  return areNumbers ? later - earlier === 1 : BigInt(later) - BigInt(earlier) === 1n;
}

/** Reads the envelope that is in `bytes` from `from` to just before `to`. */
export function fragmentOf(bytes: Buffer, from = 0, to = bytes.length): Fragment {
  const dataFrom = wholeDataFrom(bytes, from, to);
  if (dataFrom >= 0) return { index: 0, total: 1, bytes, from: dataFrom, to };
  const { version, total, index, data } = tencent.Envelope.decode(wireReader(bytes.subarray(from, to)));
  if (version !== 1) throw new Malformed(`its envelope has version ${version}, not 1`);
  if (index >= total) throw new Malformed(`it claims to be fragment ${index + 1} of ${total}`);
  const own = bytesOf(data);
  return { index, total, bytes: own, from: 0, to: own.length };
}

/** Most envelopes hold a whole message, and begin with the same bytes. Returns where the data of such a one begins, or -1. */
function wholeDataFrom(bytes: Buffer, from: number, to: number): number {
  if (to - from < SHORTEST_WHOLE_BYTES || bytes.readInt32BE(from) !== FIRST_OF_ONE || bytes[from + 4] !== DATA)
    return -1;
  let size = 0;
  for (let at = from + 5, shift = 0; shift < 28; shift += 7) {
    const byte = bytes[at++] as number;
    size |= (byte & 0x7f) << shift;
    if (byte < 0x80) return at + size === to ? at : -1;
  }
  return -1;
}
