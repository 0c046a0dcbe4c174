import mysql from 'mysql2/promise';
import { startMysql as startServer } from '../../test/servers/mysql/server.js';

export const MYSQL_VERSION = '8.4';

/** MySQL as the tests start it, so no commit waits for the disk. That favours a peer which commits each statement. */
export async function startMysql() {
  const server = await startServer(MYSQL_VERSION, ['--innodb-redo-log-capacity=100M', '--default-time-zone=+00:00']);
  const connection = await mysql.createConnection({
    uri: server.url(),
    multipleStatements: true,
    rowsAsArray: true,
    typeCast: (field) => field.string('utf8'),
  });
  return {
    type: 'mysql' as const,
    port: server.port,
    /** Rows as arrays of MySQL's own text. */
    sql: async (text: string): Promise<string[][]> => (await connection.query(text))[0] as string[][],
    async stop() {
      await connection.end();
      await server.stop();
    },
  };
}

export type Mysql = Awaited<ReturnType<typeof startMysql>>;

export const mysqlUrl = (port: number): string => `mysql://root@127.0.0.1:${port}/shop`;
