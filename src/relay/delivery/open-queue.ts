import type { Call } from '../call.js';
import type { MergeInput } from '../ordering/shard-queue.js';
import type { Cursor } from '../position/cursor.js';
import type { BufferSettings } from '../queues/buffer.js';
import { EventBuffer } from '../queues/ordered/buffer.js';
import { OrderedQueue } from '../queues/ordered/queue.js';
import { PlainBuffer } from '../queues/plain/buffer.js';
import { PlainQueue } from '../queues/plain/queue.js';
import { needsOrdering, type Queue } from '../queues/queue.js';
import { hasTopicSet } from '../relay.js';
import type { ActiveSink } from './active-sink.js';
import type { LocatedPartition } from './sink-partition.js';

/** Begins to read the located partitions into the kind of queue that the sink needs. */
export function openQueue(
  call: Call,
  { route, settings: { isMerged, partitionCount } }: ActiveSink,
  located: readonly LocatedPartition[],
  wake: () => void,
): Queue {
  const settings = {
    isMerged,
    holdsUntilWhole: route.sink.transactions !== undefined,
    awaitsCommit: isMerged || partitionCount === 1 || hasTopicSet(call.relay),
    commitMarks: route.commitMarks === true,
    epoch: Math.max(...located.map(({ sinkPartition }) => sinkPartition.checkpoint.position.epoch)),
  };
  const bufferSettings = ({ sinkPartition, reader }: LocatedPartition): BufferSettings => {
    return { call, reader, cursor: sinkPartition.checkpoint.position.cursor as Cursor, wake };
  };
  if (!needsOrdering(settings)) {
    // A task that does not merge has one partition.
    const only = bufferSettings(located[0] as LocatedPartition);
    const forgetsPassed = route.sink.forgetsChanges === true && !route.masks && !route.onRecords;
    return new PlainQueue(new PlainBuffer(only, settings.awaitsCommit, forgetsPassed), settings);
  }

  const started = located.filter(({ waiting }) => waiting === undefined);
  const stored = new Map(
    started.map(({ sinkPartition: { number, checkpoint } }) => [number, checkpoint.state.ordering]),
  );
  const buffers = started.map(
    (one) => new EventBuffer(bufferSettings(one), stored.get(one.sinkPartition.number)?.sightings ?? []),
  );
  const unstarted = located.filter(({ waiting }) => waiting !== undefined).map(emptyInput);
  return new OrderedQueue(buffers, settings, stored, unstarted);
}

function emptyInput({ sinkPartition, checkedAt }: LocatedPartition): MergeInput {
  const neverRead = { isFull: false, isAtLimit: false, isHalted: false, grewAt: 0, appendedAt: 0 };
  return { partition: sinkPartition.number, isAtEnd: true, checkedAt, ...neverRead };
}
