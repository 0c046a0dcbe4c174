// Declares the parts of kafkajs 2.2.4 that we use. They are not its public API, which is why its version is pinned.

declare module 'kafkajs/src/network/connection.js' {
  import type { Socket } from 'node:net';

  export interface Exchange {
    request: unknown;
    response: { decode(payload: Buffer): Promise<unknown>; parse(decoded: unknown): Promise<unknown> };
  }

  export type Versions = Record<number, { minVersion: number; maxVersion: number }>;

  export interface Sasl {
    mechanism: string;
    username: string;
    password: string;
    authenticationProvider?(options: { host: string; port: number; logger: unknown; saslAuthenticate: unknown }): {
      authenticate(): Promise<void>;
    };
  }

  export default class Connection {
    constructor(options: {
      host: string;
      port: number;
      clientId: string;
      logger: unknown;
      sasl: Sasl | null;
      connectionTimeout: number;
      enforceRequestTimeout: boolean;
      socketFactory(options: { onConnect(): void }): Socket;
    });
    requestQueue: { scheduleCheckPendingRequests(): void; maybeThrottle(): void };
    chunks: Buffer[];
    connect(): Promise<unknown>;
    processData(data: Buffer): void;
    setVersions(versions: Versions): void;
    setSupportAuthenticationProtocol(isSupported: boolean): void;
    authenticate(): Promise<void>;
    send(exchange: Exchange): Promise<unknown>;
  }
}

declare module 'kafkajs/src/broker/saslAuthenticator/scram.js' {
  /** Holds the broker's salt and its number of iterations. */
  export interface Challenge {
    readonly s: string;
    readonly i: string;
  }

  class SCRAM {
    constructor(sasl: object, host: string, port: number, logger: unknown, saslAuthenticate: unknown, digest: unknown);
    authenticate(): Promise<void>;
    saltPassword(challenge: Challenge): Promise<Buffer>;
  }

  const scram: { SCRAM: typeof SCRAM; DIGESTS: Record<'SHA256' | 'SHA512', unknown> };
  export default scram;
}

declare module 'kafkajs/src/protocol/requests/index.js' {
  import type { Exchange } from 'kafkajs/src/network/connection.js';

  const definitions: {
    requests: Record<string, { protocol(options: { version: number }): (fields: object) => Exchange }>;
  };
  export default definitions;
}

declare module 'kafkajs/src/protocol/error.js' {
  const errors: { createErrorFromCode(code: number): Error };
  export default errors;
}
