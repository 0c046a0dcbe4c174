// Posts an alert and reads the reply. DingTalk, WeCom and Feishu report errors in the body of an HTTP 200.
import { request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import type { ChatService } from './services.js';

export interface Reply {
  readonly status: number;
  readonly body: Readonly<Record<string, unknown>> | string;
}

const MAX_REPLY_BYTES = 16_384;
const MAX_QUOTED_CHARACTERS = 200;
/** A shorter part of a URL is an ordinary word such as `hook`, not a token. */
const MIN_TOKEN_CHARACTERS = 6;

export function post(url: URL, body: object, signal: AbortSignal): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' }, agent: false, signal };
    const request = (url.protocol === 'https:' ? requestHttps : requestHttp)(url, options, (reply) => {
      let received = Buffer.alloc(0);
      // The status is known from here on, so a truncated body is used as it is.
      request.off('error', reject).on('error', () => {});
      reply.on('error', () => {});
      reply.on('data', (chunk: Buffer) => {
        received = Buffer.concat([received, chunk]);
        if (received.length > MAX_REPLY_BYTES) reply.destroy();
      });
      reply.on('close', () => resolve({ status: reply.statusCode ?? 0, body: parsed(received.toString()) }));
    });
    request.on('error', reject).end(JSON.stringify(body));
  });
}

function parsed(text: string): Reply['body'] {
  try {
    const value = JSON.parse(text.trim());
    if (typeof value === 'object' && value !== null) return value;
  } catch {
    // Slack answers in plain text.
  }
  return text.trim();
}

/** Returns the reason if the alert does not count as sent. `service` is undefined for the user's own receiver. */
export function refusalIn({ status, body }: Reply, service: ChatService | undefined): string | undefined {
  const error = errorIn(body);
  const isSuccess = status >= 200 && status < 300;
  if (isSuccess && !error && (service?.confirms(body) ?? true)) return undefined;
  if (error) return `answered ${status} with ${error}`;
  // Slack's errors are single words. Any other text may be a page that repeats the request.
  if (typeof body === 'string' && /^[a-z_]{3,60}$/.test(body)) return `answered ${status} with ${body}`;
  return isSuccess ? `answered ${status}, but did not confirm the message` : `answered ${status}`;
}

/** Recognises the chat services' errors, whichever format was sent. */
function errorIn(body: Reply['body']): string | undefined {
  if (typeof body === 'string') return undefined;
  const { errcode, errmsg, code = body.StatusCode, msg = body.StatusMessage, ok, error } = body;
  // Users' own receivers often report success with a code of 200, or with {"code":20000,"msg":"success"}.
  if (Number(errcode) && Number(errcode) !== 200) return `error ${errcode}: ${errmsg ?? ''}`;
  const isFailure = Number(code) >= 400 && typeof msg === 'string' && !/^(?:ok\b|success)|成功/i.test(msg);
  if (isFailure) return `error ${code}: ${msg}`;
  return ok === false ? `error: ${error ?? ''}` : undefined;
}

/** A receiver may quote the request, and the request's URL contains its password. */
export function withoutSecrets(text: string, url: URL, secrets: readonly (string | undefined)[]): string {
  const parts = [...url.pathname.split('/'), ...url.searchParams.values(), ...url.search.split(/[?&=]/)];
  const tokens = parts.filter((part) => part.length >= MIN_TOKEN_CHARACTERS);
  let rest = text;
  for (const secret of [...secrets, url.username, url.password, ...tokens]) {
    if (secret) rest = rest.replaceAll(secret, '***');
  }
  return rest.replace(/\p{Cc}/gu, ' ').slice(0, MAX_QUOTED_CHARACTERS);
}
