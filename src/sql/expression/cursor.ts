import { type Token, tokenize } from './tokens.js';
import { type Position, SqlError } from './tree.js';

/** These words end an expression or begin a clause, so as names they need backticks. Flink reserves many more. */
const RESERVED = new Set(
  `ALL AND AS BETWEEN BY CASE CREATE CROSS DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FOR FROM FULL GROUP HAVING
   IN INNER INSERT INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE MINUS NATURAL NOT NULL ON OR
   ORDER OUTER OVER QUALIFY RIGHT SELECT SIMILAR TABLE THEN TO TRUE UNION UNKNOWN USING VALUES WHEN WHERE WINDOW WITH`.split(
    /\s+/,
  ),
);

/** Holds a position in a text's tokens, with the basic steps of a parser. Keywords are given in upper case. */
export class Cursor {
  private readonly tokens: readonly Token[];
  private index = 0;

  constructor(sql: string) {
    this.tokens = tokenize(sql);
  }

  get next(): Token {
    return this.peek(0);
  }

  get position(): Position {
    return { line: this.next.line, column: this.next.column };
  }

  get isAtEnd(): boolean {
    return this.next.kind === 'end';
  }

  /** Tells whether the next token is a name in backticks, or a word that is not reserved. */
  get isAtName(): boolean {
    return this.next.kind === 'name' || (this.next.kind === 'word' && !RESERVED.has(this.next.keyword));
  }

  peek(ahead: number): Token {
    return this.tokens[Math.min(this.index + ahead, this.tokens.length - 1)] as Token;
  }

  take(): Token {
    if (this.isAtEnd) throw this.error('the text ends too early');
    return this.tokens[this.index++] as Token;
  }

  /** Tells whether these keywords or symbols come next, in this order. */
  is(...keywords: string[]): boolean {
    return keywords.every((keyword, i) => this.peek(i).keyword === keyword);
  }

  accept(...keywords: string[]): boolean {
    const areNext = this.is(...keywords);
    if (areNext) this.index += keywords.length;
    return areNext;
  }

  acceptAny(...keywords: string[]): string | undefined {
    return keywords.find((keyword) => this.accept(keyword));
  }

  expect(...keywords: string[]): void {
    for (const keyword of keywords) if (!this.accept(keyword)) throw this.expected(`"${keyword}"`);
  }

  expectAny(...keywords: string[]): string {
    const found = this.acceptAny(...keywords);
    if (found === undefined) throw this.expected(`one of ${keywords.join(', ')}`);
    return found;
  }

  name(): string {
    if (this.isAtName && this.next.text !== '') return this.take().text;
    throw this.expected(this.next.kind === 'word' ? 'a name (in backticks, if it is a keyword)' : 'a name');
  }

  string(): string {
    if (this.next.kind !== 'string') throw this.expected('text in single quotes');
    return this.take().text;
  }

  /** Reads one or more items that are separated by commas. */
  list<Item>(item: () => Item): Item[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  error(reason: string, at: Position = this.next): SqlError {
    return new SqlError(reason, at);
  }

  expected(what: string): SqlError {
    return this.error(`${what} was expected, not ${describe(this.next)}`);
  }
}

function describe({ kind, text }: Token): string {
  if (kind === 'end') return 'the end of the text';
  if (kind === 'string' || kind === 'binary') return 'text in quotes';
  if (kind === 'hint') return 'a hint';
  if (text === '"') return 'a double quote: text goes in single quotes, and a name in backticks';
  return `"${text.slice(0, 40)}"`;
}

/** Given a text, this reads all of it. Given a cursor, it reads only as much as `read` takes. */
export function reading<Tree>(input: string | Cursor, read: (cursor: Cursor) => Tree): Tree {
  if (typeof input !== 'string') return read(input);
  const cursor = new Cursor(input);
  const tree = read(cursor);
  if (!cursor.isAtEnd) throw cursor.expected('the end of the text');
  return tree;
}
