import { DatabaseError, type Session, StatementTimeout } from '../../database/database.js';
import { quote } from '../../database/postgres.js';
import { qualified, type StoredForeignKey, type TargetName } from '../mirror/target/dialect.js';

/** Checking the rows keeps the mirror's writes waiting, and must end within a call. */
const VALIDATE_MS = 3000;

// A partitioned table takes no foreign key that is NOT VALID.
const FOREIGN_KEYS = `SELECT conname AS name, pg_get_constraintdef(k.oid) AS definition, pn.nspname AS schema, p.relname AS parent
  FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
  WHERE n.nspname = $1 AND c.relname = $2 AND contype = 'f' AND conparentid = 0 AND c.relkind = 'r'
    AND has_table_privilege(confrelid, 'REFERENCES')`;

export async function foreignKeys(session: Session, { schema, name }: TargetName): Promise<StoredForeignKey[]> {
  const { rows } = await session.query(FOREIGN_KEYS, [schema, name]);
  return rows.map((row) => ({
    name: row.name ?? '',
    parent: { schema: row.schema ?? '', name: row.parent ?? '' },
    definition: row.definition ?? '',
  }));
}

export function dropForeignKey(session: Session, child: TargetName, { name }: StoredForeignKey): Promise<void> {
  return session.define(`ALTER TABLE ${qualified(quote, child)} DROP CONSTRAINT ${quote.name(name)}`);
}

/** A key that cannot be validated stays NOT VALID, in which state it still guards every new row. */
export async function addForeignKey(session: Session, child: TargetName, key: StoredForeignKey): Promise<void> {
  const [table, name] = [qualified(quote, child), quote.name(key.name)];
  await session.define(
    `ALTER TABLE ${table} ADD CONSTRAINT ${name} ${key.definition.replace(/ NOT VALID$/, '')} NOT VALID`,
  );
  const [{ timeout = '0' } = {}] = (await session.query("SELECT current_setting('statement_timeout') AS timeout")).rows;
  await session.query(`SET LOCAL statement_timeout = ${VALIDATE_MS}`);
  await session.define(`ALTER TABLE ${table} VALIDATE CONSTRAINT ${name}`).catch((error) => {
    if (!(error instanceof StatementTimeout || (error instanceof DatabaseError && error.kind === 'data'))) throw error;
  });
  await session.query(`SET LOCAL statement_timeout = ${quote.text(timeout ?? '0')}`);
}
