// Splits any statement into clauses, and keeps each token's position. Masks need this even for DDL that cannot be
// parsed.
import type { DdlChange } from '../core/change.js';

export interface Token {
  /** `quoted` is in double quotes, which hold a name or a string, depending on the session's SQL mode. */
  readonly kind: 'word' | 'name' | 'quoted' | 'string' | 'number' | 'symbol' | 'comment';
  /** For a name, this excludes the quotes. */
  readonly text: string;
  /** For a word or a symbol, this is its text in upper case. Otherwise it is empty. */
  readonly keyword: string;
  readonly start: number;
  readonly end: number;
}

export interface Clauses {
  /** An ALTER TABLE or a CREATE TABLE is split at its commas. Any other statement is one clause. */
  readonly clauses: readonly (readonly Token[])[];
  readonly comments: readonly Token[];
  readonly verb: 'ALTER TABLE' | 'CREATE TABLE' | 'RENAME' | undefined;
}

// MySQL runs what is inside /*!50100 … */, so those marks are no comment.
const IGNORED = /\s+|\/\*M?!\d*|\*\//y;
const PLAIN: readonly (readonly [Token['kind'], RegExp])[] = [
  ['comment', /#[^\n]*|--(?=\s|$)[^\n]*|\/\*.*?(?:\*\/|$)/sy],
  ['number', /(?:0x[\da-f]+|0b[01]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)(?![\w$\u0080-\uffff])/iy],
  ['word', /[\w$\u0080-\uffff]+/y],
];
const VERB = /^(?:(ALTER|CREATE) (?:(?:OR|REPLACE|TEMPORARY|ONLINE|OFFLINE|IGNORE) )*TABLE|RENAME) /;

export function clausesOf({ sql, settings }: DdlChange): Clauses {
  const mode = settings?.sqlMode;
  let read = tokensOf(sql, !mode?.includes('NO_BACKSLASH_ESCAPES'), mode);
  if (!mode && !read.isClosed) read = tokensOf(sql, false, mode);
  const tokens = read.tokens.filter(({ kind }) => kind !== 'comment');
  const opening = tokens.slice(0, 6).map(({ keyword }) => keyword);
  const [whole, first] = VERB.exec(`${opening.join(' ')} `) ?? [];
  const verb = whole === undefined ? undefined : first ? (`${first} TABLE` as Clauses['verb']) : 'RENAME';
  return {
    clauses: first ? split(tokens, first === 'CREATE') : [tokens],
    comments: read.tokens.filter(({ kind }) => kind === 'comment'),
    verb,
  };
}

export function isName(token: Token | undefined): token is Token {
  return token?.kind === 'word' || token?.kind === 'name' || token?.kind === 'quoted';
}

function tokensOf(
  sql: string,
  hasEscapes: boolean,
  mode: readonly string[] = [],
): { tokens: Token[]; isClosed: boolean } {
  const tokens: Token[] = [];
  let start = 0;
  let isClosed = true;
  const lengthOf = (pattern: RegExp): number => {
    pattern.lastIndex = start;
    return pattern.exec(sql)?.[0].length ?? 0;
  };
  while (start < sql.length) {
    const quote = sql.charAt(start);
    const ignored = lengthOf(IGNORED);
    if (ignored > 0) {
      start += ignored;
    } else if ('`\'"'.includes(quote)) {
      const holdsName = quote === '`' || (quote === '"' && mode.includes('ANSI_QUOTES'));
      const closing = closingQuote(sql, start, hasEscapes && !holdsName);
      isClosed = closing < sql.length;
      const kind = holdsName && isClosed ? 'name' : quote === '"' ? 'quoted' : 'string';
      const text = sql.slice(start + 1, closing).replaceAll(quote + quote, quote);
      tokens.push({ kind, text, keyword: '', start, end: closing + 1 });
      start = closing + 1;
    } else {
      const [kind = 'symbol', pattern] = PLAIN.find(([, candidate]) => lengthOf(candidate) > 0) ?? [];
      const end = start + (pattern ? lengthOf(pattern) : 1);
      const text = sql.slice(start, end);
      tokens.push({ kind, text, keyword: kind === 'word' || kind === 'symbol' ? text.toUpperCase() : '', start, end });
      start = end;
    }
  }
  return { tokens, isClosed };
}

function closingQuote(sql: string, opening: number, hasEscapes: boolean): number {
  for (let at = opening + 1; at < sql.length; at++) {
    if (sql[at] === '\\' && hasEscapes) at++;
    else if (sql[at] === sql[opening] && sql[++at] !== sql[opening]) return at - 1;
  }
  return sql.length;
}

/** In a CREATE TABLE, the text before the column list is one clause, and so is the text after it. */
function split(tokens: readonly Token[], isCreate: boolean): Token[][] {
  const clauses: Token[][] = [[]];
  let depth = 0;
  let lists = 0;
  for (const token of tokens) {
    const { keyword } = token;
    if (keyword === '(' && depth++ === 0) lists++;
    const isInList = isCreate ? depth === 1 && lists === 1 : depth === 0;
    if (keyword === ')') depth--;
    const endsClause = keyword === ',' || (isCreate && (keyword === '(' || keyword === ')'));
    if (isInList && endsClause) clauses.push([]);
    else clauses.at(-1)?.push(token);
  }
  return clauses;
}
