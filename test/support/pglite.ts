import { afterAll, beforeAll } from 'vitest';
import { startPglite } from '../../src/cli/demo/pglite.js';

const POSTGRES_SCHEMAS = `SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$'`;

export async function resetPostgres(sql) {
  for (const [name] of await sql(POSTGRES_SCHEMAS)) await sql(`DROP SCHEMA "${name.replaceAll('"', '""')}" CASCADE`);
  await sql('CREATE SCHEMA public');
}

/** PostgreSQL in this process, for the length of a test file. */
export function usePglite() {
  const server = { type: 'postgres', home: 'public', reset: () => resetPostgres(server.sql) };
  beforeAll(async () => void Object.assign(server, await startPglite()), 60_000);
  afterAll(() => server.close?.());
  return server;
}
