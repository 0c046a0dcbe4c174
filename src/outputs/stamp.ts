// Tells the kernel's writer where a change is from. A decoder's row is asked for no origin, since making one is slow.
import type { FormatName, RowChange } from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import { EventField, EventFlag, type LogFile, RecordField } from '../core/messages.js';
import type { BatchItem } from '../core/sink.js';
import { CellRow } from '../kernel/cell-row.js';
import { Slot, Stamp } from '../kernel/layout.js';
import type { JsonWriter } from './json-writer.js';

/** These facts of an origin change the text around the values, so each combination has its own template. */
enum Trait {
  IS_TENCENT = 1,
  HAS_SHARD = 2,
  IS_SNAPSHOT = 4,
  IS_OUT_OF_ORDER = 8,
}

const TRAIT_BITS = 4;

/** Returns a number for the template of a change with these traits. `kind` is a small number for all else that counts. */
export function variantOf(traits: number, kind: number): number {
  return traits | (kind << TRAIT_BITS);
}

export function kindOf(op: RowChange['op']): number {
  return op === 'update' ? 0 : op === 'insert' ? 1 : 2;
}

let lastTime = Number.NaN;
let lastTimeText = '';

/** Returns the item's traits. */
export function stamp(out: JsonWriter, item: BatchItem, epoch: number): number {
  const traits = item instanceof CellRow ? stampRow(out, item) : stampOrigin(out, item);
  const numbers = out.stamp;
  const time = numbers[Stamp.TIME] as number;
  numbers[Stamp.INDEX] = item.index;
  numbers[Stamp.ROW] = item.op === 'ddl' || item.op === 'commit' ? 0 : item.row;
  numbers[Stamp.MILLIS] = time * 1000;
  numbers[Stamp.EPOCH] = epoch;
  if (time !== lastTime) [lastTime, lastTimeText] = [time, isoSeconds(time)];
  out.setSlot(Slot.TIME, lastTimeText);
  return traits;
}

function stampRow(out: JsonWriter, { messages, event }: CellRow): number {
  const record = messages.ofEvent(event, EventField.RECORD) | 0;
  const { prefix, suffix } = messages.files[event] as LogFile;
  const shard = messages.shards[record] as string;
  const numbers = out.stamp;
  numbers[Stamp.PARTITION] = messages.partition;
  numbers[Stamp.OFFSET] = messages.ofRecord(record, RecordField.OFFSET);
  numbers[Stamp.TIME] = messages.ofEvent(event, EventField.TIME);
  numbers[Stamp.CHECKSUM] = messages.ofEvent(event, EventField.CHECKSUM);
  numbers[Stamp.POSITION] = messages.ofEvent(event, EventField.POSITION);
  out.setSlot(Slot.TRANSACTION, messages.transactions[event] as string | null);
  out.setSlot(Slot.POSITION_PREFIX, prefix);
  out.setSlot(Slot.POSITION_SUFFIX, suffix);
  out.setSlot(Slot.SHARD, shard);
  const isSnapshot = (messages.ofEvent(event, EventField.FLAGS) & EventFlag.SNAPSHOT) !== 0;
  return traitsOf(messages.format, shard, isSnapshot);
}

function stampOrigin(out: JsonWriter, { origin }: BatchItem): number {
  const numbers = out.stamp;
  numbers[Stamp.PARTITION] = origin.partition;
  numbers[Stamp.OFFSET] = origin.offset;
  numbers[Stamp.TIME] = origin.time;
  numbers[Stamp.CHECKSUM] = origin.checksum;
  numbers[Stamp.POSITION] = -1;
  out.setSlot(Slot.TRANSACTION, origin.transaction);
  out.setSlot(Slot.POSITION_PREFIX, origin.position);
  out.setSlot(Slot.SHARD, origin.shard);
  return traitsOf(origin.format, origin.shard, origin.snapshot) | (origin.outOfOrder ? Trait.IS_OUT_OF_ORDER : 0);
}

function traitsOf(format: FormatName, shard: string, isSnapshot: boolean): number {
  return (
    (format === 'tencent-protobuf' ? Trait.IS_TENCENT : 0) |
    (shard === '' ? 0 : Trait.HAS_SHARD) |
    (isSnapshot ? Trait.IS_SNAPSHOT : 0)
  );
}
