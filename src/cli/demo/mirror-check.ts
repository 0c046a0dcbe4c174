import type { Cell } from '../../core/change.js';
import type { Row } from '../../sandbox/events.js';
import { DATABASE, TABLES } from '../../sandbox/shop-schema.js';
import type { LocalPostgres } from './pglite.js';

interface TableCheck {
  readonly name: string;
  readonly rows: number;
  /** Counts the rows that only the source or only the mirror has, when every cell is compared. */
  readonly different: number;
}

export async function checkMirror(postgres: LocalPostgres, rowsOf: (table: string) => Row[]): Promise<TableCheck[]> {
  const checks: TableCheck[] = [];
  for (const name of Object.keys(TABLES)) {
    const source = rowsOf(name);
    const columns = Object.keys(source[0] ?? {});
    const mirrored = await postgres.sql(
      `SELECT ${columns.map((column) => `"${column}"`).join(', ')} FROM ${DATABASE}.${name}`,
    );
    const unmatched = new Set(
      source.map((row) => JSON.stringify(columns.map((column) => asPostgresText(row[column])))),
    );
    const surplus = mirrored.filter((row) => !unmatched.delete(JSON.stringify(row)));
    checks.push({ name, rows: mirrored.length, different: unmatched.size + surplus.length });
  }
  return checks;
}

function asPostgresText(cell: Cell): string | null {
  if (cell === null || cell === undefined) return null;
  const [, date, clock, fraction = '', zone] = /^(\d{4}-\d\d-\d\d)T([\d:]{8})(\.\d+)?(Z)?$/.exec(String(cell)) ?? [];
  return date ? `${date} ${clock}${fraction.replace(/0+$/, '')}${zone ? '+00' : ''}` : String(cell);
}
