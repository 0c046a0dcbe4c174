import { type Cursor, parseExpression, parseSelectList } from '../expression/index.js';
import { JobFault, type Place } from './fault.js';
import { parseNames, parseObjectName } from './names.js';
import type { Query, Select, View } from './statements.js';

const MAX_DEPTH = 100;
const ONE_AT_A_TIME =
  'A relay filters and reshapes one change at a time. Do this part downstream, or keep it in Flink.';

/** Each entry has the keywords that begin a clause, and its name for the error. */
const UNSUPPORTED: readonly (readonly [readonly string[], string])[] = [
  [['GROUP', 'BY'], 'GROUP BY'],
  [['ORDER', 'BY'], 'ORDER BY'],
  [['OVER', '('], 'a window (OVER)'],
  [['SELECT', 'DISTINCT'], 'DISTINCT'],
  ...['TUMBLE', 'HOP', 'SESSION', 'CUMULATE'].map((name) => [[name, '('], `a window (${name})`] as const),
  ...'JOIN HAVING LIMIT FETCH WINDOW QUALIFY INTERSECT EXCEPT MINUS LATERAL VALUES MATCH_RECOGNIZE'
    .split(' ')
    .map((word) => [[word], word] as const),
];
const BY_FIRST_WORD = new Map(UNSUPPORTED.map((entry) => [entry[0][0], entry]));

function unsupported(place: Place, what: string): JobFault {
  return new JobFault(place, `The query uses ${what}, which a relay cannot run.`, ONE_AT_A_TIME);
}

/** Reads the query that ends a statement. */
export function parseQuery(cursor: Cursor): Query {
  refuseClauses(cursor);
  return query(cursor, 0);
}

/** Looks ahead, so that `COUNT(*) … GROUP BY` is refused for its grouping and not only for its function. */
function refuseClauses(cursor: Cursor): void {
  const found = new Map<string, Place>();
  for (let ahead = 0; cursor.peek(ahead).kind !== 'end' && cursor.peek(ahead).keyword !== ';'; ahead++) {
    const token = cursor.peek(ahead);
    if (token.kind === 'hint')
      throw new JobFault(token, 'A hint is not supported.', "Put its options in the table's WITH clause.");
    const [words, what] = BY_FIRST_WORD.get(token.keyword) ?? [];
    const isThere = words?.every((word, i) => cursor.peek(ahead + i).keyword === word);
    if (what && isThere && !found.has(what)) found.set(what, token);
  }
  for (const place of found.values()) throw unsupported(place, [...found.keys()].join(' and '));
}

function query(cursor: Cursor, depth: number): Query {
  const place = cursor.position;
  if (depth > MAX_DEPTH) throw new JobFault(place, `The query is nested more than ${MAX_DEPTH} deep.`, 'Simplify it.');
  const views = cursor.accept('WITH') ? cursor.list(() => namedQuery(cursor, depth)) : [];
  const parts: (Select | Query)[] = [];
  do parts.push(cursor.is('(') ? bracketed(cursor, depth) : select(cursor, depth));
  while (cursor.accept('UNION', 'ALL'));
  if (cursor.is('UNION')) throw unsupported(cursor.position, 'UNION without ALL');
  return { place, views, parts };
}

function bracketed(cursor: Cursor, depth: number): Query {
  cursor.expect('(');
  const inner = query(cursor, depth + 1);
  cursor.expect(')');
  return inner;
}

function namedQuery(cursor: Cursor, depth: number): View {
  const name = parseObjectName(cursor);
  const columns = cursor.is('(') ? parseNames(cursor) : undefined;
  cursor.expect('AS');
  return { name, columns, query: bracketed(cursor, depth) };
}

function select(cursor: Cursor, depth: number): Select {
  const place = cursor.position;
  cursor.expect('SELECT');
  const items = parseSelectList(cursor);
  cursor.expect('FROM');
  if (cursor.is('TABLE')) throw unsupported(cursor.position, 'a table function');
  const from = cursor.is('(') ? bracketed(cursor, depth) : parseObjectName(cursor);
  const alias = cursor.accept('AS') || cursor.isAtName ? cursor.name() : undefined;
  if (cursor.is(',')) throw unsupported(cursor.position, 'a JOIN (several tables in FROM)');
  return { place, items, from, alias, where: cursor.accept('WHERE') ? parseExpression(cursor) : undefined };
}
