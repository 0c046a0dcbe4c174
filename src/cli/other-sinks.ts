// Two configurations with one name and one state are one relay. A job's name is made from its topic and group, so this
// can happen without anyone choosing it.
import type { PartitionDocument } from '../relay/checkpoint/documents.js';

/** Returns a warning if the last call ran only other sinks than these. A rename of every sink looks the same. */
export function otherSinksWarning(
  relay: string,
  sinks: readonly string[],
  documents: readonly (PartitionDocument | undefined)[],
): string | undefined {
  const states = documents.flatMap((document) => Object.entries(document?.sinks ?? {}));
  const active = new Set(states.filter(([, { position, retired }]) => position && !retired).map(([name]) => name));
  if (active.size === 0 || sinks.some((name) => active.has(name))) return undefined;
  return `Relay "${relay}" last ran with other sinks: ${[...active].join(', ')}. A new sink goes on from where they stood, and not from the source's start. If they belong to another job or relay, give each its own name.`;
}
