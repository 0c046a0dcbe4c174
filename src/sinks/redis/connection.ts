import { isIP } from 'node:net';
import { createClient, ErrorReply, MultiErrorReply } from '@redis/client';
import { type Clock, withTimeout } from '../../core/clock.js';
import { RelayError, reasonOf } from '../../core/errors.js';
import { isTimeoutError } from '../timeouts.js';
import type { RedisAddress } from './settings.js';

export type Command = readonly string[];

const TIMEOUT_SECONDS = 15;
/** These errors are transient. A demoted primary answers READONLY, and a new connection finds the new primary. */
const TRANSIENT_CODES = /^(?:LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|READONLY|OOM|MISCONF)/;
/** Redis has no code of its own for a server with too many clients, so only these words identify it. */
const TOO_MANY_CLIENTS = 'ERR max number';

function clientFor({ host, port, usesTls, database, username, password }: RedisAddress, signal: AbortSignal) {
  // The socket gets the signal, because the client's own `destroy` misses a socket that is still connecting.
  const socket = { host, port, signal, reconnectStrategy: false as const };
  return createClient({
    socket: usesTls ? { ...socket, tls: true, servername: isIP(host) ? undefined : host } : socket,
    database,
    username,
    password,
    // These turn off features that an old server or a cloud's proxy may not support.
    RESP: 2,
    disableClientInfo: true,
    maintNotifications: 'disabled',
    commandOptions: { timeout: undefined },
  }).on('error', () => {});
}

type Client = ReturnType<typeof clientFor>;

/** Connects on first use. Any failure closes the connection, and it never reconnects in the background. */
export class RedisConnection {
  private open: { readonly client: Client; readonly end: AbortController } | undefined;

  constructor(
    private readonly address: RedisAddress,
    private readonly key: string,
    private readonly clock: Clock,
  ) {}

  send(command: Command, signal: AbortSignal): Promise<unknown> {
    return this.using(signal, (client) => client.sendCommand(command));
  }

  /** Sends one transaction. If Redis refuses to queue a command, as when it is full, no later command runs either. */
  async sendTogether(commands: readonly Command[], signal: AbortSignal): Promise<void> {
    await this.using(signal, (client) => {
      const transaction = client.multi();
      for (const command of commands) transaction.addCommand([...command]);
      return transaction.exec();
    });
  }

  close(): void {
    const { open } = this;
    this.open = undefined;
    if (open?.client.isOpen) open.client.destroy();
    open?.end.abort();
  }

  private async using<T>(signal: AbortSignal, work: (client: Client) => Promise<T>): Promise<T> {
    const inTime = (limited: AbortSignal): Promise<T> =>
      new Promise((resolve, reject) => {
        const limit = (): string => (signal.aborted ? 'before the call ended' : `within ${TIMEOUT_SECONDS} seconds`);
        const giveUp = (): void => reject(new DOMException(`no answer ${limit()}`, 'TimeoutError'));
        if (limited.aborted) return giveUp();
        limited.addEventListener('abort', giveUp);
        this.connect().then(work).then(resolve, reject);
      });
    try {
      return await withTimeout(this.clock, TIMEOUT_SECONDS * 1000, inTime, signal);
    } catch (cause) {
      this.close();
      throw this.faultOf(cause);
    }
  }

  private async connect(): Promise<Client> {
    if (this.open?.client.isReady) return this.open.client;
    this.close();
    const end = new AbortController();
    const client = clientFor(this.address, end.signal);
    this.open = { client, end };
    await client.connect();
    return client;
  }

  private faultOf(cause: unknown): RelayError {
    const { key, address } = this;
    const reply = cause instanceof MultiErrorReply ? [...cause.errors()][0] : cause;
    if (!(reply instanceof ErrorReply)) {
      return new RelayError('SINK_UNAVAILABLE', {
        message: `The request to Redis at ${address.name} failed: ${reasonOf(cause)}.`,
        nextStep: `Check ${key}.url and that the server is up. Delivery resumes here once it answers.`,
        isTimeout: isTimeoutError(cause) || undefined,
      });
    }
    // The first word is the error's code. The rest can repeat the command, with its keys or the password.
    const word = /^[A-Z]+\b/.exec(reply.message)?.[0] ?? 'with an error';
    const message = `Redis at ${address.name} answered ${word}.`;
    if (TRANSIENT_CODES.test(word) || reply.message.startsWith(TOO_MANY_CLIENTS)) {
      const nextStep = 'Check that the server is a primary with memory to spare. Delivery resumes here once it is.';
      return new RelayError('SINK_UNAVAILABLE', { message, nextStep });
    }
    const nextStep = /^(?:MOVED|ASK|CROSSSLOT)$/.test(word)
      ? "Redis Cluster is not supported: use the cluster's proxy address, or a single server."
      : word === 'WRONGTYPE'
        ? `${key}.stream names a key that holds something else. Choose another.`
        : `Check the user, password and database in ${key}.url, and what that user is allowed.`;
    return new RelayError('SINK_DENIED', { message, nextStep });
  }
}
