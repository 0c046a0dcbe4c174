import { configError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import {
  FORMAT,
  type PartitionDocument,
  partitionDocument,
  relayDocument,
  type StateHome,
} from '../checkpoint/documents.js';
import type { Move } from '../position/moves.js';

/** Each partition that the relay has seen, with its stored state. Needs no broker. */
export async function readPartitions(home: StateHome): Promise<Map<number, PartitionDocument | undefined>> {
  const known = own((await relayDocument(home).read())?.document.topics, home.topic);
  if (!known) {
    throw configError(
      `The state holds nothing for relay "${home.name}" and topic "${home.topic}".`,
      'Check name and state. A new topic is known after its first call. If no call gets that far, "dts-relay doctor" says why.',
    );
  }
  const partitions = Object.keys(known).map(Number);
  const documents = await Promise.all(partitions.map((partition) => partitionDocument(home, partition).read()));
  return new Map(partitions.map((partition, i) => [partition, documents[i]?.document]));
}

/** Leaves a request for the next call to take the lease. A call that is running keeps it through its saves. */
export async function requestMove(
  home: StateHome,
  partition: number,
  sinks: readonly string[],
  move: Move,
): Promise<void> {
  const slot = partitionDocument(home, partition);
  for (;;) {
    const stored = await slot.read();
    const document = stored?.document ?? { format: FORMAT, sinks: {} };
    const others = document.requests?.filter(({ sink }) => !sinks.includes(sink)) ?? [];
    const requests = [...others, ...sinks.map((sink) => ({ sink, move }))];
    if (await slot.swap(stored?.version, { ...document, requests })) return;
  }
}

/** Like a move, it is carried out by the next call to take the lease. */
export async function requestClaim(
  home: StateHome,
  partition: number,
  sink: string,
  destination: string,
): Promise<void> {
  const slot = partitionDocument(home, partition);
  for (let stored = await slot.read(); stored; stored = await slot.read()) {
    const claims = { ...stored.document.claims, [sink]: destination };
    if (await slot.swap(stored.version, { ...stored.document, claims })) return;
  }
}

export async function readPaused(home: StateHome): Promise<readonly string[]> {
  return (await relayDocument(home).read())?.document.paused ?? [];
}

/** Calls that have already begun finish as they are. */
export async function setPaused(home: StateHome, sinks: readonly string[], isPaused: boolean): Promise<void> {
  const slot = relayDocument(home);
  for (let stored = await slot.read(); stored; stored = await slot.read()) {
    const others = stored.document.paused?.filter((sink) => !sinks.includes(sink)) ?? [];
    if (await slot.swap(stored.version, { ...stored.document, paused: isPaused ? [...others, ...sinks] : others }))
      return;
  }
}
