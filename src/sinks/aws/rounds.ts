// Entries of one request can fail singly, so a row may have only one in flight. A batch is therefore cut into rounds,
// each of which holds a row at most once and is sent after the one before it has been answered.
import type { Change } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import type { Batch } from '../../core/sink.js';
import { OUTPUTS, type OutputMessage, type OutputName, rowKeysOf } from '../../outputs/output.js';
import { messageKey } from '../accepted-early.js';

/** These keep one write to about a second, so that the cursor is saved and the call's bound is heeded. */
const MAX_ROUNDS = 32;
const MAX_BYTES = 8 * 1024 * 1024;

export interface Encoded<Payload> {
  readonly payload: Payload;
  /** As the service counts them. */
  readonly bytes: number;
}

export interface Entry<Payload> extends Encoded<Payload> {
  /** See `messageKey`. */
  readonly id: string;
  /** The index of its change in the batch. */
  readonly change: number;
}

export interface Encoding<Payload> {
  readonly output: OutputName;
  /** The service keeps order among the messages of one `rowKey`, which for a table without a key is the whole table. */
  readonly isOrdered: boolean;
  encode(message: OutputMessage, change: Change): Encoded<Payload> | RelayError;
}

interface Rounds<Payload> {
  readonly rounds: readonly (readonly Entry<Payload>[])[];
  /** How many changes, from the first, they hold. */
  readonly count: number;
  /** Why the next can never be sent. */
  readonly refusal?: RelayError;
}

export function roundsOf<Payload>({ changes, epoch }: Batch, encoding: Encoding<Payload>): Rounds<Payload> {
  const rounds: Entry<Payload>[][] = [];
  const nextRounds = new Map<string, number>();
  let bytes = 0;
  // DDL concerns every row, so it comes after all before it, and nothing goes beside it.
  let floor = 0;

  for (const [index, change] of changes.entries()) {
    const keys = keysOf(change, encoding.isOrdered);
    let round = change.op === 'ddl' ? rounds.length : Math.max(floor, ...keys.map((key) => nextRounds.get(key) ?? 0));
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
  }
  return { rounds, count: changes.length };
}

function keysOf(change: Change, isOrdered: boolean): readonly string[] {
  if (change.op === 'ddl') return [];
  if (isOrdered || change.table.key) return rowKeysOf(change);
  // Without a key, a row is known by its values. Otherwise such a table would go one change to a request.
  return [change.before, change.after].filter(Boolean).map((image) => JSON.stringify([change.table.name, image]));
}

/** Cuts a round into requests, in order. An entry above `maxBytes` goes alone. */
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
