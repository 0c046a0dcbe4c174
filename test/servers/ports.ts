import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const HOST = '127.0.0.1';

const handedOut = new Set<number>();

/** Never repeats a port, because a JVM takes seconds to bind the one it was given. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  if (handedOut.has(port)) return freePort();
  handedOut.add(port);
  return port;
}

export async function awaitPort(port: number, signal: AbortSignal): Promise<void> {
  for (;;) {
    const socket = connect(port, HOST);
    try {
      await once(socket, 'connect');
      return;
    } catch {
      await sleep(100, undefined, { signal });
    } finally {
      socket.destroy();
    }
  }
}
