import { createHash, type Hash } from 'node:crypto';
import { type Change, cellOf, hasImage, type RowChange, type Side } from '../../core/change.js';
import { isLongText, quotedPieces } from '../../core/long-text.js';
import { CellRow } from '../../kernel/cell-row.js';

/** A row of this size is hashed cell by cell, since making its JSON would take far longer than hashing it. */
const LARGE_ROW_BYTES = 16 * 1024;

/** Identifies a change in any cluster. It uses nothing from Kafka or from the counters of DTS. This is a stored format. */
export function fingerprint(change: Change): string {
  const { position, time } = change.origin;
  const jsonOf = (content: readonly unknown[]): string => JSON.stringify([change.op, position, time, content]);
  const hash = createHash('sha256');
  if (change.op === 'ddl') hash.update(jsonOf([change.database, change.sql]));
  else {
    const names = [change.table.database, change.table.name, change.row];
    if (isLarge(change)) {
      hashImage(hash.update(`${jsonOf(names).slice(0, -2)},`), change, 'before');
      hashImage(hash.update(','), change, 'after');
      hash.update(']]');
    } else hash.update(jsonOf([...names, change.before, change.after]));
  }
  return hash.digest('base64url').slice(0, 22);
}

function isLarge(change: RowChange): boolean {
  if (change instanceof CellRow && change.size > LARGE_ROW_BYTES) return true;
  return [change.before, change.after].some((image) => image?.some(isLongText));
}

/** Hashes what `JSON.stringify` would give for the image. */
function hashImage(hash: Hash, change: RowChange, side: Side): void {
  if (!hasImage(change, side)) {
    hash.update('null');
    return;
  }
  const row = change instanceof CellRow ? change : undefined;
  const count = row ? row.countOf(side) : (change[side]?.length ?? 0);
  hash.update('[');
  for (let column = 0; column < count; column++) {
    if (column > 0) hash.update(',');
    const entry = row?.entryOf(side, column) ?? 0;
    if (row?.sizeOf(entry)) {
      hash.update(row.slab.bytes.subarray(row.startOf(entry), row.startOf(entry) + row.sizeOf(entry)));
      continue;
    }
    const cell = cellOf(change, side, column);
    for (const piece of isLongText(cell) ? quotedPieces(cell) : [JSON.stringify(cell ?? null)]) hash.update(piece);
  }
  hash.update(']');
}
