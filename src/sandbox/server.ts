import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { configError, reasonOf } from '../core/errors.js';
import { Accounts, type LoginRules } from './kafka/accounts.js';
import { serveConnection } from './kafka/connection.js';
import { type BrokerState, HOST } from './kafka/exchange.js';
import { Topics } from './kafka/topics.js';
import type { Subscription } from './subscription.js';

interface SandboxOptions extends LoginRules {
  /** The default is 0, which takes any free port. */
  readonly port?: number;
  /** If this is set, no other topic exists. By default the subscription is served under any name. */
  readonly topic?: string;
}

export interface Sandbox {
  /** The form is `host:port`. */
  readonly address: string;
  readonly port: number;
  /** Lists the distinct user names that have tried to log in. */
  readonly logins: readonly string[];
  /** Counts the requests by API name. */
  readonly requests: Record<string, number>;
  /** Counts the connections that are open now. */
  connections(): number;
  dropConnections(): void;
  close(): Promise<void>;
}

/** Serves a subscription on loopback, with the few requests of Kafka 1.0 that a reader needs. */
export async function startSandbox(subscription: Subscription, options: SandboxOptions = {}): Promise<Sandbox> {
  const server = createServer({ noDelay: true });
  const port = await listen(server, options.port ?? 0);
  const broker: BrokerState = {
    subscription,
    port,
    topics: new Topics(subscription, options.topic),
    accounts: new Accounts(options),
    requests: {},
  };

  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
    void serveConnection(socket, broker);
  });
  const dropConnections = (): void => {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  };
  const stopListening = subscription.listen((event) => {
    if (event === 'failover') dropConnections();
  });

  return {
    address: `${HOST}:${port}`,
    port,
    logins: broker.accounts.seen,
    requests: broker.requests,
    connections: () => sockets.size,
    dropConnections,
    close() {
      stopListening();
      dropConnections();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, HOST), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const isBusy = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw configError(
      `The sandbox cannot listen on ${HOST}:${port}: ${isBusy ? 'the port is in use' : reasonOf(error)}.`,
      'Choose another port with --port.',
    );
  }
}
