import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { serveForTest } from '../../support/receiver.js';
import { contextOf } from '../contract.js';

export const never = new AbortController().signal;

/**
 * A loopback server for one test. `answer(request)` returns { status, headers, body }. While `service.override` returns
 * a reply, that is sent instead.
 */
export async function serve(service, answer) {
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method, url, headers } = incoming;
    const action = headers['x-amz-target']?.split('.').at(-1);
    const request = { method, url, headers, body, action, input: action && JSON.parse(body.toString()) };
    service.requests.push(request);
    const reply = (await service.override?.(request)) ?? answer(request);
    response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  });
  const port = await serveForTest(server);
  const inputs = (action) => service.requests.filter((request) => request.action === action).map(({ input }) => input);
  return Object.assign(service, { requests: [], inputs, port, endpoint: `http://127.0.0.1:${port}` });
}

export function json(value, status = 200) {
  return { status, headers: { 'content-type': 'application/x-amz-json-1.1' }, body: JSON.stringify(value) };
}

export function failure(code, message = 'No.', status = 400) {
  return json({ __type: code, message }, status);
}

/** A sink for one test, with `write(changes, batchFields)`, whose result also holds what was thrown. */
export function opened(createSink, options, context = {}) {
  const sink = createSink(options, contextOf(context));
  onTestFinished(() => sink.close());
  const write = (changes, fields = {}) =>
    sink
      .write({ partition: 0, partitionCount: 1, epoch: 0, changes, ...fields }, never)
      .catch((error) => ({ durable: 0, error }));
  return { sink, write };
}

export const afterOf = (text) => JSON.parse(text).after;
