import { once } from 'node:events';
import { createRequire } from 'node:module';
import { type AddressInfo, createServer } from 'node:net';
import { configError } from '../../core/errors.js';

export interface LocalPostgres {
  readonly url: string;
  /** Returns each row as an array of text. */
  sql(text: string): Promise<(string | null)[][]>;
  close(): Promise<void>;
}

type Packages = [typeof import('@electric-sql/pglite'), typeof import('@electric-sql/pglite-socket')];

/** Starts PostgreSQL, compiled to WebAssembly, in this process, and serves it on loopback. */
export async function startPglite(): Promise<LocalPostgres> {
  const [{ PGlite }, { PGLiteSocketServer }] = loadPackages();
  const db = await PGlite.create();
  await db.exec("SET timezone = 'UTC'");
  const port = await freePort();
  const server = new PGLiteSocketServer({ db, port, host: '127.0.0.1', maxConnections: 10 });
  await server.start();
  const parsers = Object.fromEntries(Object.keys(db.parsers).map((type) => [type, (text: string) => text]));
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    sql: async (text) => (await db.query<(string | null)[]>(text, [], { rowMode: 'array', parsers })).rows,
    async close() {
      await server.stop();
      await db.close();
    },
  };
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function loadPackages(): Packages {
  try {
    return ['@electric-sql/pglite', '@electric-sql/pglite-socket'].map((name) =>
      createRequire(import.meta.url)(name),
    ) as Packages;
  } catch {
    throw configError(
      '--pglite needs the npm packages @electric-sql/pglite and pglite-socket.',
      'Install them, or leave the flag out.',
    );
  }
}
