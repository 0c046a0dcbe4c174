import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import KafkaConnection, { type Versions } from 'kafkajs/src/network/connection.js';
import definitions from 'kafkajs/src/protocol/requests/index.js';
import type { Address } from '../core/broker.js';
import { sleep, systemClock } from '../core/clock.js';
import { RelayError } from '../core/errors.js';
import { MAX_MESSAGE_BYTES, mebibytes } from '../core/limits.js';
import { brokerFault, type FaultContext, NoAnswer, ReplyTooLarge, type Stage } from './faults.js';
import { FrameReader } from './frames.js';
import { type Login, saslOf } from './login.js';

export interface ConnectionOptions {
  readonly topic: string;
  readonly login?: Login;
  readonly tls?: { readonly ca?: string };
  readonly maxFetchVersion: number;
  /** Turns a failure into an error for the user. By default the error refers to the source's settings. */
  readonly explain?: (cause: unknown, context: FaultContext) => RelayError;
}

/** Lists each request's key and the versions that we send. Only Fetch goes above the version of Kafka 1.0. */
export const APIS = {
  Produce: { key: 0, min: 3, max: 5 },
  Fetch: { key: 1, min: 3, max: 10 },
  ListOffsets: { key: 2, min: 1, max: 2 },
  Metadata: { key: 3, min: 1, max: 5 },
  OffsetCommit: { key: 8, min: 2, max: 3 },
  OffsetFetch: { key: 9, min: 1, max: 3 },
  GroupCoordinator: { key: 10, min: 0, max: 1 },
  SaslHandshake: { key: 17, min: 0, max: 1 },
  ApiVersions: { key: 18, min: 0, max: 0 },
  DescribeConfigs: { key: 32, min: 0, max: 1 },
  SaslAuthenticate: { key: 36, min: 0, max: 0 },
} as const;

type Api = keyof typeof APIS;

/** Replaces kafkajs's decoding of a reply, or only its check for errors. */
interface OwnReading<Reply> {
  decode?(payload: Buffer, version: number): Reply;
  check?(reply: Reply): Reply;
}

/** The broker may stay silent for this long while we wait. A large reply may take longer if bytes keep arriving. */
const SILENCE_MS = 5000;

/** Before this version, which came with Kafka 2.0, a broker enforces a quota by holding its reply back. */
const FIRST_FETCH_WITH_EARLY_REPLY = 8;
/** We accept this many silences in a row from such a broker, as long as it answers on another connection. */
const MAX_HELD_SILENCES = 10;
/** This is longer than any call, and short enough for a timer. */
const MAX_THROTTLE_MS = 24 * 3_600_000;

const NOT_KAFKA = "its answer is not in Kafka's protocol";

const ignore = (): void => {};
const silentLogger = { namespace: () => silentLogger, debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Tries every address at once, so that dead ones cost no time. */
export async function connectToAny(
  addresses: readonly Address[],
  options: ConnectionOptions,
  signal: AbortSignal,
): Promise<Connection> {
  const connections = addresses.map((address) => new Connection(address, options, signal));
  try {
    const first = await Promise.any(connections.map((connection) => connection.open()));
    for (const connection of connections) if (connection !== first) connection.close();
    return first;
  } catch (failure) {
    const errors = (failure as AggregateError).errors as RelayError[];
    throw errors.find((error) => error.kind !== 'transient') ?? errors[0];
  }
}

/**
 * Holds one socket to one broker. kafkajs frames the requests and logs in. Its pools, retries and timers are not used,
 * because they reconnect without telling us and outlive a call.
 */
export class Connection {
  readonly address: string;
  private readonly kafka: KafkaConnection;
  private socket: Socket | undefined;
  private readonly frames = new FrameReader(
    (frame) => this.takeFrame(frame),
    (length) => this.refuseLength(length),
  );
  private versions: Versions = { [APIS.ApiVersions.key]: { minVersion: 0, maxVersion: 0 } };
  private failure: Error | undefined;
  /** This aborts when `failure` is set. */
  private readonly ended = new AbortController();
  private holdsReplies = false;
  /** The connection has fetched or written records, so a quota may apply to it. */
  private isMetered = false;
  private heldSilences = 0;
  /** When a quota is exceeded, a broker answers at once and then ignores the connection until this time. */
  private throttledUntil = 0;
  private readonly waiting = new Set<(error: Error) => void>();
  private readonly onAbort = (): void => {
    const isThrottled = systemClock.now() < this.throttledUntil;
    this.fail(new NoAnswer(`the call ran out of time${isThrottled ? " while it waited for the broker's quota" : ''}`));
  };

  constructor(
    private readonly target: Address,
    private readonly options: ConnectionOptions,
    private readonly signal: AbortSignal,
  ) {
    const { host, port } = target;
    const { login } = options;
    this.address = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
    this.kafka = new KafkaConnection({
      host,
      port,
      clientId: 'dts-relay',
      logger: silentLogger,
      sasl: login ? saslOf(login) : null,
      connectionTimeout: 2 * SILENCE_MS,
      enforceRequestTimeout: false,
      socketFactory: ({ onConnect }) => this.createSocket(host, port, onConnect),
    });
    // By default kafkajs restarts a 1 ms timer for as long as it is connected. We handle throttling ourselves.
    this.kafka.requestQueue.scheduleCheckPendingRequests = ignore;
    this.kafka.requestQueue.maybeThrottle = ignore;
  }

  /** The connection lasts until it is closed, fails, or `signal` aborts. */
  async open(): Promise<this> {
    this.signal.addEventListener('abort', this.onAbort);
    if (this.signal.aborted) this.onAbort();
    try {
      await this.greet();
      return this;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  request<Reply>(api: Api, fields: object, { decode, check }: OwnReading<Reply> = {}): Promise<Reply> {
    const stage = api === 'ApiVersions' ? 'greeting' : api === 'Metadata' ? 'metadata' : 'request';
    return this.during(stage, async () => {
      await this.waitOutThrottle();
      this.isMetered ||= api === 'Fetch' || api === 'Produce';
      const version = this.versionOf(api);
      const exchange = definitions.requests[api]?.protocol({ version })(fields);
      if (!exchange) throw new Error(`kafkajs has no ${api} request`);
      const { request, response } = exchange;
      const reading = {
        decode: async (payload: Buffer) => {
          const reply = decode ? decode(payload, version) : await response.decode(payload);
          this.noteReply(reply as { throttleTime?: number });
          return reply;
        },
        parse: decode || check ? async (reply: unknown) => (check ? check(reply as Reply) : reply) : response.parse,
      };
      return this.kafka.send({ request, response: reading }) as Promise<Reply>;
    });
  }

  isTo({ host, port }: Address): boolean {
    return host === this.target.host && port === this.target.port;
  }

  supports(api: Api): boolean {
    return this.sharedVersion(api) !== undefined;
  }

  close(): void {
    this.fail(new Error('the connection was closed'));
  }

  private noteReply({ throttleTime = 0 }: { throttleTime?: number }): void {
    this.heldSilences = 0;
    if (throttleTime > 0 && !this.holdsReplies) this.throttledUntil = systemClock.now() + throttleTime;
  }

  /** The broker would not read a request during the throttle, and might execute it after we have given up. */
  private async waitOutThrottle(): Promise<void> {
    const ms = this.throttledUntil - systemClock.now();
    if (ms <= 0) return;
    await sleep(systemClock, Math.min(ms, MAX_THROTTLE_MS), this.ended.signal);
    if (this.failure) throw this.failure;
    this.socket?.setTimeout(SILENCE_MS);
  }

  /** Fails the connection, unless a quota explains the silence. */
  private async onSilence(): Promise<void> {
    const isThrottled = systemClock.now() < this.throttledUntil + SILENCE_MS;
    const mayBeHeld = this.holdsReplies && this.isMetered && ++this.heldSilences <= MAX_HELD_SILENCES;
    if (isThrottled || (mayBeHeld && (await this.answersAnother()))) {
      if (this.waiting.size > 0) this.socket?.setTimeout(SILENCE_MS);
    } else if (!mayBeHeld || this.heldSilences > 0) {
      // A count of 0 would mean that the reply arrived while we were trying the other connection.
      this.fail(new NoAnswer(`no answer within ${SILENCE_MS / 1000} seconds`));
    }
  }

  private async answersAnother(): Promise<boolean> {
    const other = new Connection(this.target, { ...this.options, login: undefined }, this.ended.signal);
    try {
      (await other.open()).close();
      return true;
    } catch {
      return false;
    }
  }

  private async greet(): Promise<void> {
    await this.during('connect', () => this.kafka.connect());
    // kafkajs has added a listener of its own, which hangs up at the first silence.
    this.socket?.removeAllListeners('timeout').on('timeout', () => void this.onSilence());
    // Every broker answers version 0, and some hang up on a later one.
    type Advertised = { apiVersions: { apiKey: number; minVersion: number; maxVersion: number }[] };
    const { apiVersions } = await this.request<Advertised>('ApiVersions', {});
    for (const { key, max } of Object.values(APIS)) {
      const theirs = apiVersions.find(({ apiKey }) => apiKey === key);
      const ours = key === APIS.Fetch.key ? Math.min(max, this.options.maxFetchVersion) : max;
      if (theirs) this.versions[key] = { minVersion: theirs.minVersion, maxVersion: Math.min(theirs.maxVersion, ours) };
    }
    const fetch = apiVersions.find(({ apiKey }) => apiKey === APIS.Fetch.key);
    this.holdsReplies = (fetch?.maxVersion ?? 0) < FIRST_FETCH_WITH_EARLY_REPLY;
    this.kafka.setVersions(this.versions);
    this.kafka.setSupportAuthenticationProtocol(APIS.SaslAuthenticate.key in this.versions);
    await this.during('login', () => this.kafka.authenticate());
  }

  private sharedVersion(api: Api): number | undefined {
    const shared = this.versions[APIS[api].key];
    return shared && shared.maxVersion >= Math.max(shared.minVersion, APIS[api].min) ? shared.maxVersion : undefined;
  }

  private versionOf(api: Api): number {
    const version = this.sharedVersion(api);
    if (version !== undefined) return version;
    throw new RelayError('BROKER_REFUSED', {
      message: `The broker at ${this.address} has no version of the ${api} request that dts-relay can send.`,
      nextStep: 'Use a broker that speaks the protocol of Kafka 0.10.1 to 4.',
    });
  }

  private createSocket(host: string, port: number, onConnect: () => void): Socket {
    const { tls } = this.options;
    const plain = { host, port, onread: { buffer: this.frames.target, callback: this.frames.take } };
    const socket = tls
      ? connectTls({ ...plain, ca: tls.ca, servername: isIP(host) ? undefined : host }, onConnect)
      : connectTcp(plain, onConnect);
    socket.setNoDelay(true).setTimeout(SILENCE_MS);
    socket.on('error', (error) => this.fail(error));
    socket.on('end', () => this.fail(new Error('it closed the connection')));
    socket.on('timeout', () => void this.onSilence());
    this.socket = socket;
    return socket;
  }

  private takeFrame(frame: Buffer): void {
    // kafkajs would copy the reply in order to join it to the empty rest of the last one.
    this.kafka.chunks = [];
    try {
      this.kafka.processData(frame);
    } catch {
      this.fail(new Error(NOT_KAFKA));
    }
  }

  private refuseLength(length: number): void {
    const tooLarge = `${NOT_KAFKA}, or is larger than ${mebibytes(MAX_MESSAGE_BYTES)}`;
    this.fail(length < 0 ? new Error(NOT_KAFKA) : new ReplyTooLarge(tooLarge));
  }

  /** Settles when `work` does or the socket fails: kafkajs leaves some of its promises pending when a socket dies. */
  private async during<T>(stage: Stage, work: () => Promise<T>): Promise<T> {
    let reject: (error: Error) => void = ignore;
    try {
      if (this.failure) throw this.failure;
      this.socket?.setTimeout(SILENCE_MS);
      return await new Promise<T>((resolve, rejectWork) => {
        reject = rejectWork;
        this.waiting.add(reject);
        work().then(resolve, reject);
      });
    } catch (error) {
      const { topic, login, tls, explain = brokerFault } = this.options;
      // A RangeError comes from reading past the end of a reply.
      const cause = error instanceof RangeError ? new Error(NOT_KAFKA, { cause: error }) : error;
      throw explain(cause, { address: this.address, stage, topic, user: login?.user, usesTls: tls !== undefined });
    } finally {
      this.waiting.delete(reject);
      if (this.waiting.size === 0) this.socket?.setTimeout(0);
    }
  }

  private fail(error: Error): void {
    if (this.failure) return;
    // A reply that is too large belongs to the oldest request. The other requests have only lost their connection.
    this.failure = error instanceof ReplyTooLarge ? new Error('another reply on its connection was too large') : error;
    this.signal.removeEventListener('abort', this.onAbort);
    this.ended.abort();
    for (const [i, reject] of [...this.waiting].entries()) reject(i === 0 ? error : this.failure);
    // Passing an error makes kafkajs drop its requests and its connect timer.
    this.socket?.destroy(error);
  }
}
