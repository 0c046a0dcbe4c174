import { setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { type Clock, withTimeout } from '../../core/clock.js';
import { type Destination, denied, faultOf } from './faults.js';

const REQUEST_MS = 15_000;
const AGENT = { keepAlive: true, maxSockets: 128 };

interface ClientBasics {
  readonly maxAttempts: number;
  readonly requestHandler: NodeHttpHandler;
}

interface SdkClient {
  readonly config: { region(): Promise<string> };
  destroy(): void;
}

/** Holds an SDK client that is created on first use, and again after `close`. */
export class Connection<Client extends SdkClient> {
  private open: { client: Client; agents: http.Agent[] } | undefined;

  constructor(
    readonly destination: Destination,
    private readonly clock: Clock,
    private readonly makeClient: (basics: ClientBasics) => Client,
  ) {}

  /** Makes one request, and throws only a `RelayError`. */
  async send<Reply>(
    signal: AbortSignal,
    request: (client: Client, options: { abortSignal: AbortSignal }) => Promise<Reply>,
  ): Promise<Reply> {
    // Many requests share the caller's signal, which Node would report as a leak.
    setMaxListeners(0, signal);
    const attempt = (abortSignal: AbortSignal): Promise<Reply> =>
      new Promise((resolve, reject) => {
        // The SDK ignores the signal while it looks for credentials.
        const giveUp = (): void => reject(new DOMException('Aborted', 'AbortError'));
        if (abortSignal.aborted) return giveUp();
        abortSignal.addEventListener('abort', giveUp);
        const client = this.client();
        client.config
          .region()
          .then(
            () => request(client, { abortSignal }),
            () => this.failOnRegion(),
          )
          .then(resolve, reject);
      });
    try {
      return await withTimeout(this.clock, REQUEST_MS, attempt, signal);
    } catch (error) {
      throw faultOf(this.destination, error);
    }
  }

  close(): void {
    this.open?.client.destroy();
    for (const agent of this.open?.agents ?? []) agent.destroy();
    this.open = undefined;
  }

  private failOnRegion(): never {
    throw denied(this.destination, 'no region is set', 'Set region or AWS_REGION.');
  }

  private client(): Client {
    if (!this.open) {
      const [httpAgent, httpsAgent] = [new http.Agent(AGENT), new https.Agent(AGENT)];
      // Kinesis also gets HTTP/1.1, because its default handler opens a connection for every request.
      const requestHandler = new NodeHttpHandler({ httpAgent, httpsAgent });
      // The relay retries, since only it knows how much time is left.
      this.open = { client: this.makeClient({ maxAttempts: 1, requestHandler }), agents: [httpAgent, httpsAgent] };
    }
    return this.open.client;
  }
}

/** Runs `work` on each item, at most `limit` at a time. `work` must not throw. */
export async function inParallel<Item>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, worker));
}
