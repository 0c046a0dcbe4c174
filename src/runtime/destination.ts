import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { own } from '../core/json.js';
import type { Plan, SinkPlan } from '../core/plan.js';

type Options = SinkPlan['options'];

const DEFAULT_PORTS: Readonly<Record<string, string>> = {
  'postgres:': '5432',
  'postgresql:': '5432',
  'mysql:': '3306',
  'mariadb:': '3306',
  'redis:': '6379',
  'rediss:': '6379',
};
const CREDENTIAL =
  /secret|passw|signature|credential|token|^(?:pass|pwd|sig|code|auth|(?:x-)?(?:api|access)?[-_]?key)$/i;
const PLACE_OPTION = /url|uri|host|port$|endpoint|address|bucket|topic|queue|stream|database|table|index|path|file/i;

/**
 * For each sink type, lists the settings that say where its changes go. A mirror's `into` is left out, because the
 * mirror itself notices when that changes. A type that is not listed has only one destination.
 */
const PLACES: Readonly<Record<string, (options: Options) => unknown[]>> = {
  webhook: ({ url }) => [webAddress(url)],
  postgres: ({ url }) => [serverAddress(url)],
  mysql: ({ url }) => [serverAddress(url)],
  jdbc: ({ url, table }) => [serverAddress(url), /[?&]currentSchema=([^&]*)/i.exec(String(url))?.[1], table],
  redis: ({ url, stream }) => [serverAddress(url).replace(/\/0$/, ''), stream],
  kafka: ({ brokers, topic }) => [
    [
      ...new Set(
        String(brokers)
          .toLowerCase()
          .split(/[\s,]+/),
      ),
    ].sort(),
    topic,
  ],
  sqs: ({ queue, endpoint }) => [webAddress(queue), webAddress(endpoint)],
  kinesis: (options) => awsResource(options.stream, options),
  eventbridge: (options) => awsResource(options.bus, options),
  s3: ({ bucket, prefix = '', endpoint }) => [bucket, String(prefix).replace(/^\/+|\/+$/g, ''), webAddress(endpoint)],
  // The module's folder differs from one machine to the next.
  custom: ({ module, options }) => [basename(String(module)), placesAmong(options, 'options')],
};

/** Returns the file name of the job from which the relay has its name, if there is one. */
export function jobFileOf({ job, file = '' }: Plan): string | undefined {
  return job ?? (/\.sql$/i.test(file) ? basename(file) : undefined);
}

/**
 * Returns a hash that identifies where a sink writes. Logins and other settings do not change it. The `job` is a part of
 * it, because two jobs can have the same names for their relay and their sinks without anyone choosing so.
 */
export function destinationOf({ type, options }: SinkPlan, job?: string): string {
  const place = JSON.stringify([type, own(PLACES, type)?.(options), ...(job === undefined ? [] : [job])]);
  return createHash('sha256').update(place).digest('hex').slice(0, 16);
}

function webAddress(setting: unknown): string | undefined {
  if (!URL.canParse(String(setting))) return undefined;
  const { origin, pathname, searchParams } = new URL(String(setting));
  const parameters = [...searchParams].filter(([name]) => !CREDENTIAL.test(name));
  return `${origin}${pathname}?${new URLSearchParams(parameters.sort())}`;
}

/** Returns the host, the port and the database. */
function serverAddress(setting: unknown): string {
  const text = String(setting).replace(/^\s*jdbc:|\?.*/gis, '');
  if (!URL.canParse(text)) return '';
  const { protocol, hostname, port, pathname } = new URL(text);
  return `${hostname.toLowerCase()}:${port || own(DEFAULT_PORTS, protocol)}${pathname.replace(/\/$/, '')}`;
}

function awsResource(name: unknown, { region = process.env.AWS_REGION, endpoint }: Options): unknown[] {
  return [name, String(name).startsWith('arn:') ? undefined : region, webAddress(endpoint)];
}

/** A custom sink's options are unknown to us, so they are chosen by their names and by whether they look like URLs. */
function placesAmong(value: unknown, name: string): unknown[] {
  if (CREDENTIAL.test(name)) return [];
  if (Array.isArray(value)) return value.flatMap((item) => placesAmong(item, name));
  if (typeof value === 'object' && value !== null) {
    const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
    return entries.flatMap(([inner, item]) => placesAmong(item, inner));
  }
  if (/^https?:\/\//i.test(String(value))) return [webAddress(value)];
  if (String(value).includes('://')) return [serverAddress(value)];
  return PLACE_OPTION.test(name) ? [value] : [];
}
