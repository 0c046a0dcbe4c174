import type { Socket } from 'node:net';
import { ByteReader } from '../../core/byte-reader.js';
import { APIS, refuseApiVersion } from './apis.js';
import { ByteWriter } from './byte-writer.js';
import type { BrokerState } from './exchange.js';
import { Login } from './login.js';

const LENGTH_BYTES = 4;
const MAX_REQUEST_BYTES = 1024 * 1024;

/** Answers one request at a time, as Kafka does. Like Kafka, it hangs up on whatever it cannot read. */
export async function serveConnection(socket: Socket, broker: BrokerState): Promise<void> {
  const closing = new AbortController();
  socket.on('close', () => closing.abort());
  // A client that disconnects is not an error of the sandbox.
  socket.on('error', () => {});
  const login = new Login();
  try {
    for await (const frame of framesOf(socket)) {
      const reply =
        login.state === 'bare tokens' ? login.answer(frame) : await answer(frame, broker, login, closing.signal);
      if (reply) await send(socket, reply);
      if (!reply || login.state === 'refused') break;
    }
  } catch {
    // Only this connection is lost.
  } finally {
    socket.destroy();
  }
}

/** Returns undefined for a request that is not supported, or not allowed at this point of a login. */
async function answer(
  frame: Buffer,
  broker: BrokerState,
  login: Login,
  closed: AbortSignal,
): Promise<Buffer | undefined> {
  const request = new ByteReader(frame);
  const api = APIS.get(request.int16());
  const version = request.int16();
  const reply = new ByteWriter().int32(request.int32()); // correlation id
  request.string(); // client id
  if (!api || (login.state === 'wrapped tokens') !== (api.name === 'SaslAuthenticate')) return undefined;

  broker.requests[api.name] = (broker.requests[api.name] ?? 0) + 1;
  if (version >= api.min && version <= api.max) await api.serve({ version, request, reply, broker, login, closed });
  else if (api.name === 'ApiVersions') refuseApiVersion(reply);
  else return undefined;
  return reply.written();
}

async function* framesOf(socket: Socket): AsyncGenerator<Buffer> {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= LENGTH_BYTES) {
      const end = LENGTH_BYTES + unread.readUInt32BE(0);
      if (end > MAX_REQUEST_BYTES) return;
      if (end > unread.length) break;
      yield unread.subarray(LENGTH_BYTES, end);
      unread = unread.subarray(end);
    }
  }
}

/** Waits until the system has taken the reply, so that a client that does not read cannot fill the memory. */
function send(socket: Socket, reply: Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.cork();
    socket.write(new ByteWriter().int32(reply.length).written());
    socket.write(reply, (error) => (error ? reject(error) : resolve()));
    socket.uncork();
  });
}
