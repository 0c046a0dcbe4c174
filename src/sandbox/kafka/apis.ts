import type { ByteWriter } from './byte-writer.js';
import { type Exchange, KafkaError, NO_THROTTLE } from './exchange.js';
import { fetchRecords } from './fetch.js';
import { acknowledge, findCoordinator, joinGroup, offsetCommit, offsetFetch, syncGroup } from './groups.js';
import { listOffsets, metadata, refuseProduce } from './partitions.js';
import { saslAuthenticate, saslHandshake } from './sasl.js';

interface Api {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  serve(exchange: Exchange): void | Promise<void>;
}

/** Maps each API key to its handler. No version is newer than Kafka 1.0, of which Alibaba's broker is a fork. */
export const APIS: ReadonlyMap<number, Api> = new Map([
  // librdkafka fetches batches of format 2 only from a broker that lists this version of Produce.
  [0, { name: 'Produce', min: 3, max: 3, serve: refuseProduce }],
  [1, { name: 'Fetch', min: 4, max: 6, serve: fetchRecords }],
  [2, { name: 'ListOffsets', min: 0, max: 2, serve: listOffsets }],
  [3, { name: 'Metadata', min: 0, max: 5, serve: metadata }],
  [8, { name: 'OffsetCommit', min: 0, max: 3, serve: offsetCommit }],
  [9, { name: 'OffsetFetch', min: 0, max: 3, serve: offsetFetch }],
  [10, { name: 'FindCoordinator', min: 0, max: 1, serve: findCoordinator }],
  [11, { name: 'JoinGroup', min: 0, max: 2, serve: joinGroup }],
  [12, { name: 'Heartbeat', min: 0, max: 1, serve: acknowledge }],
  [13, { name: 'LeaveGroup', min: 0, max: 1, serve: acknowledge }],
  [14, { name: 'SyncGroup', min: 0, max: 1, serve: syncGroup }],
  [17, { name: 'SaslHandshake', min: 0, max: 1, serve: saslHandshake }],
  [18, { name: 'ApiVersions', min: 0, max: 2, serve: apiVersions }],
  [36, { name: 'SaslAuthenticate', min: 0, max: 0, serve: saslAuthenticate }],
]);

function apiVersions({ version, reply }: Exchange): void {
  writeVersions(reply.int16(KafkaError.NONE));
  if (version >= 1) reply.int32(NO_THROTTLE);
}

/** The reply has the layout of version 0, which every client can read before it asks again. */
export function refuseApiVersion(reply: ByteWriter): void {
  writeVersions(reply.int16(KafkaError.UNSUPPORTED_VERSION));
}

function writeVersions(reply: ByteWriter): void {
  reply.array([...APIS], ([key, { min, max }]) => reply.int16(key).int16(min).int16(max));
}
