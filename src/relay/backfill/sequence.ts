import type { SinkPartition } from '../delivery/sink-partition.js';
import { Stop } from '../delivery/stop.js';

/** What the `sequence` of a loaded row is made from. */
export interface LoadedRowPlace {
  readonly partition: number;
  readonly epoch: number;
  readonly offset: number;
}

/**
 * A loaded row's next change may come in any partition, and must have a higher sequence. So loaded rows stand just
 * before the lowest of the sink's cursors.
 */
export async function placeOfLoadedRows(partitions: readonly SinkPartition[]): Promise<LoadedRowPlace> {
  const places: LoadedRowPlace[] = [];
  for (const { checkpoint, number: partition } of partitions) {
    const { position, lease } = checkpoint;
    const { epoch, cursor } = position;
    const offset = cursor?.offset ?? 0;
    places.push(
      offset > 0 ? { partition, epoch, offset: offset - 1 } : { partition, epoch: Math.max(0, epoch - 1), offset },
    );
    if (offset > 0 || epoch > 0) continue;
    // Nothing sorts before the first offset of the first epoch, so an empty partition moves on to the second.
    checkpoint.update({ position: { ...position, epoch: 1 } });
    await lease.save();
    if (lease.ended.aborted) throw new Stop();
  }
  return places.sort((a, b) => a.epoch - b.epoch || a.offset - b.offset)[0] as LoadedRowPlace;
}
