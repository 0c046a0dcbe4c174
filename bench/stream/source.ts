import type { Row, RowImages } from '../../src/sandbox/events.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import type { Workload } from './tables.js';

export const SEED = 8128;
const FIRST_SECOND = 1_767_600_000;
const CHANGES_A_SECOND = 1000;

export interface SourceChange extends RowImages {
  readonly op: 'insert' | 'update' | 'delete';
}

/** A table that changes: 60% updates, 30% inserts and 10% deletes, each of any live row alike. */
export class Source {
  readonly rows: Row[] = [];
  /** For each id, how many changes there had been once it was inserted. Ids rise from 1. */
  readonly insertedAt = [0];
  count = 0;
  private readonly dice = new SeededRandom(SEED);

  constructor(private readonly workload: Workload) {}

  get time(): number {
    return FIRST_SECOND + Math.floor(this.count / CHANGES_A_SECOND);
  }

  next(): SourceChange {
    const { dice, rows, time, workload } = this;
    const roll = dice.below(10);
    this.count++;
    if (roll < 3 || rows.length === 0) {
      const after = workload.create(dice, this.insertedAt.length, time);
      this.insertedAt.push(this.count);
      rows.push(after);
      return { op: 'insert', before: null, after };
    }
    const at = dice.below(rows.length);
    const before = rows[at];
    if (roll < 9) {
      rows[at] = workload.update(dice, before, time);
      return { op: 'update', before, after: rows[at] };
    }
    rows[at] = rows.at(-1);
    rows.pop();
    return { op: 'delete', before, after: null };
  }
}

/** What the table holds after so many changes, by id. */
export function rowsAfter(workload: Workload, changes: number): Row[] {
  const source = new Source(workload);
  while (source.count < changes) source.next();
  return source.rows.sort((a, b) => Number(a.id) - Number(b.id));
}
