import { changeId, changeSequence, type Origin, type Side } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';
import { type JsonWriter, literal } from './json-writer.js';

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

/** Opens an object with the id and the sequence. The last quote is left open. */
export function writeLabels(out: JsonWriter, { origin, index }: BatchItem, epoch: number, suffix: string): void {
  out.literal(ID);
  out.id(origin, index);
  if (suffix) out.text(suffix);
  out.literal(SEQUENCE);
  out.sequence(origin, index, epoch);
  if (suffix) out.text(suffix);
}

/** An update of the key can make two messages, and each half has its own id and sequence. */
export function suffixOf(half: Side | undefined): string {
  return half === undefined ? '' : half === 'before' ? '-1' : '-2';
}

/** Writes the members `transaction` and `position`, each after a comma. */
export function writeBinlogPlace(out: JsonWriter, origin: Origin): void {
  out.literal(TRANSACTION);
  if (origin.transaction === null) out.cell(null);
  else out.recurring(origin.transaction);
  out.literal(POSITION);
  out.cell(origin.position);
}
