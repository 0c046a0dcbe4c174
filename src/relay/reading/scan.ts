import type { RelayError } from '../../core/errors.js';
import type { Message } from '../../core/format.js';
import { type Chunk, type Connection, isAtEnd, Reader } from './reader.js';

/** More in a row than this is not damage but the wrong format. */
const MAX_FAULTS_IN_A_ROW = 8;
/** Every shard should have had a heartbeat within this many. */
const OPENING_MESSAGES = 10_000;
export const PROBE_BYTES = 32 * 1024;

const silent = { info(): void {}, warn(): void {} };

/**
 * Reads to the log's end in order to find a position, and steps over what cannot be read. That skips nothing: if the
 * fault lies after the position that is found, delivery meets it again and halts.
 */
export async function* scan(connection: Connection, from: number, chunkBytes?: number): AsyncGenerator<Chunk> {
  const quiet = { ...connection, logger: silent };
  let start = from;
  let reader = new Reader(quiet, { offset: start }, chunkBytes);
  let faults: RelayError[] = [];
  for (;;) {
    const chunk = await reader.next();
    if (chunk.records.some((step) => step.message)) faults = [];
    if (chunk.halt) {
      // After a gap, the record itself is sound.
      const offset = chunk.halt.record?.offset ?? chunk.to.offset;
      if (offset === start && faults.push(chunk.halt.error) > MAX_FAULTS_IN_A_ROW) throw faults[0];
      start = offset === start ? offset + 1 : offset;
      reader = new Reader(quiet, { offset: start }, chunkBytes);
    }
    yield chunk;
    if (isAtEnd(chunk)) return;
  }
}

type TimedMessage = Message & { readonly time: number };

export function isTimed(message: Message | undefined): message is TimedMessage {
  return message?.time !== undefined;
}

/** The first few messages from `offset` on that have a source time. None means that the log has none from there. */
export async function probe(connection: Connection, offset: number): Promise<TimedMessage[]> {
  for await (const { records } of scan(connection, offset, PROBE_BYTES)) {
    const messages = records.map((step) => step.message).filter(isTimed);
    if (messages.length > 0) return messages;
  }
  return [];
}

/**
 * A time by which the log had begun, for every shard in it or `known`, or undefined if it has no message yet. Only a
 * heartbeat tells, since a change can be dated long before its place: while a shard has none, that is infinitely late.
 */
export async function beginningOf(
  connection: Connection,
  earliest: number,
  known: readonly { readonly shard: string }[] = [],
): Promise<number | undefined> {
  const firstBeats = new Map<string, number | undefined>(known.map(({ shard }) => [shard, undefined]));
  let count = 0;
  for await (const { records } of scan(connection, earliest, PROBE_BYTES)) {
    for (const { shard, heartbeat } of records.map((step) => step.message).filter(isTimed)) {
      firstBeats.set(shard, firstBeats.get(shard) ?? heartbeat);
      count++;
    }
    if (firstBeats.get('') !== undefined || count > OPENING_MESSAGES) break;
  }
  const times = [...firstBeats.values()].map((time) => time ?? Number.POSITIVE_INFINITY);
  return count > 0 ? Math.max(...times) : undefined;
}

/** The lowest source time in a message, whose `time` is its highest. */
export function firstTimeOf({ changes, heartbeat, time }: TimedMessage): number {
  return Math.min(changes[0]?.origin.time ?? time, heartbeat ?? time);
}
