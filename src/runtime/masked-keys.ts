// A key that is omitted, redacted or partly hidden no longer tells rows apart, so a sink would merge them.
import type { Table, TableName } from '../core/change.js';
import { RelayError } from '../core/errors.js';
import type { SinkPlan } from '../core/plan.js';
import { matches, parseTablePattern } from '../core/table-pattern.js';
import type { Masks } from '../masks/masks.js';
import { tellsRowsApart } from '../masks/rows.js';
import { parseKeyTemplate } from '../sinks/redis/settings.js';

type ByTable = Readonly<Record<string, readonly string[]>>;

/** Lists the output columns that the sink's own options use as a key. */
export function keyInOptions({ type, options }: SinkPlan, table: TableName, hasOwnKey: boolean): readonly string[] {
  const matching = (lists: unknown): (readonly string[])[] =>
    Object.entries((lists ?? {}) as ByTable).flatMap(([text, list]) =>
      matches(parseTablePattern(text, 'key'), table) ? [list] : [],
    );
  switch (type) {
    case 'postgres':
    case 'mysql':
      if (Array.isArray(options.key)) return hasOwnKey ? [] : options.key;
      return matching(options.key)[0] ?? [];
    case 'jdbc':
      return (options.key as readonly string[] | undefined) ?? [];
    case 'kafka':
      return (options.key as ByTable | undefined)?.fields ?? [];
    case 'redis':
      return matching(options.keys)
        .flat()
        .flatMap((template) => parseKeyTemplate(template, 'keys'))
        .flatMap((part) => (typeof part === 'string' ? [] : part.column));
    default:
      return [];
  }
}

export function keyNames({ key, columns }: Table): string[] {
  return key?.flatMap((index) => columns[index]?.name ?? []) ?? [];
}

/** `columns` are the source columns that a key is made from. `key` is the sink's path in the configuration. */
export function checkKey(masks: Masks, table: TableName, columns: readonly string[], key: string): void {
  const column = columns.find((name) => !tellsRowsApart(masks.maskOf(table, name)));
  if (column === undefined) return;
  const kind = masks.maskOf(table, column)?.kind;
  const rule = masks.rulesOf(table, column).find((candidate) => candidate.kind === kind);
  const setting = kind === 'omit' ? `${key}.omit` : `${key}.mask`;
  throw new RelayError('TRANSFORM_FAILED', {
    message: `Column ${column} is part of the key of ${table.database}.${table.name}, and "${rule?.text}" in ${setting} gives it ${kind}, so rows could no longer be told apart.`,
    nextStep: `Give it hash in ${key}.mask, with a maskKey, and take it out of the stricter rule. Or name another key in primaryKey. The next call then goes on from this change.`,
  });
}
