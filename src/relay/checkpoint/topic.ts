import { RelayError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { Call } from '../call.js';
import { ownCommit } from '../position/group-gap.js';
import type { PinnedStart } from '../position/position.js';
import { pinStart } from '../position/start.js';
import type { Relay } from '../relay.js';
import { FORMAT, relayDocument } from './documents.js';
import { firstTopicOf, predecessorOf, takeOver } from './succession.js';

export interface Topic {
  /** This holds the start of each partition that the broker has. Null means the partition's earliest offset. */
  readonly starts: ReadonlyMap<number, PinnedStart | null>;
  /** These partitions were read before, but the broker no longer lists them. */
  readonly missing: readonly number[];
  readonly paused: readonly string[];
}

/** Stores the topic's partitions. On the relay's first call, it looks up `start` for all of them at once. */
export async function loadTopic(call: Call): Promise<Topic> {
  const { broker, topic } = call.relay;
  const key = relayDocument(call.relay);
  const [listing, reading] = await Promise.allSettled([
    call.retrying(() => broker.partitions(call.signal)),
    call.retrying(() => key.read()),
  ]);
  if (listing.status === 'rejected') throw listing.reason;
  if (reading.status === 'rejected') throw reading.reason;
  const partitions = listing.value;

  for (let stored = reading.value; ; stored = await call.retrying(() => key.read())) {
    const members = membersOf(call.relay, stored?.document.members);
    const present = members ?? [topic];
    const earlier = stored;
    const before = earlier && (await call.retrying(() => predecessorOf(call.relay, earlier.document, present)));
    if (before && !(await call.retrying(() => takeOver(call, earlier, { before, present }, partitions)))) continue;

    const known = own(stored?.document.topics, topic) ?? {};
    const added = partitions.filter((partition) => !(partition in known));
    const starts = stored ? added.map(() => null) : await pinAll(call, partitions);
    const all = { ...known, ...Object.fromEntries(added.map((partition, i) => [partition, starts[i] ?? null])) };
    const { succession } = stored?.document ?? {};
    const document = {
      ...stored?.document,
      format: FORMAT,
      members,
      succession: before
        ? { topics: [...new Set([...(succession?.topics ?? before.slice(0, 1)), topic])], current: topic }
        : succession,
      topics: { ...stored?.document.topics, [topic]: all },
    };
    if ((before || added.length > 0) && !(await call.retrying(() => key.swap(stored?.version, document)))) continue;
    call.relay.useFirstTopic?.(firstTopicOf(document, topic));
    return {
      paused: stored?.document.paused ?? [],
      starts: new Map(partitions.map((partition) => [partition, all[partition] ?? null])),
      missing: Object.keys(known)
        .map(Number)
        .filter((partition) => !partitions.includes(partition)),
    };
  }
}

/** Cursors are stored by a topic's index in the list. So topics may only be added at the end, or replace old ones. */
function membersOf({ topic, moreTopics = [] }: Relay, stored: readonly string[] = []): readonly string[] | undefined {
  const members = [topic, ...moreTopics];
  const kept = stored.filter((name) => members.includes(name));
  const hasMoved = kept.some((name) => members.indexOf(name) !== stored.indexOf(name));
  if (hasMoved || (kept.length > 0 && members.length < stored.length)) {
    throw new RelayError('TOPICS_CHANGED', {
      message: 'source.topics has lost a topic, or has them in another order than when the relay last ran.',
      nextStep: `List these first, and any new ones after them: ${stored.join(', ')}.`,
    });
  }
  return members.length > 1 ? members : undefined;
}

function pinAll(call: Call, partitions: readonly number[]): Promise<PinnedStart[]> {
  const { broker, format, logger, start } = call.relay;
  const unknown = start.at === 'offsets' && Object.keys(start.offsets).find((key) => !partitions.includes(Number(key)));
  if (unknown) {
    throw new RelayError('START_OUT_OF_RANGE', {
      message: `The start gives an offset for partition ${unknown}, but the topic has only ${partitions.join(', ')}.`,
      nextStep: 'Give offsets for those partitions.',
    });
  }
  const pin = async (partition: number): Promise<PinnedStart> => {
    const log = await broker.open(partition, call.signal);
    try {
      const connection = { log, format, logger };
      const pinned = await pinStart(call, connection, start);
      return start.at === 'group' ? pinned : { ...pinned, committed: await ownCommit(call, connection) };
    } finally {
      log.close();
    }
  };
  return Promise.all(partitions.map((partition) => call.retrying(() => pin(partition))));
}
