import { type Cursor, reading } from './cursor.js';
import { parseDataType } from './data-types.js';
import { parseExpression } from './parse.js';
import { type ColumnDefinition, type SelectItem, SqlError } from './tree.js';

export function parseSelectList(input: string | Cursor): SelectItem[] {
  return reading(input, (cursor) => {
    if (cursor.is('DISTINCT')) throw cursor.error('DISTINCT is not supported');
    cursor.accept('ALL');
    return cursor.list(() => selectItem(cursor));
  });
}

function selectItem(cursor: Cursor): SelectItem {
  const at = cursor.position;
  let ahead = 0;
  while (cursor.peek(ahead + 1).keyword === '.') ahead += 2;
  if (cursor.peek(ahead).keyword === '*') {
    const qualifier: string[] = [];
    while (!cursor.accept('*')) {
      qualifier.push(cursor.name());
      cursor.expect('.');
    }
    return { kind: 'star', ...(qualifier.length > 0 && { qualifier }), at };
  }
  const expression = parseExpression(cursor);
  const alias = cursor.accept('AS') || cursor.isAtName ? cursor.name() : undefined;
  return { kind: 'item', expression, ...(alias !== undefined && { alias }), at };
}

/**
 * `other` is tried first at each item. It reads an item that is not a column, such as a WATERMARK, and returns true.
 */
export function parseColumnList(input: string | Cursor, other?: (cursor: Cursor) => boolean): ColumnDefinition[] {
  return reading(input, (cursor) => {
    const columns = cursor.list(() => (other?.(cursor) ? [] : [parseColumn(cursor)])).flat();
    const names = new Set<string>();
    for (const { name, at } of columns) {
      if (names.has(name)) throw new SqlError(`the column ${name} is declared twice`, at);
      names.add(name);
    }
    return columns;
  });
}

function parseColumn(cursor: Cursor): ColumnDefinition {
  const at = cursor.position;
  if (cursor.is('PRIMARY', 'KEY') || cursor.is('WATERMARK', 'FOR')) throw cursor.expected('a column');
  const column = columnBody(cursor, { name: cursor.name(), at });
  if (cursor.accept('COMMENT')) cursor.string();
  return column;
}

function columnBody(cursor: Cursor, named: Pick<ColumnDefinition, 'name' | 'at'>): ColumnDefinition {
  if (cursor.accept('AS')) return { kind: 'computed', ...named, expression: parseExpression(cursor) };
  const type = parseDataType(cursor);
  const notNull = !cursor.accept('NULL') && cursor.accept('NOT', 'NULL');
  if (cursor.accept('METADATA')) {
    const key = cursor.accept('FROM') ? cursor.string() : named.name;
    return { kind: 'metadata', ...named, type, key, ...(cursor.accept('VIRTUAL') && { virtual: true }) };
  }
  if (cursor.accept('CONSTRAINT')) cursor.name();
  const primaryKey = cursor.accept('PRIMARY', 'KEY');
  if (primaryKey) cursor.expect('NOT', 'ENFORCED');
  return { kind: 'physical', ...named, type, ...(notNull && { notNull }), ...(primaryKey && { primaryKey }) };
}
