import type { Sighting } from '../../checkpoint/ordering-state.js';
import type { StreamEvent } from '../../ordering/event.js';
import type { MergeInput } from '../../ordering/shard-queue.js';
import type { Cursor } from '../../position/cursor.js';
import type { Chunk } from '../../reading/chunk.js';
import { type BufferSettings, SinkBuffer } from '../buffer.js';
import type { Selector } from '../selector.js';
import { EventMaker } from './events.js';
import { offsetOf, PendingEvents } from './pending.js';
import { Sightings } from './sightings.js';

/** Holds a partition's records as events, which may be accepted in another order than the log's. */
export class EventBuffer extends SinkBuffer implements MergeInput {
  readonly pending: PendingEvents;
  readonly sightings: Sightings;
  /** The sink's selector has failed at this event. */
  failedEvent: StreamEvent | undefined;
  private readonly events: EventMaker;

  constructor(settings: BufferSettings, sightings: readonly Sighting[]) {
    super(settings);
    this.pending = new PendingEvents(settings.cursor);
    this.sightings = new Sightings(sightings, this.call.now);
    this.events = new EventMaker(this.partition, this.sightings);
    this.reader.subscribe(this);
  }

  get cursor(): Cursor {
    return this.pending.cursor;
  }

  /** The merge and the transactions remember changes that have been accepted. */
  get doneBefore(): undefined {
    return undefined;
  }

  get isAtLimit(): boolean {
    return this.isFull && this.capacity >= this.reader.sizes.most;
  }

  get isHalted(): boolean {
    return this.halt !== undefined;
  }

  get grewAt(): number {
    return this.sightings.grewAt;
  }

  get appendedAt(): number {
    return this.events.appendedAt;
  }

  protected get pendingBytes(): number {
    return this.pending.bytes;
  }

  grow(): void {
    this.capacity = Math.min(2 * this.capacity, this.reader.sizes.most);
    this.reader.wake();
  }

  /** Turns `nextChunk` into events, which stay pending until the sink has accepted them. */
  select(selector: Selector): readonly StreamEvent[] {
    const chunk = this.takeChunk();
    const { events, failure } = this.events.select(chunk.records, this.cursor, selector);
    this.failedEvent = failure?.event;
    this.pending.add(chunk, events, failure?.event);
    this.noteHalt(chunk, failure && { error: failure.error, at: offsetOf(failure.event) });
    return events;
  }

  protected override noteChunk({ end }: Chunk): void {
    this.sightings.add(end, this.call.now);
  }
}
