// A load reads the source as it is now, which may be ahead of the stream. This file holds what follows from that.
import type { TableName } from '../core/change.js';
import type { SourceTable } from '../core/table-source.js';
import { parseDdl } from '../sql/ddl/statement.js';
import { createdColumns } from './columns.js';
import { factsOf, forgetDefinition, type SchemaRegistry, type TableFacts, updateFacts } from './facts.js';
import type { TableStates } from './states.js';

/** A table is reloaded at once this often. After that, each reload waits twice as long as the one before. */
const PROMPT_RELOADS = 3;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 3_600_000;
/** A table that keeps going stale takes at most about a fifth of the source's time. */
const WAIT_PER_LOAD = 4;

/** Tells whether the sink's rows of the table may already show a change with this source time. */
export function mayBeLoaded(
  { registry, states }: { readonly registry: SchemaRegistry; readonly states: TableStates },
  table: TableName,
  time: number,
): boolean {
  return states.loadOf(table)?.phase === 'loading' || time <= (factsOf(registry, table)?.loadedAt ?? -1);
}

/** Counts one more reload, and returns when it may begin if that is not at once. */
export function nextReload(
  { reloads }: Pick<TableFacts, 'reloads'>,
  now: number,
): { reloads: TableFacts['reloads']; readyAt?: number } {
  const recent = reloads && now - reloads.at < 3 * LONGEST_WAIT_MS ? reloads : undefined;
  const { count = 0, lastedMs = 0 } = recent ?? {};
  const waitMs = Math.max(FIRST_WAIT_MS * 2 ** (count - PROMPT_RELOADS), WAIT_PER_LOAD * lastedMs);
  return {
    reloads: { ...recent, count: count + 1, at: now },
    readyAt: count < PROMPT_RELOADS ? undefined : now + Math.ceil(Math.min(waitMs, LONGEST_WAIT_MS)),
  };
}

/** Takes the table's present definition in place of what the stream has told. Earlier DDL makes it stale again. */
export function learnDefinition(registry: SchemaRegistry, table: SourceTable, time: number): void {
  const ddl = parseDdl(table.definition, table.database);
  forgetDefinition(registry, table);
  const definition = ddl.kind === 'create' && {
    ...createdColumns(ddl, { time, sqlMode: [] }),
    isWhole: true as const,
    engine: ddl.engine,
  };
  const foreignKeys = table.foreignKeys.length > 0 ? table.foreignKeys : undefined;
  updateFacts(registry, table, { ...definition, foreignKeys, doubt: undefined, gap: undefined });
}
