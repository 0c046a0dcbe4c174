import { binlogPositionOf } from '../../../core/binlog.js';
import type { Change, EventSource } from '../../../core/change.js';
import { type RelayError, toRelayError } from '../../../core/errors.js';
import type { StreamEvent } from '../../ordering/event.js';
import { standsAlone } from '../../ordering/open-transaction.js';
import { type Cursor, hasPassed, isSkipped, lastPassedOffset } from '../../position/cursor.js';
import type { DecodedRecord } from '../../reading/decoded-records.js';
import type { Selector } from '../selector.js';
import type { Sightings } from './sightings.js';

export interface Selected {
  readonly events: StreamEvent[];
  /** The selector has failed at this event, and the events end before it. */
  readonly failure?: { readonly event: StreamEvent; readonly error: RelayError };
}

/** Turns one partition's records into the events of one sink. */
export class EventMaker {
  /** The highest Kafka timestamp so far. */
  appendedAt = 0;
  private source: EventSource | undefined;
  private binlog: StreamEvent['binlog'];

  constructor(
    private readonly partition: number,
    private readonly sightings: Sightings,
  ) {}

  /** Leaves out what the cursor has passed. */
  select(records: readonly DecodedRecord[], cursor: Cursor, selector: Selector): Selected {
    const events: StreamEvent[] = [];
    const passedUpTo = lastPassedOffset(cursor);
    for (const record of records) {
      const { offset, timestamp } = record.record;
      this.appendedAt = Math.max(this.appendedAt, timestamp);
      if (!record.message) continue;
      const { shard, changes, controls } = record.message;
      let nextControl = 0;
      for (let index = 0; index <= changes.length; index++) {
        const isNew = offset > passedUpTo || !hasPassed(cursor, { shard, offset, index });
        for (let control = controls.at(nextControl); control?.index === index; control = controls.at(++nextControl)) {
          if (isNew) events.push(this.eventOf(control.kind, record, index, control));
        }
        const change = changes.at(index);
        if (!change || !isNew) continue;
        const kind = standsAlone(change) ? 'ddl' : 'row';
        try {
          const selected = isSkipped(cursor, offset, index) ? undefined : selector(change);
          // One event is enough to stand for all the unwanted rows of a binlog event.
          if (selected || change.origin !== this.source)
            events.push(this.eventOf(kind, record, index, change.origin, selected));
        } catch (error) {
          const event = this.eventOf(kind, record, index, change.origin);
          return { events: [...events, ...justBefore(event)], failure: { event, error: toRelayError(error) } };
        }
      }
    }
    return { events };
  }

  private eventOf(
    kind: StreamEvent['kind'],
    record: DecodedRecord,
    index: number,
    source: EventSource,
    change?: Change,
  ): StreamEvent {
    if (source !== this.source) this.binlog = binlogPositionOf(source);
    this.source = source;
    return {
      kind,
      partition: this.partition,
      shard: record.message?.shard ?? '',
      record,
      index,
      source,
      binlog: this.binlog,
      appendedAt: this.appendedAt,
      seenAt: this.sightings.timeOf(record.record.offset),
      change,
      merged: undefined,
      isIgnored: false,
      isBeforeRepeat: false,
      stepBack: undefined,
      ownChange: undefined,
      overtakenBy: undefined,
    };
  }
}

/** Tells the merge that the partition has come as far as the failed event, so that all before it can be delivered. */
function justBefore(event: StreamEvent): StreamEvent[] {
  const { binlog } = event;
  return binlog ? [{ ...event, kind: 'heartbeat', binlog: { ...binlog, offset: binlog.offset - 1 } }] : [];
}
