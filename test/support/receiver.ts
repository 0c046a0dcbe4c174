import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Puts an HTTP server on loopback until the test ends, and returns its port. */
export async function serveForTest(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return server.address().port;
}

/**
 * A webhook on loopback. `answer(request)` may return a status, or { status, headers }, and may take its time.
 * `changes` holds what it answered 2xx to.
 */
export async function startReceiver(answer = () => 200) {
  const receiver = { answer, requests: [], changes: [], ids: () => receiver.changes.map(({ after }) => after?.id) };
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const { url, method, headers } = incoming;
    const request = { url, method, headers, body, changes: (body && JSON.parse(body).changes) || [], at: Date.now() };
    receiver.requests.push(request);
    const reply = (await receiver.answer(request)) ?? 200;
    const status = reply.status ?? reply;
    if (status < 300) for (const change of request.changes) receiver.changes.push(change);
    response.writeHead(status, reply.headers).end(reply.body);
  });
  const port = await serveForTest(server);
  return Object.assign(receiver, { server, url: `http://127.0.0.1:${port}/hook` });
}

/** A loopback port on which nothing listens. */
export async function closedPort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
