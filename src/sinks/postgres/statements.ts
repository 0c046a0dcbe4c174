// Every value is a parameter. No statement is prepared, since a pooler may give us another connection each time.
import type { Session } from '../../database/database.js';
import { quote } from '../../database/postgres.js';
import { qualified, type Rows } from '../mirror/target/dialect.js';
import { textsOf } from '../mirror/target/statement-rows.js';
import { textArrays } from './arrays.js';

/** These are the rows of a statement, as SQL. */
interface Source {
  /** This is a relation for FROM or USING. A single row needs none. */
  readonly relation: string | undefined;
  /** There is an expression for each column. */
  readonly values: readonly string[];
  readonly parameters: readonly unknown[];
}

/** Many rows go as one array for each column, so that no row count is too many. One row is quicker to plan without. */
function sourceOf({ columns, rows }: Rows): Source {
  if (rows.count === 1) {
    const values = columns.map(({ baseType }, i) => `$${i + 1}::text::${baseType}`);
    return { relation: undefined, values, parameters: textsOf(rows, columns.length).flat() };
  }
  return {
    // In FROM, `unnest` would first copy each array into a table of its own.
    relation: `(SELECT ${columns.map((_, i) => `unnest($${i + 1}::text[]) AS c${i}`).join(', ')}) AS v`,
    values: columns.map(({ baseType }, i) => `v.c${i}::${baseType}`),
    parameters: textArrays(rows, columns.length),
  };
}

function joined(word: string, { relation }: Source): string {
  return relation ? `${word} ${relation}` : '';
}

export function insert(session: Session, rows: Rows, keyLength: number): Promise<void> {
  const source = sourceOf(rows);
  const names = rows.columns.map(({ name }) => quote.name(name));
  const updates = names.slice(keyLength).map((name) => `${name} = EXCLUDED.${name}`);
  const action = updates.length > 0 ? `UPDATE SET ${updates.join(', ')}` : 'NOTHING';
  const conflict = keyLength > 0 ? ` ON CONFLICT (${names.slice(0, keyLength).join(', ')}) DO ${action}` : '';
  const values = source.values.join(', ');
  const given = source.relation ? `SELECT ${values} FROM ${source.relation}` : `VALUES (${values})`;
  return session.post(
    `INSERT INTO ${qualified(quote, rows.target)} (${names.join(', ')}) OVERRIDING SYSTEM VALUE ${given}${conflict}`,
    source.parameters,
  );
}

export async function update(session: Session, rows: Rows, keyLength: number): Promise<number> {
  const source = sourceOf(rows);
  const table = `${qualified(quote, rows.target)} AS t`;
  const pairs = rows.columns.map(({ name }, i) => `${quote.name(name)} = ${source.values[i]}`);
  const where = pairs
    .slice(0, keyLength)
    .map((pair) => `t.${pair}`)
    .join(' AND ');
  const sql =
    pairs.length > keyLength
      ? `UPDATE ${table} SET ${pairs.slice(keyLength).join(', ')} ${joined('FROM', source)} WHERE ${where}`
      : `SELECT FROM ${table}${joined(',', source)} WHERE ${where}`;
  return (await session.query(sql, source.parameters)).count;
}

export function deleteRows(session: Session, keys: Rows): Promise<void> {
  const source = sourceOf(keys);
  const where = keys.columns.map(({ name }, i) => `t.${quote.name(name)} = ${source.values[i]}`).join(' AND ');
  return session.post(
    `DELETE FROM ${qualified(quote, keys.target)} AS t ${joined('USING', source)} WHERE ${where}`,
    source.parameters,
  );
}
