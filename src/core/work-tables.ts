// Online schema changes fill a copy of a table, and then put the copy in its place. This file knows the copies' names.
import type { TableName } from './change.js';

export type SchemaTool = 'gh-ost' | 'pt-online-schema-change' | 'DMS';

export interface WorkTable {
  /** This is the table that is being changed. */
  readonly owner: TableName;
  readonly tool: SchemaTool;
  /** `copy` replaces the owner, `old` is the owner after that, and `log` holds the tool's own records. */
  readonly role: 'copy' | 'old' | 'log';
}

const NAMES: readonly (readonly [RegExp, SchemaTool, WorkTable['role']])[] = [
  [/^_(.+)_gho$/is, 'gh-ost', 'copy'],
  [/^_(.+?)(?:_\d{14})?_del$/is, 'gh-ost', 'old'],
  [/^_(.+)_gh[ck]$/is, 'gh-ost', 'log'],
  // This tool adds underscores in front until it finds a free name.
  [/^_+(.+)_new$/is, 'pt-online-schema-change', 'copy'],
  [/^_+(.+)_old$/is, 'pt-online-schema-change', 'old'],
  [/^tp_\d+_ogt_(.+)$/is, 'DMS', 'copy'],
  [/^tp_\d+_del_(.+)$/is, 'DMS', 'old'],
  [/^tp_\d+_ogl_(.+)$/is, 'DMS', 'log'],
];

/** People use these names for a copy when they swap tables by hand. */
const COPY_BY_HAND = /^(?:(.+)_(?:new|tmp|temp|shadow)|(?:new|tmp|temp)_(.+))$/is;

/** Recognises a work table by its name. A name alone proves nothing about the table's rows. */
export function workTableOf({ database, name }: TableName): WorkTable | undefined {
  for (const [pattern, tool, role] of NAMES) {
    const owner = pattern.exec(name)?.[1];
    if (owner !== undefined) return { owner: { database, name: owner }, tool, role };
  }
  return undefined;
}

/** Returns the table that this one may replace, judging by its name. */
export function replacedBy(table: TableName): TableName | undefined {
  const work = workTableOf(table);
  if (work) return work.role === 'copy' ? work.owner : undefined;
  const [, before, after] = COPY_BY_HAND.exec(table.name) ?? [];
  const name = before ?? after;
  return name === undefined ? undefined : { database: table.database, name };
}
