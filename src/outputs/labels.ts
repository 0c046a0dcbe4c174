import { changeId, changeSequence, type Origin, type Side } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';
import { type JsonWriter, literal } from './json-writer.js';

const DASH = 0x2d;
const ID = literal('{"id":"');
const SEQUENCE = literal('","sequence":"');
const TRANSACTION = literal(',"transaction":');
const POSITION = literal(',"position":');

/** A commit mark has its last row's id and sequence with this suffix. It sorts after `-1`, `-2` and a tombstone's `-t`. */
export const MARK_SUFFIX = '-tx';

export function idOf(item: BatchItem): string {
  return item.op === 'commit' ? changeId(item) + MARK_SUFFIX : changeId(item);
}

export function sequenceOf(item: BatchItem, epoch: number): string {
  return item.op === 'commit' ? changeSequence(item, epoch) + MARK_SUFFIX : changeSequence(item, epoch);
}

/** Opens an object with the id and the sequence, as `changeId` and `changeSequence` spell them. The last quote is left open. */
export function writeLabels(out: JsonWriter, { origin, index }: BatchItem, epoch: number, suffix: string): void {
  out.literal(ID);
  out.digits(origin.partition, 1);
  out.char(DASH);
  out.digits(origin.offset, 1);
  out.char(DASH);
  out.digits(index, 1);
  out.char(DASH);
  out.base36(origin.time);
  out.char(DASH);
  out.base36(origin.checksum);
  if (suffix) out.text(suffix);
  out.literal(SEQUENCE);
  out.digits(epoch, 6);
  out.char(DASH);
  out.digits(origin.offset, 16);
  out.char(DASH);
  out.digits(index, 9);
  if (suffix) out.text(suffix);
}

/** An update of the key can make two messages, and each half has its own id and sequence. */
export function suffixOf(half: Side | undefined): string {
  return half === undefined ? '' : half === 'before' ? '-1' : '-2';
}

/** Writes the members `transaction` and `position`, each after a comma. */
export function writeBinlogPlace(out: JsonWriter, origin: Origin): void {
  out.literal(TRANSACTION);
  out.cell(origin.transaction);
  out.literal(POSITION);
  out.cell(origin.position);
}
