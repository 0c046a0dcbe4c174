// A new subscription has a new topic, in which the stored offsets mean nothing. The cursors are copied from the topic
// that was read last, and keep that topic's name. A call then locates them as it does after a failover.

import { own } from '../../core/json.js';
import type { Call } from '../call.js';
import { type Cursor, cursorAt, sourceTime } from '../position/cursor.js';
import type { Position } from '../position/position.js';
import { MARGIN_SECONDS, type Watermark } from '../position/watermarks.js';
import {
  FORMAT,
  type PartitionDocument,
  partitionDocument,
  type RelayDocument,
  relayDocument,
  type SinkState,
  type StateHome,
  type Stored,
} from './documents.js';
import { fieldsOf, SCOPES } from './lease-fields.js';
import { reconcile } from './sink-states.js';

type Sinks = PartitionDocument['sinks'];

/** Returns the old topics whose cursors a call must take over, if any. There are several only with `source.topics`. */
export async function predecessorOf(
  home: StateHome,
  { topics, members, succession }: RelayDocument,
  present: readonly string[],
): Promise<readonly string[] | undefined> {
  let last = succession?.current;
  // A known topic that has replaced no other topic has its own cursors.
  if (own(topics, home.topic) && !succession?.topics.includes(home.topic)) last = home.topic;
  last ??= await lastRead(home, topics);
  if (last === undefined) return undefined;
  const before = members?.[0] === last ? members : [last];
  return before.every((topic, i) => present[i] === topic) ? undefined : before;
}

async function lastRead(home: StateHome, topics: RelayDocument['topics']): Promise<string | undefined> {
  const ends = Object.keys(topics).map(async (topic) => {
    const stored = await partitionDocument({ ...home, topic }, 0).read();
    return { topic, endedAt: stored?.document.lastCall?.endedAt ?? 0 };
  });
  return (await Promise.all(ends)).sort((a, b) => b.endedAt - a.endedAt)[0]?.topic;
}

/** Returns the topic that the relay read before any other replaced it. A mirror's cursor rows keep that name. */
export function firstTopicOf(document: RelayDocument | undefined, topic: string): string {
  const { topics = [] } = document?.succession ?? {};
  return topics.includes(topic) ? (topics[0] ?? topic) : topic;
}

/**
 * Reads the first topic for a command that makes no call. Such a command may run before any call has read a new topic.
 */
export async function readFirstTopic(home: StateHome): Promise<string> {
  const document = (await relayDocument(home).read())?.document;
  if (!document || own(document.topics, home.topic)) return firstTopicOf(document, home.topic);
  return document.succession?.topics[0] ?? (await lastRead(home, document.topics)) ?? home.topic;
}

/**
 * Writes the partitions' documents for the present topic. They take effect only when the caller has stored the
 * succession, so this can be repeated after a crash. Returns false if another call has done it first.
 */
export async function takeOver(
  call: Call,
  { version, document: known }: Stored<RelayDocument>,
  topics: { readonly before: readonly string[]; readonly present: readonly string[] },
  partitions: readonly number[],
): Promise<boolean> {
  const { relay } = call;
  const { before, present } = topics;
  const [topic = ''] = before;
  const starts = Object.entries(own(known.topics, topic) ?? {});
  const old = await Promise.all(
    starts.map(async ([number, start]) => {
      const document = (await partitionDocument({ ...relay, topic }, Number(number)).read())?.document;
      const from = before[Number(number)] ?? topic;
      const isReplaced = from !== (present[Number(number)] ?? relay.topic);
      const sinks = reconcile(document, relay.routes, start);
      const leases = SCOPES.flatMap((scope) => fieldsOf(document, scope).lease ?? []);
      return { leases, sinks: isReplaced ? mapSinks(sinks, (state) => fromOldTopic(state, from)) : sinks };
    }),
  );
  const targets = await Promise.all(partitions.map((partition) => partitionDocument(relay, partition).read()));
  // Another call begins to read only after it has changed the relay's document, so each swap below fails if it has begun.
  if ((await relayDocument(relay).read())?.version !== version) return false;

  const sharesTopics = before.some((name) => present.includes(name));
  const areAligned = present.length > 1 ? areWithinMargin : areAtSameHeartbeat;
  // A call of the old deployment may still be delivering.
  const [longest] = old.flatMap(({ leases }) => leases).sort((a, b) => b.until - a.until);
  const lease = longest && { ...longest, sinks: undefined };
  const swaps = partitions.map((partition, i) => {
    const earlier = targets[i]?.document;
    if (sharesTopics && !old[partition]) return true;
    const sinks = mapSinks(old[partition]?.sinks ?? old[0]?.sinks ?? {}, (state, name) => {
      const all = old.map((source) => own(source.sinks, name) ?? {});
      const kept = own(earlier?.sinks, name);
      const isUnmoved = all.every(({ position }) => present.includes(position?.cursor?.topic ?? ''));
      // The sink has returned to this topic without having read anything from the other one.
      if (kept && isUnmoved && topic !== relay.topic) return kept;
      const isAligned = sharesTopics || (old.length === partitions.length && areAligned(all));
      const cursorRow = old[partition] ? undefined : { token: kept?.token, move: undefined };
      return { ...state, ...cursorRow, position: isAligned ? state.position : slowestOf(all, topic) };
    });
    const document = { format: FORMAT, lease, sinks, requests: topic === relay.topic ? undefined : earlier?.requests };
    return partitionDocument(relay, partition).swap(targets[i]?.version, document);
  });
  return (await Promise.all(swaps)).every(Boolean);
}

function mapSinks(sinks: Sinks, change: (state: SinkState, name: string) => SinkState): Sinks {
  return Object.fromEntries(Object.entries(sinks).map(([name, state]) => [name, change(state, name)]));
}

/** Removes what was valid only in the old topic, and notes that topic's name in the cursors. */
function fromOldTopic(state: SinkState, topic: string): SinkState {
  const marked = ({ cursor, rivals, ...position }: Position): Position => ({
    ...position,
    cursor: cursor && { topic, ...cursor },
    rivals: rivals?.map(marked),
    search: undefined,
  });
  const position = state.position && marked(state.position);
  const unstudied = state.unstudied && { cluster: null, offset: 0 };
  const dropped = {
    problem: undefined,
    haltedAt: undefined,
    isCaughtUp: undefined,
    skipped: undefined,
    others: undefined,
  };
  return { ...state, position, unstudied, ...dropped };
}

function timeOf({ position }: SinkState): number | undefined {
  return position?.since ?? (position?.cursor && (sourceTime(position.cursor) ?? position.cursor.emptyAt));
}

/**
 * Tells whether all partitions stand just after the same heartbeat. The new subscription may put a row in another
 * partition. So in any other case, a partition that went on from its own cursor could skip a change that a slower
 * partition had not read.
 */
function areAtSameHeartbeat(states: readonly SinkState[]): boolean {
  if (states.length === 1 || states.every((state) => timeOf(state) === undefined)) return true;
  const heartbeats = states.map(({ position }) => {
    const marks = position?.since === undefined && !position?.rivals ? (position?.cursor?.marks ?? []) : [];
    if (marks.length === 0 || !marks.every(endsWithHeartbeat)) return undefined;
    return String(marks.map(({ shard, time }) => `${shard} ${time}`).sort());
  });
  return heartbeats.every((heartbeat) => heartbeat !== undefined && heartbeat === heartbeats[0]);
}

/**
 * Tells whether the topics of `source.topics` stand close together in time. Each has its own database, so no row moves
 * between them. If the new topics are listed in another order, no last change is found, and each topic goes on from a
 * heartbeat that is this margin earlier.
 */
function areWithinMargin(states: readonly SinkState[]): boolean {
  const times = states.flatMap((state) => timeOf(state) ?? []);
  return Math.max(...times) - Math.min(...times) <= MARGIN_SECONDS;
}

function endsWithHeartbeat({ hasHeartbeats, time, last }: Watermark): boolean {
  return hasHeartbeats === true && (!last || (!last.isNext && (last.loggedAt ?? last.time) < time));
}

/** Returns a position that is valid in any partition. It says only from which time on each shard is needed. */
function slowestOf(states: readonly SinkState[], topic: string): Position | undefined {
  const positions = states.flatMap(({ position }) => (position ? [position, ...(position.rivals ?? [])] : []));
  const times = positions.flatMap((position) => timeOf({ position }) ?? []);
  if (times.length === 0) return positions[0];
  const time = Math.min(...times);
  const cursors = positions.flatMap(({ cursor }): Cursor[] => (cursor ? [cursor] : []));
  const shards = new Set(cursors.flatMap(({ marks }) => marks.map(({ shard }) => shard)));
  const marks = [...shards].map((shard): Watermark => ({ shard, time, hasHeartbeats: true }));
  const cursor = { ...cursorAt(null, 0), topic: cursors[0]?.topic ?? topic, marks, emptyAt: time };
  const since = positions.every((position) => position.since !== undefined) ? time : undefined;
  return { epoch: Math.max(...positions.map(({ epoch }) => epoch)), since, cursor };
}
