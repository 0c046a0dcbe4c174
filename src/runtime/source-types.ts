import type { TableName } from '../core/change.js';
import { type Clock, withTimeout } from '../core/clock.js';
import type { SourceTable, TableSource } from '../core/table-source.js';
import { named } from '../schema/names.js';
import type { SinkContext } from '../sinks/context.js';

const ASK_MS = 2000;
const KEEP_MS = 30_000;

/** The stream must not depend on the source being reachable, so a failure only means that nothing is known. */
export function sourceLookups(
  source: TableSource,
  clock: Clock,
): Pick<SinkContext, 'describeSource' | 'identifySource' | 'sourceFoldsNames' | 'sourceHas'> {
  const answers = new Map<string, { readonly value: unknown; readonly at: number }>();
  let failedAt = Number.NEGATIVE_INFINITY;

  async function ask<T>(id: string, question: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const isFresh = clock.now() - Math.max(answers.get(id)?.at ?? failedAt, failedAt) < KEEP_MS;
    try {
      if (!isFresh) answers.set(id, { value: await withTimeout(clock, ASK_MS, question), at: clock.now() });
    } catch {
      failedAt = clock.now();
    }
    return answers.get(id)?.value as T | undefined;
  }

  const describeSource = (table: TableName): Promise<SourceTable | undefined> =>
    ask(JSON.stringify([table.database, table.name]), (signal) => source.describe(table, signal));

  return {
    describeSource,
    identifySource: () => ask('server', (signal) => source.identify(signal)),
    sourceFoldsNames: () => ask('folds', (signal) => source.foldsTableNames(signal)),
    async sourceHas(name, names, values) {
      const table = await describeSource(name);
      const columns = names.flatMap((column) => named(table?.columns ?? [], column) ?? []);
      if (!table || columns.length < names.length) return undefined;
      const keyed = { ...table, columns, key: columns.map((_, i) => i) };
      const rows = await withTimeout(clock, ASK_MS, (signal) => source.rows(keyed, values, signal)).catch(
        () => undefined,
      );
      return rows && rows.length > 0;
    },
  };
}
