import { configError } from '../core/errors.js';
import { secretsInUrl, writtenOut } from '../core/url-secrets.js';
import { bareHost, isLoopback } from '../core/values.js';
import { rootCertOf, withRootCert } from './certificates.js';

export type Engine = 'postgres' | 'mysql';

export interface Login {
  readonly host: string;
  readonly port: number;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly database: string | undefined;
  readonly tls: Tls | undefined;
  /** These are the servers that the operator declares to be the source's primary. */
  readonly primaryServerIds?: readonly string[];
}

export interface Tls {
  readonly mode: Exclude<(typeof SSL_MODES)[number], 'disable'>;
  /**
   * This is a path or PEM text. The file is read when the database is opened, since it may exist only where the relay
   * runs.
   */
  readonly rootCert: string | undefined;
  /** Errors name the URL by this setting, and never quote it. */
  readonly key: string;
}

const SCHEMES = { postgres: /^postgres(?:ql)?:$/, mysql: /^(?:mysql|mariadb):$/ };
const PORTS = { postgres: 5432, mysql: 3306 };
const SSL_MODES = ['verify-full', 'verify-ca', 'require', 'disable'] as const;

/** Errors never repeat the URL, which holds the password. */
export function parseDatabaseUrl(engine: Engine, text: string, key: string): Login {
  const invalid = (
    fault: string,
    nextStep = `Write it as ${engine}://user:password@host:${PORTS[engine]}/database, with %-escapes for any of @ : / ? # % in the password.`,
  ): Error => configError(`${key} ${fault}.`, nextStep);
  const rootCert = rootCertOf(text);
  // PEM text from a variable has no escapes.
  const escaped = withRootCert(text.trim(), rootCert ?? '');
  const url = URL.canParse(escaped) ? new URL(escaped) : undefined;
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

  const parameters = [...url.searchParams].map(([name, value]) => [name.toLowerCase(), value] as const);
  const { sslmode, sslrootcert: _, primaryserverid, ...others } = Object.fromEntries(parameters);
  if (Object.keys(others).length > 0) throw invalid('has an unknown parameter', 'Use only sslmode and sslrootcert.');
  if (primaryserverid !== undefined && !/^\d+(?:,\d+)*$/.test(primaryserverid))
    throw invalid('has a primaryServerId that is no number', "Give the primary's server_id, or several with commas.");
  const host = bareHost(url.hostname);
  // Rows are not sent in clear, or to an unverified server, unless the URL says so.
  const wanted = sslmode?.toLowerCase() ?? (isLoopback(host) && !rootCert ? 'disable' : 'verify-full');
  const mode = SSL_MODES.find((known) => known === wanted);
  if (!mode) throw invalid('has an unknown sslmode', `Use one of: ${SSL_MODES.join(', ')}.`);
  // Anyone can get a certificate from a public authority.
  if (mode === 'verify-ca' && !rootCert)
    throw invalid('has sslmode=verify-ca and no authority', 'Add sslrootcert, or use verify-full.');
  return {
    host,
    port: Number(url.port || PORTS[engine]),
    user: decoded(url.username),
    password: decoded(url.password),
    database: decoded(url.pathname.slice(1)),
    tls: mode === 'disable' ? undefined : { mode, rootCert, key },
    primaryServerIds: primaryserverid?.split(','),
  };
}

/** Returns the part of a URL that a build must not embed. */
export function passwordOf(url: string): string | undefined {
  return writtenOut(secretsInUrl(url));
}

/** Returns the address as `host:port`. */
export function addressOf({ host, port }: Login): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}
