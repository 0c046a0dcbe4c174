import type { Change } from '../../../core/change.js';
import { type RelayError, toRelayError } from '../../../core/errors.js';
import { EventField, EventKind, RecordField } from '../../../core/messages.js';
import { type Cursor, hasPassed, isSkipped, lastPassedOffset } from '../../position/cursor.js';
import type { Chunk } from '../../reading/chunk.js';
import type { Selector } from '../selector.js';
import type { Boundaries } from './boundaries.js';

/** What one sink gets of a chunk. */
export interface Selection {
  readonly items: Change[];
  readonly boundaries: number[];
  /** The selector has failed at this change, and the items end before it. */
  readonly failure?: { readonly change: Change; readonly error: RelayError };
}

/** Leaves out what the cursor has passed. */
export function select(
  { decoded, first, last }: Chunk,
  cursor: Cursor,
  selector: Selector,
  boundaries: Boundaries,
): Selection {
  const { messages } = decoded;
  // Growing a list is slow, and leaves garbage of twice its size.
  const items = new Array<Change>(
    (messages.ofRecord(last, RecordField.FIRST_CHANGE) - messages.ofRecord(first, RecordField.FIRST_CHANGE)) | 0,
  );
  let count = 0;
  let failure: Selection['failure'];
  const passedUpTo = lastPassedOffset(cursor);
  const lastEvent = messages.ofRecord(last, RecordField.FIRST_EVENT) | 0;
  for (let event = messages.ofRecord(first, RecordField.FIRST_EVENT) | 0; event < lastEvent && !failure; event++) {
    const record = messages.ofEvent(event, EventField.RECORD) | 0;
    const kind = messages.ofEvent(event, EventField.KIND) | 0;
    const shard = messages.shards[record] as string;
    const transaction = messages.transactions[event] as string | null;
    boundaries.enter(shard);
    if (kind !== EventKind.CHANGES) {
      boundaries.addControl(kind, messages.ofEvent(event, EventField.TIME), transaction);
      continue;
    }
    const offset = messages.ofRecord(record, RecordField.OFFSET);
    const lastChange = messages.ofEvent(event + 1, EventField.FIRST_CHANGE) | 0;
    for (let at = messages.ofEvent(event, EventField.FIRST_CHANGE) | 0; at < lastChange; at++) {
      const change = messages.changes[at] as Change;
      if (offset <= passedUpTo && hasPassed(cursor, { shard, offset, index: change.index })) continue;
      let item: Change | undefined;
      try {
        item = cursor.skips && isSkipped(cursor, offset, change.index) ? undefined : selector(change);
      } catch (error) {
        failure = { change, error: toRelayError(error) };
        break;
      }
      boundaries.addChange(change, transaction, offset, item !== undefined);
      if (item) items[count++] = item;
    }
  }
  items.length = count;
  return { items, boundaries: boundaries.take(), failure };
}
