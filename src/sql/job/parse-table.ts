import { type Cursor, parseColumnList, parseExpression } from '../expression/index.js';
import { JobFault } from './fault.js';
import { parseNames, parseObjectName } from './names.js';
import type { Excluded, Name, Option, Statement, TableDefinition } from './statements.js';

const LIKE_PARTS = ['CONSTRAINTS', 'GENERATED', 'METADATA', 'OPTIONS', 'PARTITIONS', 'DISTRIBUTION', 'WATERMARKS'];

/** Reads what follows `CREATE TABLE`. */
export function parseTable(cursor: Cursor): Statement {
  const ifNotExists = cursor.accept('IF', 'NOT', 'EXISTS');
  const name = parseObjectName(cursor);
  const schema = cursor.is('(') ? parseSchema(cursor) : { columns: [], primaryKey: undefined };
  if (cursor.accept('COMMENT')) cursor.string();
  if (cursor.is('PARTITIONED') || cursor.is('DISTRIBUTED'))
    throw new JobFault(cursor.position, `${cursor.next.keyword} BY is not supported.`, 'Remove it.');
  const options = cursor.accept('WITH') ? parseOptions(cursor) : new Map();
  if (cursor.is('AS'))
    throw new JobFault(
      cursor.position,
      'CREATE TABLE … AS is not supported.',
      'Declare the columns, and write INSERT INTO … SELECT.',
    );
  const like = cursor.accept('LIKE') ? { name: parseObjectName(cursor), excluded: parseExcluded(cursor) } : undefined;
  return { kind: 'table', table: { name, ...schema, options }, like, ifNotExists };
}

function parseSchema(cursor: Cursor): Pick<TableDefinition, 'columns' | 'primaryKey'> {
  const keys: Name[][] = [];
  cursor.expect('(');
  const columns = parseColumnList(cursor, () => {
    // A watermark is ignored, because only windows and joins use one.
    if (cursor.accept('WATERMARK', 'FOR')) {
      cursor.name();
      cursor.expect('AS');
      parseExpression(cursor);
      return true;
    }
    if (cursor.accept('CONSTRAINT')) cursor.name();
    if (!cursor.accept('PRIMARY', 'KEY')) return false;
    keys.push(parseNames(cursor));
    cursor.expect('NOT', 'ENFORCED');
    return true;
  });
  cursor.expect(')');
  for (const column of columns)
    if (column.kind === 'physical' && column.primaryKey) keys.push([{ text: column.name, place: column.at }]);
  const [primaryKey, [second] = []] = keys;
  if (second)
    throw new JobFault(
      second.place,
      'The table has two primary keys.',
      'Write one, as in PRIMARY KEY (a, b) NOT ENFORCED.',
    );
  return { columns, primaryKey };
}

/** These errors quote no token, because after a misplaced quote it could be part of a password. */
function parseOptions(cursor: Cursor): Map<string, Option> {
  const fault = (): JobFault =>
    new JobFault(
      cursor.position,
      "The options are not of the form ('name' = 'value', …).",
      "Look for a missing comma, a full-width comma or a curly quote. Inside a value, write ' twice.",
    );
  const text = (): string => {
    if (cursor.next.kind !== 'string') throw fault();
    return cursor.string();
  };
  const options = new Map<string, Option>();
  if (!cursor.accept('(')) throw fault();
  while (!cursor.accept(')')) {
    const place = cursor.position;
    const name = text();
    if (!cursor.accept('=')) throw fault();
    // As in Flink, the last value of a repeated option wins.
    options.set(name, { value: text(), place });
    if (!cursor.accept(',') && !cursor.is(')')) throw fault();
  }
  return options;
}

function parseExcluded(cursor: Cursor): Excluded {
  const excluded = new Set<string>();
  if (!cursor.accept('(')) return excluded;
  while (!cursor.accept(')')) {
    const isLeft = cursor.expectAny('INCLUDING', 'EXCLUDING', 'OVERWRITING') === 'EXCLUDING';
    const part = cursor.expectAny('ALL', ...LIKE_PARTS);
    for (const each of part === 'ALL' ? LIKE_PARTS : [part]) excluded[isLeft ? 'add' : 'delete'](each);
  }
  return excluded;
}
