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

/** Returns each partition that the relay has seen, with its stored state. It needs no broker. */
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

/** Stores a request for the next call that takes the lease. A running call keeps the request when it saves. */
export async function requestMove(
  home: StateHome,
  partition: number,
  sinks: readonly string[],
  move: Move,
): Promise<void> {
  const key = partitionDocument(home, partition);
  for (;;) {
    const stored = await key.read();
    const document = stored?.document ?? { format: FORMAT, sinks: {} };
    const others = document.requests?.filter(({ sink }) => !sinks.includes(sink)) ?? [];
    const requests = [...others, ...sinks.map((sink) => ({ sink, move }))];
    if (await key.swap(stored?.version, { ...document, requests })) return;
  }
}

/** Stores a claim, which the next call that takes the lease carries out. */
export async function requestClaim(
  home: StateHome,
  partition: number,
  sink: string,
  destination: string,
): Promise<void> {
  const key = partitionDocument(home, partition);
  for (let stored = await key.read(); stored; stored = await key.read()) {
    const claims = { ...stored.document.claims, [sink]: destination };
    if (await key.swap(stored.version, { ...stored.document, claims })) return;
  }
}

export async function readPaused(home: StateHome): Promise<readonly string[]> {
  return (await relayDocument(home).read())?.document.paused ?? [];
}

/** Pauses or resumes sinks. Calls that have already begun are not affected. */
export async function setPaused(home: StateHome, sinks: readonly string[], isPaused: boolean): Promise<void> {
  const key = relayDocument(home);
  for (let stored = await key.read(); stored; stored = await key.read()) {
    const others = stored.document.paused?.filter((sink) => !sinks.includes(sink)) ?? [];
    if (await key.swap(stored.version, { ...stored.document, paused: isPaused ? [...others, ...sinks] : others }))
      return;
  }
}
