import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { awaitPort, freePort } from '../../test/servers/ports.js';

const NOBODY = 65534;

/** Debian's PostgreSQL with its default settings, so that a commit waits for the disk. */
export async function startPostgres() {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  const folder = mkdtempSync(join(tmpdir(), 'dts-relay-bench-postgres-'));
  // It refuses to run as root.
  const user = { cwd: folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  execFileSync(join(bin, 'initdb'), ['-D', '.', '-U', 'bench', '-A', 'trust', '-E', 'UTF8', '--no-locale', '-N'], user);
  const port = await freePort();
  const child = spawn(join(bin, 'postgres'), ['-D', '.', '-h', '127.0.0.1', '-p', String(port), '-k', ''], {
    ...user,
    stdio: 'ignore',
  });
  const remove = () => {
    child.kill('SIGQUIT');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.on('exit', remove);
  await awaitPort(port, AbortSignal.timeout(30_000));
  const client = await connectOnceReady(port);
  return {
    type: 'postgres' as const,
    port,
    /** Rows as arrays of PostgreSQL's own text. */
    sql: async (text: string): Promise<string[][]> => (await client.query({ text, rowMode: 'array' })).rows,
    async stop() {
      await client.end();
      await Promise.all([once(child, 'exit'), child.kill('SIGQUIT')]);
      process.off('exit', remove);
      remove();
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export const postgresUrl = (port: number): string => `postgres://bench@127.0.0.1:${port}/postgres`;

const STARTING_UP = '57P03';

async function connectOnceReady(port: number): Promise<pg.Client> {
  const client = new pg.Client({
    connectionString: postgresUrl(port),
    options: '-c timezone=UTC',
    types: { getTypeParser: () => String },
  });
  try {
    await client.connect();
    return client;
  } catch (error) {
    if (error.code !== STARTING_UP) throw error;
    return connectOnceReady(port);
  }
}
