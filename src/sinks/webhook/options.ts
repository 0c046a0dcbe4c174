import * as z from 'zod';
import { checkedText, number, passing, text } from '../../core/fields.js';
import { secretsInHook, writtenOut } from '../../core/url-secrets.js';
import { COUNT, SECONDS } from '../../core/values.js';
import { outputFields } from '../output-fields.js';
import { BATCH_BYTES, checkHeaders, IN_FLIGHT, parseSecrets, parseUrl } from './settings.js';

export const fields = {
  url: checkedText(parseUrl),
  secret: checkedText(parseSecrets).optional(),
  headers: z.record(z.string(), text).superRefine(passing(checkHeaders)).optional(),
  timeout: number(SECONDS).optional(),
  batch: number(COUNT).optional(),
  batchBytes: number(BATCH_BYTES).optional(),
  inFlight: number(IN_FLIGHT).optional(),
  ...outputFields,
};

export type WebhookOptions = z.output<z.ZodObject<typeof fields>>;

export function secrets({ url, secret, headers = {} }: WebhookOptions): Record<string, string | undefined> {
  const credentials = Object.entries(headers).filter(([name]) => /auth|key|token|secret|pass|cookie|sig/i.test(name));
  return {
    secret,
    url: writtenOut(secretsInHook(url)),
    ...Object.fromEntries(credentials.map(([name, value]) => [`headers.${name}`, value])),
  };
}
