import type { TableName } from '../../core/change.js';
import { configError } from '../../core/errors.js';
import { matches, parseTablePattern } from '../../core/table-pattern.js';
import type { SinkContext } from '../catalog.js';
import type { MirrorOptions } from './options.js';

export interface Into {
  readonly schema: string | undefined;
  readonly table: string;
}

/** Split before the names go in, since those may hold dots of their own. */
export function parseInto(text: string, key: string): Into {
  const parts = text.split('.');
  if (parts.length > 2 || parts.includes('') || /[{}]/.test(text.replace(/\{(?:database|table)\}/g, ''))) {
    throw configError(
      `${key} is not of the form schema.table or table.`,
      'Each part may hold {database} and {table}, as in "{database}.{table}".',
    );
  }
  return { schema: parts.length === 2 ? parts[0] : undefined, table: parts.at(-1) as string };
}

/** Returns seconds east of UTC. */
export function parseZone(text: string, key: string): number {
  const [whole, sign, hours = 0, minutes = 0] =
    /^(?:z|utc|(?:utc)?([+-])(\d\d?)(?::?([0-5]\d))?)$/i.exec(text.trim()) ?? [];
  if (whole && Number(hours) <= 14) return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60);
  throw configError(`${key} is not an offset from UTC.`, 'Write it as in "+08:00".');
}

/** The copies that gh-ost and pt-online-schema-change work on. */
const WORK_TABLE = /^_.+_(?:gho|ghc|ghk|del|new|old)$/s;

/** A mirror's options, checked and with their defaults. */
export class Settings {
  readonly into: Into;
  readonly isHistory: boolean;
  readonly deletes: 'hard' | 'soft' | 'ignore';
  readonly zoneSeconds: number | undefined;
  /** Tables that have not been seen yet may go to the same target. */
  readonly mayMerge: boolean;
  /** `into` names both parts, so two tables in one target is an accident. */
  readonly keepsApart: boolean;
  private readonly keys: readonly { matches(table: TableName): boolean; columns: readonly string[] }[];

  constructor(
    readonly options: MirrorOptions,
    readonly context: SinkContext,
  ) {
    const { key, patterns = [] } = context;
    this.isHistory = options.mode === 'history';
    const into = options.into ?? (this.isHistory ? 'change_history' : '{database}.{table}');
    this.into = parseInto(into, `${key}.into`);
    this.deletes = this.isHistory ? 'hard' : (options.deletes ?? 'hard');
    const zone = options.sourceTimeZone;
    this.zoneSeconds = zone === undefined ? undefined : parseZone(zone, `${key}.sourceTimeZone`);

    const included = patterns.map((text) => parseTablePattern(text, key)).filter(({ excludes }) => !excludes);
    const isFixed = (part: 'database' | 'table'): boolean =>
      into.includes(`{${part}}`) ||
      (new Set(included.map((pattern) => pattern[part].source)).size === 1 &&
        !included[0]?.[part].source.includes('.*'));
    this.mayMerge = !(isFixed('database') && isFixed('table'));
    this.keepsApart = into.includes('{database}') && into.includes('{table}');

    const keys = Array.isArray(options.key) ? [] : Object.entries(options.key ?? {});
    this.keys = keys.map(([text, columns]) => {
      const pattern = parseTablePattern(text, `${key}.key`);
      return { columns, matches: (table) => matches(pattern, table) };
    });
  }

  /** A key given for a table takes the place of its own. A bare list is for the tables that have none. */
  keyOf(table: TableName, hasOwn: boolean): readonly string[] | undefined {
    const { key } = this.options;
    if (Array.isArray(key)) return hasOwn ? undefined : key;
    return this.keys.find(({ matches }) => matches(table))?.columns;
  }

  isWorkTable({ name }: TableName): boolean {
    return !this.options.workTables && WORK_TABLE.test(name);
  }

  isMirrored(table: TableName): boolean {
    return !this.isWorkTable(table) && (this.context.selects?.(table) ?? true);
  }
}
