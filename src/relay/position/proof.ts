import type { OffsetRange, PartitionLog } from '../../core/broker.js';
import { readFrom } from '../reading/chunk.js';
import { recordFrom } from '../reading/records.js';
import type { Cursor } from './cursor.js';
import { type Proof, proofOf } from './watermarks.js';

/**
 * `expired` means that retention has passed the cursor. `below` means either that, or that another log with higher
 * offsets has replaced the old one under the same cluster id.
 */
export type CursorCheck = 'proven' | 'expired' | 'below' | 'replaced';

/** Checks whether the cursor's offsets still mean what they did when it was saved. */
export async function checkCursor(cursor: Cursor, log: PartitionLog, range: OffsetRange): Promise<CursorCheck> {
  if (cursor.topic !== undefined || cursor.cluster !== log.cluster || cursor.offset > range.end) return 'replaced';
  const proofs = new Map<number, Proof>();
  for (const { proof } of [cursor, ...cursor.marks]) {
    if (proof && proof.offset >= range.earliest) proofs.set(proof.offset, proof);
  }
  for (const { offset, checksum, timestamp } of proofs.values()) {
    const record = offset < range.end ? await recordFrom(log, offset) : undefined;
    if (record?.offset !== offset || proofOf(record).checksum !== checksum) return 'replaced';
    // Another log can have the same bytes there, after other records.
    if ((timestamp ?? record.timestamp) !== record.timestamp) return 'replaced';
  }
  if (readFrom(cursor) >= range.earliest) return 'proven';
  return proofs.size > 0 ? 'expired' : 'below';
}
