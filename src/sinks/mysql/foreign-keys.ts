import type { Session } from '../../database/database.js';
import { quote } from '../../database/mysql.js';
import { shownForeignKeyLines } from '../../sql/ddl/constraints.js';
import { qualified, type StoredForeignKey, type TargetName } from '../mirror/target/dialect.js';
import { definitionOf, hasRight } from './describe.js';

export async function foreignKeys(session: Session, child: TargetName): Promise<StoredForeignKey[]> {
  if (!(await hasRight(session, 'REFERENCES'))) return [];
  const shown = shownForeignKeyLines(await definitionOf(session, child), { database: child.schema, name: child.name });
  return shown.map(({ key: { name = '', parent }, line }) => ({
    name,
    parent: { schema: parent.database, name: parent.name },
    definition: line.trim().replace(/,$/, ''),
  }));
}

export function dropForeignKey(session: Session, child: TargetName, { name }: StoredForeignKey): Promise<void> {
  return session.define(`ALTER TABLE ${qualified(quote, child)} DROP FOREIGN KEY ${quote.name(name)}`);
}

/** With the checks off, the server neither reads the rows nor copies the table. */
export async function addForeignKey(session: Session, child: TargetName, key: StoredForeignKey): Promise<void> {
  await session.query('SET foreign_key_checks = 0');
  try {
    await session.define(`ALTER TABLE ${qualified(quote, child)} ADD ${key.definition}`);
  } finally {
    await session.query('SET foreign_key_checks = 1');
  }
}
