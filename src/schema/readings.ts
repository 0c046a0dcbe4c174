// The same text can mean different things under different SQL modes, and on different servers.

import { isDeepStrictEqual } from 'node:util';
import type { DdlChange } from '../core/change.js';
import { grouped, MAX_COLUMNS } from '../core/limits.js';
import { parseDdl } from '../sql/ddl/statement.js';
import type { Ddl } from '../sql/ddl/tree.js';
import type { Lexing } from '../sql/tokens.js';

type Statement = Pick<DdlChange, 'sql' | 'database' | 'settings'>;

/** Reads the statement in every way that the source may have. It is `opaque` unless they all agree. */
export function readStatement({ sql, database, settings }: Statement): Ddl {
  const choices = (mode: string, matters: boolean): boolean[] =>
    settings?.sqlMode ? [settings.sqlMode.includes(mode)] : matters ? [false, true] : [false];
  const modes = choices('NO_BACKSLASH_ESCAPES', sql.includes('\\')).flatMap((noBackslashEscapes) =>
    choices('ANSI_QUOTES', sql.includes('"')).map((ansiQuotes): Lexing => ({ noBackslashEscapes, ansiQuotes })),
  );
  const readings = (/\/\*M?!/.test(sql) ? [false, true] : [false]).flatMap((skipsVersionedComments) => {
    const all = modes.map((mode) => parseDdl(sql, database, { ...mode, skipsVersionedComments }));
    // The source ran the statement, so a mode in which it makes no sense was not the source's.
    const sound = all.filter((ddl) => ddl.kind !== 'opaque' || ddl.rows !== 'unknown');
    return sound.length > 0 ? sound : all.slice(0, 1);
  });

  const [first, ...others] = readings as [Ddl, ...Ddl[]];
  if ('alterations' in first && first.alterations.length > MAX_COLUMNS)
    return {
      kind: 'opaque',
      rows: 'unknown',
      reason: `it names more than ${grouped(MAX_COLUMNS)} columns`,
      tables: [first.table],
    };
  if (others.every((other) => isDeepStrictEqual(essenceOf(other), essenceOf(first)))) return first;
  const named = readings.map(tablesOf);
  const isNamed = readings.every((ddl, i) => named[i] || ddl.kind === 'harmless');
  return {
    kind: 'opaque',
    rows: 'unknown',
    isCreated: first.kind === 'create',
    reason: "its meaning depends on the source's SQL mode or version, which the stream does not tell",
    tables: isNamed ? named.flatMap((tables) => tables ?? []) : undefined,
  };
}

/** Returns the tables that a statement acts on, where it names them. */
export function tablesOf(ddl: Ddl): readonly { readonly database: string; readonly name: string }[] | undefined {
  if (ddl.kind === 'alter') return ddl.to ? [ddl.table, ddl.to] : [ddl.table];
  if (ddl.kind === 'create') return [ddl.table];
  if (ddl.kind === 'rename') return ddl.pairs.flat();
  return 'tables' in ddl ? ddl.tables : undefined;
}

/** A default touches stored rows only when its column is added to a table that exists. */
function essenceOf(ddl: Ddl): unknown {
  if (ddl.kind === 'harmless' || ddl.kind === 'indirection' || ddl.kind === 'droppedTrigger') return 'harmless';
  if (ddl.kind !== 'alter' && ddl.kind !== 'create') return ddl;
  const alterations = ddl.alterations.map((item) =>
    item.kind === 'drop' || (item.kind === 'add' && ddl.kind === 'alter')
      ? item
      : { ...item, column: item.column && { ...item.column, default: undefined } },
  );
  return { ...ddl, alterations, addsRule: undefined };
}
