import { loadCommand } from '../../core/commands.js';
import { label } from '../../schema/names.js';
import type { Catalog } from './stored/catalog.js';

/** Returns what needs a person: the findings of guards, and the tables that a load or a check has left unproven. */
export function warningsOf(catalog: Catalog): string[] {
  const accepted = catalog.states.records
    .all()
    .flatMap(({ table, record: { accepted, load } }) => (accepted?.by && !load ? [{ table, ...accepted }] : []));
  const reported = catalog.findings().map((status) => ({ ...status, by: 'check' }));
  const unproven = [...accepted, ...reported]
    .filter(({ table }) => catalog.selects(table))
    .map(({ table, reason, by }) => {
      const remedy = by === 'check' ? ` To make it equal to the source, run ${loadCommand(table)}.` : '';
      return `${label(table)} may differ from the source: ${reason}.${remedy}`;
    });
  return [...catalog.entries.all().flatMap(({ record }) => record.warnings ?? []), ...unproven];
}
