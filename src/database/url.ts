import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { configError, reasonOf } from '../core/errors.js';
import { secretsInUrl, writtenOut } from '../core/url-secrets.js';
import { bareHost, isLoopback } from '../core/values.js';

export type Engine = 'postgres' | 'mysql';

export interface Login {
  readonly host: string;
  readonly port: number;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly database: string | undefined;
  readonly tls: ConnectionOptions | undefined;
}

const SCHEMES = { postgres: /^postgres(?:ql)?:$/, mysql: /^(?:mysql|mariadb):$/ };
const PORTS = { postgres: 5432, mysql: 3306 };
const SSL_MODES = ['verify-full', 'require', 'disable'];

/** Errors never repeat the URL, which holds the password. */
export function parseDatabaseUrl(engine: Engine, text: string, key: string): Login {
  const invalid = (
    fault: string,
    nextStep = `Write it as ${engine}://user:password@host:${PORTS[engine]}/database, with %-escapes for any of @ : / ? # % in the password.`,
  ): Error => configError(`${key} ${fault}.`, nextStep);
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  // After an unescaped / or # in a password, part of the password would be taken for the host.
  const isCut = url?.hash || url?.pathname.includes('@');
  if (!url?.hostname || !SCHEMES[engine].test(url.protocol) || isCut) throw invalid(`is not a ${engine} URL`);
  const decoded = (part: string): string | undefined => {
    try {
      return decodeURIComponent(part) || undefined;
    } catch {
      throw invalid('has a % that begins no escape');
    }
  };

  const { sslmode, sslrootcert, ...others } = Object.fromEntries(url.searchParams);
  if (Object.keys(others).length > 0) throw invalid('has an unknown parameter', 'Use only sslmode and sslrootcert.');
  const host = bareHost(url.hostname);
  // Rows are not sent in clear, or to an unverified server, unless the URL says so.
  const mode = sslmode?.toLowerCase() ?? (isLoopback(host) && !sslrootcert ? 'disable' : 'verify-full');
  if (!SSL_MODES.includes(mode)) throw invalid('has an unknown sslmode', `Use one of: ${SSL_MODES.join(', ')}.`);
  let ca: Buffer | undefined;
  try {
    ca = sslrootcert === undefined ? undefined : readFileSync(sslrootcert);
  } catch (error) {
    throw invalid(`names a certificate that cannot be read: ${reasonOf(error)}`, 'Check sslrootcert.');
  }
  return {
    host,
    port: Number(url.port || PORTS[engine]),
    user: decoded(url.username),
    password: decoded(url.password),
    database: decoded(url.pathname.slice(1)),
    tls: mode === 'disable' ? undefined : { ca, rejectUnauthorized: mode === 'verify-full' },
  };
}

/** The part of a URL that a build must not embed. */
export function passwordOf(url: string): string | undefined {
  return writtenOut(secretsInUrl(url));
}

export const TLS_ADVICE =
  'the connection could not be secured. Give its authority with ?sslrootcert=FILE, or on a private network add ?sslmode=require or ?sslmode=disable';
