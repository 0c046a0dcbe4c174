import { validateHeaderName, validateHeaderValue } from 'node:http';
import { configError } from '../../core/errors.js';
import { isLoopback } from '../../core/values.js';

const OUR_HEADERS = /^(?:content-length|transfer-encoding|connection|webhook-(?:id|timestamp|signature))$/i;

export function parseUrl(text: string, key: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && !canDecode(`${url.username}:${url.password}`)) {
    throw configError(`${key} has a user or password with a bad % escape.`, 'Write a % that stands for itself as %25.');
  }
  if (url && hasBrokenLogin(url, text)) {
    throw configError(
      `${key} has an @ after its host.`,
      'Write it as %40, and use %-escapes for any of @ / ? # in a password.',
    );
  }
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname))) return url;
  throw url?.protocol === 'http:'
    ? configError(`${key} is http:, which would send rows in clear.`, 'Use https:. Only loopback may be http:.')
    : configError(`${key} is not a web address.`, 'Write it in full, as in https://example.com/hooks/orders.');
}

/**
 * If a password has an unescaped / ? or #, the user or part of the password is parsed as the host. That host would get
 * the rows, and be named in errors. An @ in the path of an ordinary URL is allowed.
 */
function hasBrokenLogin({ username, password, hostname, pathname, search, hash }: URL, text: string): boolean {
  const isHostAUser = /^\s*\w+:\/\/[^./:[]+:/.test(text) && !isLoopback(hostname);
  return `${pathname}${search}${hash}`.includes('@') && (username !== '' || password !== '' || isHostAUser);
}

function canDecode(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

/** Reads secrets that are separated by spaces. Each signs the request, so a secret can be replaced without downtime. */
export function parseSecrets(text: string, key: string): Buffer[] {
  return text
    .trim()
    .split(/\s+/)
    .map((secret) => {
      const encoded = secret.replace(/^whsec_/, '');
      if (/^[A-Za-z0-9+/]{22,}={0,2}$/.test(encoded)) return Buffer.from(encoded, 'base64');
      throw configError(
        `${key} is not "whsec_" and the base64 of at least 16 bytes.`,
        'Make one with: echo whsec_$(openssl rand -base64 32)',
      );
    });
}

export function checkHeaders(headers: Readonly<Record<string, string>>, key: string): void {
  for (const [name, value] of Object.entries(headers)) {
    if (OUR_HEADERS.test(name)) throw configError(`${key} sets ${name}, which the relay writes.`, 'Remove it.');
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw configError(
        `${key} has a name or value that HTTP does not allow, in "${/^[\w-]*/.exec(name)?.[0]}".`,
        'Use ASCII on one line, and check variables for a trailing line break.',
      );
    }
  }
}

export const BATCH_BYTES = { min: 1000, max: 64_000_000, whole: true };
export const IN_FLIGHT = { min: 1, max: 256, whole: true };
