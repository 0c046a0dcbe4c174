// The steps of one table's load, as the mirror sees them. The relay reads the source, and writes the rows in between.
import type { Origin, RowChange, Table, TableName } from '../../../core/change.js';
import type { LoadedTable, LoadRequest, LoadStart, MirrorNeeds } from '../../../core/mirror.js';
import { hiddenParentOf } from '../../../schema/cascades.js';
import { factsOf, updateFacts } from '../../../schema/facts.js';
import { learnDefinition } from '../../../schema/loads.js';
import { label } from '../../../schema/names.js';
import { acceptTable } from '../acceptance.js';
import { freeTarget } from '../ddl/kept.js';
import { TableChanges } from '../ddl/table-changes.js';
import { loadRefusal } from '../faults.js';
import { refuseOwnSource, refuseTriggers } from '../guards.js';
import { bind } from '../rows/binding.js';
import { cascadeSinkOf } from '../rows/child-rows.js';
import { keyIndexes } from '../rows/keys.js';
import type { Catalog } from '../stored/catalog.js';
import { blankEntry } from '../stored/entries.js';
import { TargetRows } from '../target-rows.js';
import { differenceFrom } from './checks.js';
import { hasForeignKeysToRestore, suspendForeignKeys } from './foreign-keys.js';
import { finishNewKey } from './new-key.js';
import { Reshape } from './reshape.js';
import { markStale, queueFirstLoad } from './stale-tables.js';

const EXPLICIT = 'a backfill was asked for';
const CHANGED = 'it has changed in the middle of a load';
const KEPT_UNMASKED =
  'the rows or columns that it keeps were made before an omit or mask, and may still show those values';
const IN_ORDER = { unordered: undefined, isReplay: false };

export function needsOf(catalog: Catalog): MirrorNeeds {
  const { states, settings, notes } = catalog;
  return {
    loads: states.loads().filter(({ table }) => catalog.selects(table)),
    listing: catalog.startsFull && settings.namesTables && notes.listedUnder !== settings.id,
    foreignKeys: hasForeignKeysToRestore(catalog),
  };
}

export function queueFirstLoads(catalog: Catalog, tables: readonly TableName[]): void {
  for (const table of tables) queueFirstLoad(catalog, table, false);
  catalog.note({ listedUnder: catalog.settings.id });
}

export async function beginLoad(catalog: Catalog, request: LoadRequest): Promise<LoadStart> {
  const { registry, states, settings } = catalog;
  const { source, shaped, id, isExplicit, hasBegun, awaitsDdl, readAt } = request;
  const load = states.loadOf(source);
  const isWanted = load ? load.id === id || (isExplicit && !hasBegun) : isExplicit;
  if (!isWanted || factsOf(registry, source)?.lastLoad === id) return 'obsolete';
  const differs = (await catalog.holds(source)) && (await differenceFrom(catalog, request)) !== undefined;
  const entry = catalog.entry(source);
  if (load?.id === id && load.phase === 'loading' && !differs) {
    if (entry) catalog.entries.set(source, { ...entry, sourceUniqueKeys: source.uniqueKeys });
    return 'going';
  }
  if (differs && awaitsDdl && entry?.isComplete && !states.isUnproven(source)) return 'differs';
  if (hasBegun) {
    // Only a new id makes sure that no later call goes on from where this load had come.
    await markStale(catalog, [source], { reason: CHANGED, isAsked: true });
    const stale = states.loadOf(source);
    if (stale) states.setLoad(source, { ...stale, id: undefined });
    return 'obsolete';
  }

  const begun = { ...load, id, reason: load?.reason ?? EXPLICIT, readyAt: undefined, isUnasked: undefined };
  const own = isExplicit ? { ...begun, isExplicit: true as const, isFirst: undefined } : begun;
  if (shaped) {
    const row = rowWithoutValues(shaped, readAt);
    await refuseOwnSource(catalog, [row]);
    await freeTarget(catalog, source);
    const key = keyNamesOf(catalog, request, shaped);
    // MySQL commits each step, and a table that is half altered can take no change.
    states.setLoad(source, { ...own, phase: differs || load?.phase === 'stale' ? 'stale' : 'queued' });
    await catalog.save();
    if (!(await reshape(catalog, request, shaped, key))) return 'unfinished';
  }
  states.setLoad(source, { ...own, phase: 'loading', begunAt: settings.context.clock.now() });
  learnDefinition(registry, source, readAt);
  updateFacts(registry, source, { loadedAt: readAt, hasAllRows: undefined });
  // This makes the target if it is missing, so that a table without rows is mirrored too.
  if (shaped) await bind(catalog, rowWithoutValues(shaped, readAt), loadedRowContext);
  return 'begun';
}

export async function endLoad(catalog: Catalog, request: LoadRequest, keptRows: string | undefined): Promise<boolean> {
  const { registry, states, entries, settings } = catalog;
  const { source, id, readAt } = request;
  const load = states.loadOf(source);
  if (load?.id !== id || load.phase !== 'loading') return true;
  const entry = catalog.entry(source);
  const target = entry && (await catalog.target(entry.target));
  if (entry?.awaitsKey && target && !(await finishNewKey(catalog, target, entry.key ?? []))) return false;
  if (entry) entries.set(source, { ...entry, awaitsKey: undefined, keepsUnmasked: undefined });

  const now = settings.context.clock.now();
  const { reloads } = factsOf(registry, source) ?? {};
  const lastedMs = now - (load.begunAt ?? now);
  updateFacts(registry, source, { loadedAt: readAt, lastLoad: id, reloads: reloads && { ...reloads, lastedMs } });
  states.endLoad(source);
  const kept = load.isFirst ? undefined : await new TargetRows(catalog).whyRowsAreLeft(source, keptRows);
  const reason =
    (entry?.keepsUnmasked && KEPT_UNMASKED) ??
    (kept && `it may have rows that the source lacks, which a load cannot remove, since ${kept}`) ??
    (await hiddenParentOf(cascadeSinkOf(catalog), source));
  if (reason) states.accept(source, { reason, at: now, by: 'load' });
  else if (!states.isAccepted(source)) updateFacts(registry, source, { hasAllRows: true });
  return true;
}

export async function giveUpLoad(
  catalog: Catalog,
  table: TableName,
  reason: string | undefined,
  by: 'operator' | 'load',
): Promise<void> {
  const { registry, states, settings } = catalog;
  if (!states.loadOf(table)) return;
  states.endLoad(table);
  if (reason === undefined) updateFacts(registry, table, { hasAllRows: true });
  else if (by === 'operator') await acceptTable(catalog, table, reason);
  // The stream may have shown the table's beginning since the load was queued.
  else if (!factsOf(registry, table)?.hasAllRows)
    states.accept(table, { reason, at: settings.context.clock.now(), by });
}

/** The target goes only if the stream has told that the table is gone, since a missing right looks the same. */
export async function noteMissing(catalog: Catalog, table: TableName): Promise<'untold' | 'kept' | undefined> {
  const { registry, states, settings } = catalog;
  const load = states.loadOf(table);
  const { gone } = registry.get(table) ?? {};
  const isHeld = await catalog.holds(table);
  if (load && !gone && (isHeld || factsOf(registry, table)?.hasRows)) return 'untold';
  if (!load || !gone || !isHeld || load.phase === 'queued') return void states.endLoad(table);
  const isShared = settings.mayMerge && (await catalog.mergedWith(table)).length > 0;
  if (load.isLastCopy || isShared) return 'kept';
  await suspendForeignKeys(catalog, catalog.targetNameOf(table), gone.at);
  const context = { ...IN_ORDER, time: gone.at, sender: undefined, skips: [], isReplayFor: () => false };
  await (await new TableChanges(catalog, context).plan({ kind: 'dropped', table })).run?.();
  return void states.endLoad(table);
}

export function noteRead({ registry }: Catalog, { source, readAt }: LoadedTable): void {
  updateFacts(registry, source, { loadedAt: readAt });
}

const loadedRowContext = {
  partitionCount: 1,
  shard: '',
  allowsOlderShapes: false,
  isReplay: false,
  isRebuilt: false,
  isLoaded: true,
  isInLoad: true,
};

function rowWithoutValues(table: Table, time: number): RowChange {
  return {
    op: 'insert',
    table,
    before: null,
    after: null,
    index: 0,
    row: 0,
    origin: { time, snapshot: true } as Origin,
  };
}

/** Notes the source's unique indexes in the table's entry, and returns the key that its rows will have. */
function keyNamesOf(catalog: Catalog, { source }: LoadedTable, shaped: Table): string[] {
  const readKey = source.isKeyedByIndex && source.key?.map((index) => source.columns[index]?.name ?? '');
  const key = keyIndexes(catalog, shaped, readKey)?.map((index) => shaped.columns[index]?.name ?? '');
  if (!key) throw loadRefusal(`the sink's select leaves ${label(source)} without a key`, 'Select its key columns too.');
  const entry = catalog.entry(source) ?? blankEntry(source, catalog.targetNameOf(source), 'expected');
  catalog.entries.set(source, { ...entry, readKey, sourceUniqueKeys: source.uniqueKeys });
  return key;
}

async function reshape(
  catalog: Catalog,
  { source, readAt }: LoadedTable,
  shaped: Table,
  key: string[],
): Promise<boolean> {
  const entry = catalog.entry(source) ?? blankEntry(source, catalog.targetNameOf(source), 'expected');
  const target = await catalog.target(entry.target);
  if (!target) {
    const { readKey, sourceUniqueKeys, formerTargets } = entry;
    const blank = blankEntry(source, entry.target, 'expected');
    catalog.entries.set(source, { ...blank, readKey, sourceUniqueKeys, formerTargets });
    return true;
  }
  refuseTriggers(catalog, source, target);
  await suspendForeignKeys(catalog, target, readAt);
  const origin = entry.origin === 'creating' ? 'created' : entry.origin === 'expected' ? 'found' : entry.origin;
  return new Reshape(catalog, { ...entry, origin }, shaped, key, await catalog.mergedWith(source)).run();
}
