// The entries of one request can fail separately, so only one entry per row may be in flight. A batch is therefore
// split into rounds. A round holds each row at most once, and is sent after the previous one has been answered.
import { RelayError } from '../../core/errors.js';
import type { Batch, BatchItem } from '../../core/sink.js';
import { OUTPUTS, type OutputMessage, type OutputName, rowKeysOf } from '../../outputs/output.js';
import { messageKey } from '../accepted-early.js';

/** These keep one write to about a second, so that the cursor is saved and the call ends in time. */
const MAX_ROUNDS = 32;
const MAX_BYTES = 8 * 1024 * 1024;

export interface Encoded<Payload> {
  readonly payload: Payload;
  /** This is the size as the service counts it. */
  readonly bytes: number;
}

export interface Entry<Payload> extends Encoded<Payload> {
  /** This is the `messageKey` of the entry's message. */
  readonly id: string;
  /** This is the index of the entry's change in the batch. */
  readonly change: number;
}

export interface Encoding<Payload> {
  readonly output: OutputName;
  /** The service keeps the order of messages with the same `rowKey`. A table without a key has only one `rowKey`. */
  readonly isOrdered: boolean;
  encode(message: OutputMessage, change: BatchItem): Encoded<Payload> | RelayError;
}

interface Rounds<Payload> {
  readonly rounds: readonly (readonly Entry<Payload>[])[];
  /** The rounds hold this many changes, counted from the first. */
  readonly count: number;
  /** If the next change can never be sent, this says why. */
  readonly refusal?: RelayError;
}

export function roundsOf<Payload>({ changes, epoch }: Batch<BatchItem>, encoding: Encoding<Payload>): Rounds<Payload> {
  const rounds: Entry<Payload>[][] = [];
  const nextRounds = new Map<string, number>();
  let bytes = 0;
  // DDL concerns every row, so it gets a round of its own. No later change may go into an earlier round than this.
  let floor = 0;
  // A commit mark is sent only when all earlier changes have been accepted. Marks need not wait for each other.
  let markFloor = 0;

  for (const [index, change] of changes.entries()) {
    const keys = keysOf(change, encoding.isOrdered);
    const least = change.op === 'ddl' ? rounds.length : change.op === 'commit' ? markFloor : floor;
    let round = Math.max(least, ...keys.map((key) => nextRounds.get(key) ?? 0));
    if (round >= MAX_ROUNDS || bytes >= MAX_BYTES) return { rounds, count: index };

    const entries: Entry<Payload>[] = [];
    for (const message of OUTPUTS[encoding.output].messages(change, epoch)) {
      const encoded = encoding.encode(message, change);
      if (encoded instanceof RelayError) return { rounds, count: index, refusal: encoded };
      entries.push({ ...encoded, id: messageKey(message), change: index });
    }
    for (const entry of entries) {
      if (round === rounds.length) rounds.push([]);
      rounds[round++]?.push(entry);
      bytes += entry.bytes;
    }
    for (const key of keys) nextRounds.set(key, round);
    if (change.op === 'ddl' && entries.length > 0) floor = round;
    if (change.op !== 'commit') markFloor = Math.max(markFloor, round);
  }
  return { rounds, count: changes.length };
}

function keysOf(change: BatchItem, isOrdered: boolean): readonly string[] {
  if (change.op === 'ddl' || change.op === 'commit') return [];
  if (isOrdered || change.table.key) return rowKeysOf(change);
  // A row without a key is identified by its values. Otherwise such a table would need one request per change.
  return [change.before, change.after].filter(Boolean).map((image) => JSON.stringify([change.table.name, image]));
}

/** Splits a round into requests, in order. An entry larger than `maxBytes` gets its own request. */
export function requestsOf<Item extends Encoded<unknown>>(
  entries: readonly Item[],
  maxEntries: number,
  maxBytes: number,
): Item[][] {
  const requests: Item[][] = [];
  let request: Item[] | undefined;
  let bytes = 0;
  for (const entry of entries) {
    if (!request || request.length === maxEntries || bytes + entry.bytes > maxBytes) {
      request = [];
      requests.push(request);
      bytes = 0;
    }
    request.push(entry);
    bytes += entry.bytes;
  }
  return requests;
}
