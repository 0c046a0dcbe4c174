import { type Position, SqlError } from './tree.js';

export interface Token extends Position {
  /** `name` is in backticks, `binary` is X'…', and `hint` is a comment that begins with a plus sign. */
  readonly kind: 'word' | 'name' | 'string' | 'binary' | 'number' | 'symbol' | 'hint' | 'end';
  /** This excludes quotes and escapes. */
  readonly text: string;
  /** For a word or a symbol, this is its text in upper case. Otherwise it is empty. */
  readonly keyword: string;
}

const MAX_TEXT_LENGTH = 2 << 20;

// \s covers the byte order mark and the no-break spaces; the rest are the invisible ones that web pages add.
const IGNORED = /[\s\u0085\u180e\u200b\u2060]+|(?:--|\/\/)[^\r\n]*/y;
const WORD = /[\p{L}_$][\p{L}\p{M}\p{N}_$]*/uy;
const NUMBER = /(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?/iy;
const SYMBOL = /<>|!=|<=|>=|\|\||=>|./suy;
const QUOTED = /`|(?:x|u&)?'/iy;

/** Splits text as Flink does. The last token is always an `end`. */
export function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];
  let index = sql.startsWith('\ufeff') ? 1 : 0;
  let line = 1;
  let lineStart = index;
  const here = (): Position => ({ line, column: index - lineStart + 1 });
  const match = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = index;
    return pattern.exec(sql)?.[0];
  };
  const moveTo = (end: number): void => {
    for (; index < end; index++) {
      if (sql[index] === '\n' || (sql[index] === '\r' && sql[index + 1] !== '\n')) {
        line++;
        lineStart = index + 1;
      }
    }
  };
  const add = (kind: Token['kind'], text: string, end = index + text.length): void => {
    const keyword = kind === 'word' || kind === 'symbol' ? text.toUpperCase() : '';
    tokens.push({ kind, text, keyword, line, column: index - lineStart + 1 });
    moveTo(end);
  };
  const addMatch = (kind: Token['kind'], pattern: RegExp): boolean => {
    const text = match(pattern);
    if (text) add(kind, text);
    return text !== undefined;
  };

  if (sql.length > MAX_TEXT_LENGTH) throw new SqlError(`the text is longer than ${MAX_TEXT_LENGTH} characters`, here());
  while (index < sql.length) {
    const ignored = match(IGNORED);
    const opening = ignored ? undefined : match(QUOTED)?.toUpperCase();
    if (ignored) {
      moveTo(index + ignored.length);
    } else if (opening) {
      const { text, end } = readQuoted(sql, index + opening.length - 1, here());
      const kind = opening === '`' ? 'name' : opening === "X'" ? 'binary' : 'string';
      add(kind, opening === "U&'" ? unescapeUnicode(text, here()) : text, end);
    } else if (sql.startsWith('/*', index)) {
      const end = sql.indexOf('*/', index + 2);
      if (end === -1) throw new SqlError('a comment is not closed', here());
      if (sql[index + 2] === '+') add('hint', sql.slice(index + 3, end), end + 2);
      else moveTo(end + 2);
    } else if (!addMatch('word', WORD) && !addMatch('number', NUMBER)) {
      addMatch('symbol', SYMBOL);
    }
  }
  add('end', '');
  return tokens;
}

function readQuoted(sql: string, start: number, at: Position): { text: string; end: number } {
  const quote = sql.charAt(start);
  let end = sql.indexOf(quote, start + 1);
  while (end !== -1 && sql[end + 1] === quote) end = sql.indexOf(quote, end + 2);
  if (end === -1) throw new SqlError(`a ${quote === '`' ? 'backtick' : 'quote'} is not closed`, at);
  return { text: sql.slice(start + 1, end).replaceAll(quote + quote, quote), end: end + 1 };
}

function unescapeUnicode(text: string, at: Position): string {
  return text.replace(/\\(\\|[0-9a-f]{4})?/gi, (_, code: string | undefined) => {
    if (!code) throw new SqlError("a backslash in U&'…' needs four hexadecimal digits", at);
    return code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 16));
  });
}
