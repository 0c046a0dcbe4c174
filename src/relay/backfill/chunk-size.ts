import type { Cell } from '../../core/change.js';

const CHUNK_CHARACTERS = 1024 * 1024;
const MAX_CHUNK_ROWS = 5000;

/** Chooses how many rows to read at a time, so that a chunk of wide rows stays small. */
export class ChunkSize {
  next = 100;

  /** `limit` rows were asked for. */
  note(rows: readonly Cell[][], limit: number): void {
    let characters = 1;
    for (const row of rows) for (const cell of row) characters += 16 + (typeof cell === 'string' ? cell.length : 0);
    this.next = Math.ceil(Math.min(MAX_CHUNK_ROWS, 8 * limit, (CHUNK_CHARACTERS * (rows.length || 1)) / characters));
  }
}
