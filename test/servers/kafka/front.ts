import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { startProxy } from '../../support/proxy.js';
import { HOST } from '../ports.js';

const [PRODUCE, METADATA, DESCRIBE_CONFIGS] = [0, 3, 32];
const TOPIC_AUTHORIZATION_FAILED = 29;
/** Added to a partition's number, it makes one that the broker does not have. */
const ASTRAY = 1000;

/**
 * Puts a proxy before a cluster of one broker, and names it in the broker's place so that clients stay on it. The
 * broker refuses the batch of any partition for which `shouldFail(bytes)` is true, and takes the others of the request.
 * With `hidesConfigs`, a request for a topic's settings is answered as if the user lacked the right.
 */
export async function startFront(
  brokerPort: number,
  shouldFail: (batch: Buffer) => boolean,
  { hidesConfigs = false } = {},
) {
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host: HOST, port: brokerPort, noDelay: true });
    const apis: number[] = [];
    forward(client, broker, (request) => {
      apis.push(request.readInt16BE(4));
      if (apis.at(-1) === PRODUCE) misdirect(request, shouldFail);
    });
    forward(broker, client, (reply) => {
      const api = apis.shift();
      if (api === METADATA) reply.writeInt32BE(proxy.port, reply.indexOf(HOST) + HOST.length);
      if (api === PRODUCE) restore(reply);
      // The code follows the length, the correlation id, the throttle time and the count of resources.
      if (api === DESCRIBE_CONFIGS && hidesConfigs) reply.writeInt16BE(TOPIC_AUTHORIZATION_FAILED, 16);
    });
  });
  await once(server.listen(0, HOST), 'listening');
  onTestFinished(() => void server.close());
  const proxy = await startProxy(server.address().port);
  return proxy;
}

function forward(from: Socket, to: Socket, edit: (frame: Buffer) => void): void {
  let held = Buffer.alloc(0);
  from.on('error', () => {}).on('close', () => to.end());
  from.on('data', (bytes) => {
    held = Buffer.concat([held, bytes]);
    while (held.length >= 4 && held.length >= 4 + held.readInt32BE(0)) {
      const frame = held.subarray(0, 4 + held.readInt32BE(0));
      held = held.subarray(frame.length);
      edit(frame);
      to.write(frame);
    }
  });
}

/** For version 5, with one topic. */
function misdirect(request: Buffer, shouldFail: (batch: Buffer) => boolean): void {
  // After the client id: a null transaction id, acks, the timeout and the count of topics.
  const topic = 14 + request.readInt16BE(12) + 12;
  for (let at = topic + 2 + request.readInt16BE(topic) + 4; at < request.length; ) {
    const end = at + 8 + request.readInt32BE(at + 4);
    if (shouldFail(request.subarray(at, end))) request.writeInt32BE(request.readInt32BE(at) + ASTRAY, at);
    at = end;
  }
}

function restore(reply: Buffer): void {
  const count = 14 + reply.readInt16BE(12);
  for (let index = 0; index < reply.readInt32BE(count); index++) {
    const at = count + 4 + index * 30;
    reply.writeInt32BE(reply.readInt32BE(at) % ASTRAY, at);
  }
}
