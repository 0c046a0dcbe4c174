import http from 'node:http';
import https from 'node:https';
import { type Answer, type Client, CONDITION_FAILED, namedError, type Reply, type Request } from './client.js';
import type { Access } from './plain-access.js';
import { signedHeaders } from './signature.js';
import { traceHeaders } from './trace-headers.js';

/** The AWS SDK has the same limit. */
const MAX_SOCKETS = 50;

/**
 * Signs and sends requests by itself, because starting the AWS SDK takes longer than all of a call's first requests. It
 * reads only a success and a failed condition. The SDK is loaded to read any other reply, so the errors are the SDK's.
 */
export class DirectClient implements Client {
  private readonly protocol: typeof http | typeof https;
  private readonly agent: http.Agent;
  /** AWS refuses a signature whose time is minutes off, so we go by the time in its last reply. */
  private clockOffsetMs = 0;

  constructor(private readonly access: Access) {
    this.protocol = access.url.protocol === 'https:' ? https : http;
    this.agent = new this.protocol.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS });
  }

  async send(request: Request, signal: AbortSignal): Promise<Answer> {
    const reply = await this.post(request, signal);
    const serverTime = Date.parse(reply.headers.date ?? '');
    // A reply with an age comes from a cache, and so does its date.
    if (!Number.isNaN(serverTime) && reply.headers.age === undefined) this.clockOffsetMs = serverTime - Date.now();

    const content = objectIn(reply.body);
    if (content && reply.statusCode === 200) return content;
    if (reply.statusCode === 400 && String(content?.__type).endsWith(`#${CONDITION_FAILED}`))
      throw namedError(CONDITION_FAILED);
    const { url, region, credentials } = this.access;
    const { readReply } = await import('./sdk-client.js');
    return readReply({ endpoint: url.origin, region, credentials: { ...credentials } }, request, reply);
  }

  close(): void {
    this.agent.destroy();
  }

  private post({ operation, input }: Request, signal: AbortSignal): Promise<Reply> {
    const { access, agent } = this;
    const body = Buffer.from(JSON.stringify(input));
    const own = { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `DynamoDB_20120810.${operation}` };
    const headers = {
      ...signedHeaders(access, own, body, Date.now() + this.clockOffsetMs),
      ...traceHeaders(process.env),
      'user-agent': 'dts-relay',
    };
    return new Promise((resolve, reject) => {
      const receive = (reply: http.IncomingMessage): void => {
        const parts: Buffer[] = [];
        const head = { statusCode: reply.statusCode ?? 0, headers: reply.headers as Reply['headers'] };
        reply.on('data', (part) => parts.push(part)).on('error', reject);
        reply.on('end', () => resolve({ ...head, body: Buffer.concat(parts) }));
      };
      this.protocol
        .request(access.url, { method: 'POST', agent, headers, signal }, receive)
        .on('error', reject)
        .end(body);
    });
  }
}

function objectIn(body: Buffer): (Answer & { readonly __type?: unknown }) | undefined {
  try {
    const value: unknown = JSON.parse(body.toString());
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
