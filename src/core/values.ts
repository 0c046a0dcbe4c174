// Checks single settings. The checks run when a file is read, and again in the function once variables are filled in.
// No error repeats the value, because it may be a secret in the wrong place.
import type { Address } from './broker.js';
import { configError } from './errors.js';

export interface NumberRule {
  readonly min: number;
  readonly max: number;
  readonly whole?: boolean;
}

export const SECONDS: NumberRule = { min: 0.001, max: 86_400 };
export const CHECK_SECONDS: NumberRule = { min: 0, max: 31 * 86_400 };
export const COUNT: NumberRule = { min: 1, max: Number.MAX_SAFE_INTEGER, whole: true };

export function parseNumber(setting: string, key: string, { min, max, whole }: NumberRule): number {
  const digits = setting.trim().replace(/(?<=\d)_(?=\d)/g, '');
  const value = /^\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(digits) ? Number(digits) : Number.NaN;
  // "1.000" means a thousand in some countries and one in others.
  const isWhole = Number.isInteger(value) && !/\.\d{3}$/.test(digits);
  if (value >= min && value <= max && (isWhole || !whole)) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  throw configError(
    `${key} is not a ${whole ? 'whole ' : ''}number ${range}.`,
    'Write it in digits, with no unit and no thousands separator.',
  );
}

/** Reads one `host:port`, or several joined by commas. */
export function parseAddresses(setting: string, key: string): Address[] {
  const entries = setting.split(/[\s,;]+/).filter(Boolean);
  return (entries.length > 0 ? entries : ['']).map((entry) => {
    const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(entry) ?? [];
    const host = ipv6 ?? name;
    if (host && Number(port) >= 1 && Number(port) <= 65_535) return { host, port: Number(port) };
    throw configError(
      `${key} is not of the form host:port.`,
      "Copy the address from the vendor's console, with its port and without a scheme.",
    );
  });
}

export function checkTopic(topic: string, key: string): string {
  if (/^[\w.-]{1,249}$/.test(topic)) return topic;
  throw configError(`${key} is not a Kafka topic name.`, 'Use only letters, digits, ".", "_" and "-".');
}

/** Checks the name of a relay or a sink. It becomes part of keys in the state, and of commands in error messages. */
export function checkName(name: string, key: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,99}$/u.test(name)) return name;
  throw configError(
    `${key} is not a usable name.`,
    'Use up to 100 letters, digits, ".", "_" and "-", beginning with a letter or digit.',
  );
}

export function parseEndpoint(text: string, key: string): string {
  if (URL.canParse(text) && /^https?:$/.test(new URL(text).protocol)) return text;
  throw configError(`${key} is not a web address.`, 'Write it in full, with https:// or http://.');
}

export const RATE: NumberRule = { min: 0.001, max: Number.MAX_SAFE_INTEGER };

/** Traffic to such a host never leaves the machine, so it needs no TLS. */
export function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|::1|\[::1\])$/i.test(host);
}

/** Removes the brackets that a URL puts around an IPv6 address. */
export function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, '');
}

export function checkCertificate(text: string | undefined, key: string): void {
  if (text === undefined || text.includes('-----BEGIN CERTIFICATE-----')) return;
  throw configError(`${key} is not a certificate in PEM.`, 'Give the path of a PEM file, or the PEM text itself.');
}
