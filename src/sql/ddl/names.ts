import type { TableName } from '../../core/change.js';
import type { Token, TokenCursor } from '../tokens.js';

/** Reads `table`, `.table` or `database.table`. */
export function readTableName(tokens: TokenCursor, database: string): TableName {
  if (tokens.accept('.')) return { database, name: tokens.name() };
  const first = tokens.name();
  return tokens.accept('.') ? { database: first, name: tokens.name() } : { database, name: first };
}

/** A column may be written with its table and database. The server refuses any but its own. */
export function readColumnName(tokens: TokenCursor): string {
  tokens.accept('.');
  let name = tokens.name();
  while (tokens.accept('.')) name = tokens.name();
  return name;
}

/** Takes every name among the tokens for a table's. It finds too many, and misses none. */
export function possibleTables(tokens: readonly Token[], database: string): TableName[] {
  const tables = new Map<string, TableName>();
  for (const [i, { kind, text }] of tokens.entries()) {
    if (kind === 'symbol') continue;
    const [before, dot] = [tokens[i - 2], tokens[i - 1]];
    const isQualified = dot?.kind === 'symbol' && dot.text === '.' && before !== undefined && before.kind !== 'symbol';
    // In `FROM .t`, the word before the dot is no database.
    const home = isQualified && !/^(?:from|join|into|table|update)$/i.test(before.text) ? before.text : database;
    tables.set(JSON.stringify([home, text]), { database: home, name: text });
  }
  return [...tables.values()];
}

export function skipCondition(tokens: TokenCursor): boolean {
  return tokens.accept('IF', 'EXISTS') || tokens.accept('IF', 'NOT', 'EXISTS');
}

/** Skips MariaDB's limit on the wait for a lock. */
export function skipWait(tokens: TokenCursor): void {
  if (tokens.acceptAny('WAIT', 'NOWAIT') === 'WAIT') tokens.take();
}
