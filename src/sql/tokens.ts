import { grouped, MAX_DDL_TOKENS } from '../core/limits.js';

export interface Token {
  /** `name` is in backticks, or under ANSI_QUOTES in double quotes. */
  readonly kind: 'word' | 'name' | 'string' | 'symbol';
  /** This excludes quotes and escapes. */
  readonly text: string;
}

export class SqlSyntaxError extends Error {}

/** The source's version and `sql_mode` decide these rules for reading a statement's text. */
export interface Lexing {
  readonly noBackslashEscapes?: boolean;
  readonly ansiQuotes?: boolean;
  /** The server is too old, or from the wrong vendor, to run the comments that only some servers run. */
  readonly skipsVersionedComments?: boolean;
}

const IGNORED = /[ \t-\r]+|#[^\n]*|--(?=\s|$)[^\n]*|\*\//y;
// MySQL runs what is inside /*!50100 … */, so only the marks around it are dropped.
const VERSIONED = /\/\*M?!(?:\d{5,6})?/y;
/** MariaDB ignores the comments for MySQL 5.7 and later, and MySQL ignores those for MariaDB. */
const RUN_BY_ALL = /^\/\*!(?:[0-4]\d{4}|50[0-6]\d\d)?$/;
const WORD = /\d+(?:\.\d+(?:e[+-]?\d+)?|e[+-]\d+)|[\w$\u0080-\uffff]+/iy;
const PIECES_AT_ONCE = 4096;
const ESCAPES: Readonly<Record<string, string>> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
};

/** Splits a statement as MySQL does, one token at a time. */
export function* mysqlTokens(sql: string, lexing: Lexing = {}): Generator<Token, undefined> {
  const matchAt = (pattern: RegExp, position: number): string | undefined => {
    pattern.lastIndex = position;
    return pattern.exec(sql)?.[0];
  };
  for (let position = 0, count = 0; position < sql.length; ) {
    const character = sql.charAt(position);
    const mark = character === '/' ? matchAt(VERSIONED, position) : undefined;
    const isRun = mark !== undefined && (!lexing.skipsVersionedComments || RUN_BY_ALL.test(mark));
    const ignored = isRun ? mark : matchAt(IGNORED, position);
    if (ignored) {
      position += ignored.length;
    } else if (sql.startsWith('/*', position)) {
      const end = sql.indexOf('*/', position + 2);
      if (end === -1) throw new SqlSyntaxError('a comment is not closed');
      position = end + 2;
    } else if (++count > MAX_DDL_TOKENS) {
      throw new SqlSyntaxError(`it has more than ${grouped(MAX_DDL_TOKENS)} words and symbols`);
    } else if ('`\'"'.includes(character)) {
      const isName = character === '`' || (character === '"' && lexing.ansiQuotes === true);
      const { text, end } = readQuoted(sql, position, !isName && !lexing.noBackslashEscapes);
      position = end;
      yield { kind: isName ? 'name' : 'string', text };
    } else {
      const word = matchAt(WORD, position);
      position += word?.length ?? 1;
      yield word ? { kind: 'word', text: word } : { kind: 'symbol', text: character };
    }
  }
  return undefined;
}

function readQuoted(sql: string, start: number, hasEscapes: boolean): { text: string; end: number } {
  const quote = sql.charAt(start);
  // Pieces are joined in groups, because a string that grows by one character at a time takes 32 bytes for each.
  let text = '';
  const pieces: string[] = [];
  for (let position = start + 1, from = position; position < sql.length; position++) {
    const character = sql.charAt(position);
    if (character !== quote && (character !== '\\' || !hasEscapes)) continue;
    pieces.push(sql.slice(from, position));
    const next = sql.charAt(++position);
    if (character === quote && next !== quote) return { text: text + pieces.join(''), end: position };
    if (pieces.push(ESCAPES[next] ?? next) > PIECES_AT_ONCE) text += pieces.splice(0).join('');
    from = position + 1;
  }
  throw new SqlSyntaxError('a quote is not closed');
}

/** Holds a position in a statement's tokens, with the basic steps of a parser. */
export class TokenCursor {
  private position = 0;

  constructor(private readonly tokens: readonly Token[]) {}

  get next(): Token | undefined {
    return this.tokens[this.position];
  }

  take(): Token {
    const token = this.tokens[this.position++];
    if (!token) throw new SqlSyntaxError('it ends too early');
    return token;
  }

  /** Skips these keywords or symbols, given in upper case, if they all come next. */
  accept(...texts: string[]): boolean {
    const areNext = this.sees(...texts);
    if (areNext) this.position += texts.length;
    return areNext;
  }

  /** This is like `accept`, but does not move the cursor. */
  sees(...texts: string[]): boolean {
    return texts.every((text, i) => {
      const token = this.tokens[this.position + i];
      return (token?.kind === 'word' || token?.kind === 'symbol') && token.text.toUpperCase() === text;
    });
  }

  seesAny(...texts: string[]): boolean {
    return texts.some((text) => this.sees(text));
  }

  acceptAny(...texts: string[]): string | undefined {
    return texts.find((text) => this.accept(text));
  }

  expect(...texts: string[]): void {
    if (!this.accept(...texts)) throw new SqlSyntaxError(`"${texts.join(' ')}" was expected`);
  }

  expectAny(...texts: string[]): string {
    return this.acceptAny(...texts) ?? this.refuse();
  }

  /** Every word must have been read: one that is left could change what the statement does. */
  expectEnd(): void {
    if (this.next) this.refuse();
  }

  refuse(): never {
    throw new SqlSyntaxError(this.next ? 'it has a clause that dts-relay does not know' : 'it ends too early');
  }

  /** Reads items that are separated by commas. */
  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  /** Returns all the remaining tokens. */
  ahead(): readonly Token[] {
    return this.tokens.slice(this.position);
  }

  /** Reads a quoted string, with any charset before it and any adjacent strings after it. */
  string(): string {
    if (this.next?.kind === 'word' && /^(?:n|_\w+)$/i.test(this.next.text)) this.take();
    if (this.next?.kind !== 'string') this.refuse();
    let text = '';
    while (this.next?.kind === 'string') text += this.take().text;
    return text;
  }

  /** Tells whether the cursor is at the end of one item of a list. */
  get isAtItemEnd(): boolean {
    const { next } = this;
    return !next || (next.kind === 'symbol' && ',);'.includes(next.text));
  }

  /** Skips a pair of brackets, and returns a cursor on what is inside them. */
  group(): TokenCursor {
    this.expect('(');
    const start = this.position;
    for (let depth = 1; depth > 0; ) {
      const { kind, text } = this.take();
      if (kind === 'symbol') depth += text === '(' ? 1 : text === ')' ? -1 : 0;
    }
    return new TokenCursor(this.tokens.slice(start, this.position - 1));
  }

  /** Skips one token, or one group in brackets. */
  skipTerm(): void {
    if (this.sees('(')) this.group();
    else this.take();
  }

  /** A string is accepted too, as MySQL does for a charset, an engine or a user. */
  name(): string {
    const token = this.take();
    if (token.kind === 'symbol') throw new SqlSyntaxError(`a name was expected, not "${token.text}"`);
    return token.text;
  }
}
