import { once } from 'node:events';
import { connect as connectTcp, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { bareHost } from '../../core/values.js';

/** Connects to the URL's host, completes the TLS handshake for https, and disconnects. */
export async function reach(url: URL, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const usesTls = url.protocol === 'https:';
  const host = bareHost(url.hostname);
  const port = Number(url.port) || (usesTls ? 443 : 80);
  const socket = usesTls
    ? connectTls({ host, port, servername: isIP(host) ? undefined : host })
    : connectTcp(port, host);
  try {
    await once(socket, usesTls ? 'secureConnect' : 'connect', { signal });
  } finally {
    socket.destroy();
  }
}
