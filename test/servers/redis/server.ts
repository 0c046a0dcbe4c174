import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { awaitPort, freePort, HOST } from '../ports.js';

export interface Redis {
  readonly port: number;
  /** Runs a command in `redis-cli`, and parses its answer. */
  cli(...command: string[]): Promise<unknown>;
  stop(): Promise<void>;
}

/** Starts an empty server on loopback, which stores nothing on disk. */
export async function startRedis(): Promise<Redis> {
  const port = await freePort();
  const server = spawn('redis-server', ['--bind', HOST, '--port', String(port), '--save', ''], { stdio: 'ignore' });
  const kill = () => server.kill('SIGKILL');
  process.once('exit', kill);
  await once(server, 'spawn');
  await awaitPort(port, AbortSignal.timeout(30_000));
  return {
    port,
    async cli(...command) {
      const args = ['-h', HOST, '-p', String(port), '--json', ...command];
      return JSON.parse((await promisify(execFile)('redis-cli', args, { maxBuffer: 64 << 20 })).stdout);
    },
    async stop() {
      process.off('exit', kill);
      await Promise.all([once(server, 'exit'), kill()]);
    },
  };
}
