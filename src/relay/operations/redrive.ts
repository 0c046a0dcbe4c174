import { type Cell, changeId } from '../../core/change.js';
import { withTimeout } from '../../core/clock.js';
import { type RelayError, toRelayError } from '../../core/errors.js';
import { type Request, requestLoads } from '../backfill/jobs.js';
import { namedKey, nameOf } from '../backfill/tables.js';
import type { DeadLetter } from '../delivery/dead-letters.js';
import type { Relay, Route } from '../relay.js';

const WRITE_MS = 30_000;

export interface RedriveResult {
  delivered: number;
  /** The sink still refuses these dead letters, so they stay in their store. */
  readonly refused: { readonly id: string; readonly error: RelayError }[];
}

/**
 * Writes dead letters to the sink one at a time, and removes each one that the sink accepts. It moves no cursor. Throws
 * if the sink is unavailable.
 */
export async function redriveLetters(
  { clock }: Relay,
  { sink }: Route,
  letters: AsyncIterable<DeadLetter>,
  result: RedriveResult,
): Promise<void> {
  for await (const { change, epoch, remove } of letters) {
    const { partition } = change.origin;
    try {
      await withTimeout(clock, WRITE_MS, async (signal) => {
        const { error } = await sink.write({ partition, partitionCount: 1, changes: [change], epoch }, signal);
        if (error) throw error;
        await sink.holding?.flush(partition, signal);
      });
    } catch (caught) {
      const error = toRelayError(caught);
      if (error.code !== 'SINK_REFUSED') throw error;
      result.refused.push({ id: changeId(change), error });
      continue;
    }
    await remove();
    result.delivered++;
  }
}

/** Asks for the rows of a mirror's dead letters to be loaded from the source, and then removes the dead letters. */
export async function rereadLetters(
  relay: Relay,
  { name, tables }: Route,
  letters: AsyncIterable<DeadLetter>,
): Promise<number> {
  const requests = new Map<string, Request & { keys?: Record<string, Cell>[] }>();
  const taken: DeadLetter[] = [];
  for await (const letter of letters) {
    const { change } = letter;
    if (change.op === 'ddl' || !change.table.key) continue;
    const { table, before, after } = change;
    const owner = tables.stagedFor(table) ?? table;
    const request = requests.get(nameOf(owner)) ?? {
      database: owner.database,
      name: owner.name,
      estimate: 0,
      keys: [],
    };
    requests.set(nameOf(owner), request);
    // A masked key cannot be looked up in the source, so the whole table is loaded.
    if (letter.hasMaskedKey) request.keys = undefined;
    for (const [image, other] of [
      [before, after],
      [after, before],
    ]) {
      const cells = table.key?.map((index) => (image?.[index] === undefined ? other?.[index] : image[index])) ?? [];
      if (image) request.keys?.push(namedKey(table, cells));
    }
    taken.push(letter);
  }
  if (taken.length > 0) await requestLoads(relay, name, [...requests.values()], String(relay.random()));
  for (const letter of taken) await letter.remove();
  return taken.length;
}
