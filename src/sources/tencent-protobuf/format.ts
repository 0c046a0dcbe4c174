import type { Format } from '../../core/format.js';
import { TencentDecoder } from './decoder.js';
import { lacksSequence } from './shards.js';

const NO_SEQUENCE =
  "The stream's records have no ps header, so a lost or repeated record cannot be noticed. If a service forwards them, make it keep their headers.";

/** The broker is a stock Kafka 2.6. */
export const format: Format = {
  name: 'tencent-protobuf',
  mechanism: 'scram-sha-512',
  // This is the first version in which a broker serves zstd.
  maxFetchVersion: 10,
  loginName: (user) => user,
  timeIndexKeys: (unixSeconds) => [unixSeconds * 1000],
  // Flink and the vendor's samples commit no metadata, so this text distinguishes the relay's offsets from theirs.
  commitMetadata: () => 'dts-relay',
  committedTime: () => undefined,
  warningOf: (bookmark) => (lacksSequence(bookmark) ? NO_SEQUENCE : undefined),
  createDecoder: (...settings) => new TencentDecoder(...settings),
};
