import type { Cursor } from '../expression/index.js';
import type { Name } from './statements.js';

/** Reads the name of a table or a view, and drops Flink's default catalog and database from it. */
export function parseObjectName(cursor: Cursor): Name {
  const place = cursor.position;
  const parts = [cursor.name()];
  while (cursor.accept('.')) parts.push(cursor.name());
  return { text: parts.join('.').replace(/^(?:default_catalog\.)?default_database\./, ''), place };
}

/** Reads a list of names in brackets. */
export function parseNames(cursor: Cursor): Name[] {
  cursor.expect('(');
  const names = cursor.list(() => ({ place: cursor.position, text: cursor.name() }));
  cursor.expect(')');
  return names;
}
