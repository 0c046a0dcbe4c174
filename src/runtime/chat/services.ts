// Describes what each chat service's incoming webhook accepts, and how it replies.
import { createHmac } from 'node:crypto';
import type { AlertsPlan } from '../../core/plan.js';
import { escapedForSlack, withoutMarkup } from './text.js';

export type AlertFormat = NonNullable<AlertsPlan['format']>;

export interface Signing {
  readonly secret: string | undefined;
  /** The unit is Unix milliseconds. */
  readonly now: number;
}

export interface ChatService {
  readonly hosts: readonly string[];
  readonly signs: boolean;
  /** Limits the text of one message, measured as JSON. It leaves room for the rest of the body. */
  readonly maxBytes: number;
  /** Makes a line plain text for this service. */
  plain(line: string): string;
  request(text: string, signing: Signing): { readonly query?: Record<string, string>; readonly body: object };
  /** Tells whether the body of a 2xx reply confirms that the message was posted. */
  confirms(reply: Readonly<Record<string, unknown>> | string): boolean;
}

const hasNoErrcode: ChatService['confirms'] = (reply) => typeof reply === 'object' && String(reply.errcode) === '0';

export const CHAT_SERVICES: Readonly<Record<Exclude<AlertFormat, 'json'>, ChatService>> = {
  dingtalk: {
    hosts: ['oapi.dingtalk.com', 'oapi.dingtalk.io'],
    signs: true,
    // The whole body may have 20,000 bytes.
    maxBytes: 19_000,
    plain: withoutMarkup,
    request(text, { secret, now }) {
      const timestamp = String(Math.floor(now));
      const query = secret ? { timestamp, sign: hmac(secret, `${timestamp}\n${secret}`) } : undefined;
      return { query, body: { msgtype: 'text', text: { content: text } } };
    },
    confirms: hasNoErrcode,
  },
  wecom: {
    hosts: ['qyapi.weixin.qq.com'],
    signs: false,
    maxBytes: 2048,
    plain: withoutMarkup,
    request: (text) => ({ body: { msgtype: 'text', text: { content: text } } }),
    confirms: hasNoErrcode,
  },
  feishu: {
    hosts: ['open.feishu.cn', 'open.larksuite.com', 'open.larkoffice.com'],
    signs: true,
    // The whole body may have 20 KB.
    maxBytes: 19_000,
    plain: withoutMarkup,
    request(text, { secret, now }) {
      const timestamp = String(Math.floor(now / 1000));
      // Unlike DingTalk, Feishu takes the timestamp and the secret as the key, and signs an empty message.
      const signature = secret ? { timestamp, sign: hmac(`${timestamp}\n${secret}`, '') } : undefined;
      return { body: { ...signature, msg_type: 'text', content: { text } } };
    },
    confirms: (reply) => typeof reply === 'object' && String(reply.code ?? reply.StatusCode) === '0',
  },
  slack: {
    hosts: ['hooks.slack.com', 'hooks.slack-gov.com'],
    signs: false,
    // Slack cuts a text off at 40,000 characters.
    maxBytes: 39_000,
    plain: escapedForSlack,
    request: (text) => ({ body: { text, mrkdwn: false, unfurl_links: false, unfurl_media: false } }),
    // Services that copy Slack's format answer with nothing, or with JSON of their own.
    confirms: (reply) => typeof reply === 'object' || reply === 'ok' || reply === '',
  },
};

export function formatOf({ hostname, pathname }: URL): AlertFormat {
  const host = hostname.replace(/\.$/, '');
  const [format = 'json'] = Object.entries(CHAT_SERVICES).find(([, { hosts }]) => hosts.includes(host)) ?? [];
  // A Slack workflow is not an incoming webhook: it takes the fields that its author has chosen.
  return /^\/(?:workflows|triggers)\//.test(pathname) ? 'json' : (format as AlertFormat);
}

function hmac(key: string, message: string): string {
  return createHmac('sha256', key).update(message).digest('base64');
}
