import type { TableName } from '../../core/change.js';
import { factsOf, updateFacts } from '../../schema/facts.js';
import { shapedBy, sourceNamesOf } from '../../schema/shape.js';
import { withoutUnchecked } from './ddl/pending.js';
import { type Catalog, isPrivate } from './stored/catalog.js';
import type { Entry } from './stored/entries.js';

/** The table goes on without proof, and takes whatever columns its next row has. */
export async function acceptTable(catalog: Catalog, table: TableName, reason: string, isShown = true): Promise<void> {
  const { entries, registry, states, settings } = catalog;
  if (factsOf(registry, table)) updateFacts(registry, table, { hasAllRows: undefined });
  const entry = catalog.entry(table);
  if (entry && isPrivate(entry.target)) return abandon(catalog, entry);
  // A load that is still to begin makes up for what is given up here, unless it removes nothing.
  const load = states.loadOf(table);
  const isAwaited = load !== undefined && load.phase !== 'loading' && !load.isFirst;
  if (!catalog.selects(table) || !isShown || isAwaited) return;
  // The operator has still to answer what a check has found.
  const by = states.records.get(table)?.accepted?.by === 'check' ? 'check' : undefined;
  states.accept(table, { reason, at: settings.context.clock.now(), mayReshape: true, by });
  if (!entry) return;
  const unproven = { shapedBy: undefined, madeWith: undefined, keptDeleted: undefined };
  entries.set(table, withBaseline(catalog, { ...withoutUnchecked(entry), ...unproven }));
}

/** Drops a staged table, which can no longer prove a swap. */
export async function abandon(catalog: Catalog, { source, target }: Entry): Promise<void> {
  if (factsOf(catalog.registry, source)) updateFacts(catalog.registry, source, { hasAllRows: undefined });
  catalog.entries.set(source, undefined);
  await catalog.drop(target);
}

/** The present settings become those of the table's rows. */
export function withBaseline(catalog: Catalog, entry: Entry): Entry {
  const { context, deletes } = catalog.settings;
  return {
    ...entry,
    shapedBy: entry.isComplete
      ? shapedBy(context.shaping, entry.source, sourceNamesOf(catalog.registry, entry.source, entry))
      : undefined,
    keptDeleted: deletes === 'hard' ? undefined : deletes,
    wasLeftOut: undefined,
  };
}
