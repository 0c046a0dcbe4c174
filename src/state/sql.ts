import { createHash } from 'node:crypto';
import { RelayError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';
import { type Database, DatabaseError, exclusively, type Session } from '../database/database.js';

const TABLE = '_dts_relay_state';

/**
 * Stores each document as one row, in a table that is created on first use. `id` is a hash of the key, so that no
 * collation can treat two keys as equal.
 */
export class SqlStore implements Store {
  constructor(
    private readonly database: Database,
    private readonly textType: string,
  ) {}

  async read(key: string, signal: AbortSignal): Promise<Versioned | undefined> {
    const sql = `SELECT version, document FROM ${TABLE} WHERE id = '${idOf(key)}'`;
    const [row] = await this.use(signal, async (session) => (await session.query(sql)).rows);
    if (!row) return undefined;
    try {
      return { version: Number(row.version), value: JSON.parse(row.document ?? '') };
    } catch {
      throw new RelayError('STATE_UNREADABLE', {
        message: `The row "${key}" of ${TABLE} at ${this.database.address} is damaged.`,
        nextStep: 'Restore it from a backup, or give the relay a new name and a start.',
      });
    }
  }

  swap(key: string, version: number | undefined, value: Json, signal: AbortSignal): Promise<boolean> {
    const { text } = this.database.quote;
    const document = text(JSON.stringify(value));
    const sql =
      version === undefined
        ? `INSERT INTO ${TABLE} (id, name, version, document) VALUES ('${idOf(key)}', ${text(key)}, 1, ${document})`
        : `UPDATE ${TABLE} SET version = version + 1, document = ${document} WHERE id = '${idOf(key)}' AND version = ${version}`;
    return this.use(signal, async (session) => {
      try {
        return (await session.query(sql)).count === 1;
      } catch (error) {
        const isRefusedInsert = version === undefined && error instanceof DatabaseError && error.kind === 'data';
        // If the row exists now, another call inserted it first.
        const existing = `SELECT version FROM ${TABLE} WHERE id = '${idOf(key)}'`;
        if (isRefusedInsert && (await session.query(existing)).rows.length > 0) return false;
        throw error;
      }
    });
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async use<T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    const { database, textType } = this;
    const create = `CREATE TABLE IF NOT EXISTS ${TABLE} (id CHAR(64) PRIMARY KEY, name ${textType}, version BIGINT NOT NULL, document ${textType})`;
    try {
      return await database.use(signal, (session) =>
        work(session).catch(async (error) => {
          if (!(error instanceof DatabaseError && error.kind === 'statement')) throw error;
          await exclusively(session, TABLE, () => session.query(create));
          return work(session);
        }),
      );
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      throw new RelayError(error.kind === 'transient' ? 'STATE_UNAVAILABLE' : 'STATE_REFUSED', {
        message: `Cannot use the state database at ${database.address}: ${error.message}.`,
        nextStep: `Check that state.url names a database that is up, and whose user may create, read and write ${TABLE}.`,
      });
    }
  }
}

function idOf(key: string): string {
  return createHash('sha256').update(key).digest('hex');
}
