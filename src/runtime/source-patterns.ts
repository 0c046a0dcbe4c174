// This check of `doctor` compares a sink's routes and masks with the tables of the source.
import { configError } from '../core/errors.js';
import type { TableSource } from '../core/table-source.js';
import type { Inspector } from '../relay/masking/mask-types.js';
import type { Route } from '../relay/relay.js';

/** Each table costs a few queries, and a check has ten seconds. */
const ENOUGH_TABLES = 200;

/**
 * Throws for a pattern that matches nothing, and for a mask that makes a key ambiguous. Returns a summary otherwise.
 */
export async function checkPatterns(
  { name, tables }: Route,
  inspector: Inspector,
  source: TableSource,
  signal: AbortSignal,
): Promise<string> {
  const selected = (await source.list(signal)).filter((table) => tables.selectsTable(table));
  for (const table of selected) inspector.noteName(table);
  for (const [count, table] of selected.filter(inspector.needsColumns).entries()) {
    if (count >= ENOUGH_TABLES && tables.log.unmatchedIn('masks').length === 0) break;
    const described = await source.describe(table, signal);
    if (described) inspector.inspect(described);
  }

  const faults = [
    ...tables.log.unmatchedIn('routes').map((pattern) => `The route for "${pattern}" applies to no table`),
    ...tables.log.unmatchedIn('masks').map((pattern) => `The mask for "${pattern}" matches no column`),
  ];
  if (faults.length === 0) return 'each route and mask matches the source';
  throw configError(
    faults.map((fault) => `${fault} that sink "${name}" gets from the source.`).join(' '),
    'Correct the spelling or remove the pattern, and check that the user of backfill.url may SELECT from that table.',
  );
}
