import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface ReceivedChange {
  readonly op: string;
  readonly table?: string;
  readonly before?: unknown;
  readonly after?: unknown;
  readonly sql?: string;
}

export interface Receiver {
  readonly url: string;
  readonly changes: readonly ReceivedChange[];
  close(): void;
}

/** Starts a webhook on loopback that keeps what it is sent. */
export async function startReceiver(): Promise<Receiver> {
  const changes: ReceivedChange[] = [];
  const server = createServer(async (request, response) => {
    changes.push(...((await json(request)) as { changes: ReceivedChange[] }).changes);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, changes, close: () => server.close() };
}
