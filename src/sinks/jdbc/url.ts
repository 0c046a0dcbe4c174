// Reads a JDBC URL. Errors never repeat it, since it may hold the password.
import { configError } from '../../core/errors.js';
import type { Offsets } from '../../core/zones.js';
import { type Engine, type Login, parseDatabaseUrl } from '../../database/url.js';
import { parseZone } from './zones.js';

interface JdbcUrl {
  readonly engine: Engine;
  readonly login: Login;
  readonly schema: string | undefined;
  readonly zone: Offsets | undefined;
}

const ENGINES: Readonly<Record<string, Engine>> = { mysql: 'mysql', mariadb: 'mysql', postgresql: 'postgres' };
const URL_PARTS = /^jdbc:(mysql|mariadb|postgresql):\/\/([^?]*)(?:\?(.*))?$/is;
const PASSWORD = /(?<=[?&;]\w{0,40}password\d?=)[^&]+|(?<=^[^/]{0,99}\/\/[^/:@?]*:)[^?]+(?=@)/gi;

/** These parameters tune a Java driver, and decide nothing about which rows are stored. */
const TUNING = new Set(
  `allowMultiQueries allowPublicKeyRetrieval ApplicationName autoReconnect autoReconnectForPools cachePrepStmts
  characterEncoding characterSetResults connectionCollation connectTimeout createDatabaseIfNotExist defaultRowFetchSize
  failOverReadOnly forceConnectionTimeZoneToSession loginTimeout maxReconnects nullCatalogMeansCurrent prepareThreshold
  preserveInstants prepStmtCacheSize prepStmtCacheSqlLimit rewriteBatchedStatements reWriteBatchedInserts socketTimeout
  stringtype tcpKeepAlive tinyInt1isBit transformedBitIsBoolean useAffectedRows useCompression useCursorFetch
  useJDBCCompliantTimezoneShift useLegacyDatetimeCode useLocalSessionState useOldAliasMetadataBehavior
  useServerPrepStmts useTimezone useUnicode yearIsDateType zeroDateTimeBehavior`
    .toLowerCase()
    .split(/\s+/),
);
const READ = new Set(
  'user password currentschema servertimezone connectiontimezone options sslmode sslrootcert ssl usessl requiressl verifyservercertificate'.split(
    ' ',
  ),
);

/** There is no falling back to clear text, so "preferred" is "required". */
const SSL_MODES: readonly (readonly [RegExp, string])[] = [
  [/^disabled?$/i, 'disable'],
  [/^(?:required?|prefer(?:red)?|trust)$/i, 'require'],
  [/^verify[-_](?:ca|full|identity)$/i, 'verify-full'],
];

export function parseJdbcUrl(text: string, key: string): JdbcUrl {
  const [, scheme = '', place = '', query = ''] = URL_PARTS.exec(text.trim()) ?? [];
  const engine = ENGINES[scheme.toLowerCase()];
  if (!engine || /^[^/,]*,/.test(place.slice(place.lastIndexOf('@') + 1)) || !URL.canParse(`${engine}://${place}`)) {
    throw configError(
      `${key} is not a JDBC URL of one MySQL or PostgreSQL server.`,
      'Write it as jdbc:mysql://host:3306/database or jdbc:postgresql://host:5432/database.',
    );
  }
  const parameters = parametersOf(query, key);
  const tls = Object.entries({ sslmode: sslModeOf(parameters), sslrootcert: parameters.get('sslrootcert') });
  const search = new URLSearchParams(tls.filter((pair): pair is [string, string] => pair[1] !== undefined));
  const login = parseDatabaseUrl(engine, `${engine}://${place}?${search}`, key);
  return {
    engine,
    login: {
      ...login,
      user: parameters.get('user') ?? login.user,
      password: parameters.get('password') ?? login.password,
    },
    schema: parameters.get('currentschema')?.split(',')[0],
    zone: zoneOf(parameters, key),
  };
}

export function passwordsIn(url: string): string[] {
  return url.match(PASSWORD) ?? [];
}

export function replacePasswords(url: string, replace: (password: string) => string): string {
  return url.replace(PASSWORD, replace);
}

function parametersOf(query: string, key: string): Map<string, string> {
  const parameters = new Map<string, string>();
  for (const pair of query.split(/&(?:amp;)?/).filter(Boolean)) {
    const [, name = '', value = ''] = /^([^=]*)=?(.*)$/s.exec(pair) ?? [];
    if (!READ.has(name.toLowerCase()) && !TUNING.has(name.toLowerCase())) {
      // After a password or before an @, it may be the rest of one.
      const shown =
        /^\w{1,60}$/.test(name) && !parameters.has('password') && !query.includes('@')
          ? `the parameter ${name}`
          : 'a parameter';
      throw configError(`${key} has ${shown}, which is not supported.`, 'Remove it.');
    }
    try {
      parameters.set(name.toLowerCase(), decodeURIComponent(value));
    } catch {
      throw configError(`${key} has a % that begins no escape.`, 'Write % as %25.');
    }
  }
  return parameters;
}

function sslModeOf(parameters: ReadonlyMap<string, string>): string | undefined {
  const mode = parameters.get('sslmode');
  // Without an authority of the user's own, only the host's name proves anything.
  if (/^verify[-_]ca$/i.test(mode ?? '') && parameters.has('sslrootcert')) return 'verify-ca';
  if (mode !== undefined) return SSL_MODES.find(([pattern]) => pattern.test(mode))?.[1] ?? mode;
  const is = (name: string, word: string): boolean => parameters.get(name)?.toLowerCase() === word;
  if (is('usessl', 'false') || is('ssl', 'false')) return 'disable';
  if (is('ssl', 'true') || is('verifyservercertificate', 'true')) return 'verify-full';
  return is('usessl', 'true') || is('requiressl', 'true') ? 'require' : undefined;
}

function zoneOf(parameters: ReadonlyMap<string, string>, key: string): Offsets | undefined {
  const options = parameters.get('options');
  const ofSession = options === undefined ? undefined : /^-c[ +]?timezone=([a-z_/]+)$/i.exec(options)?.[1];
  if (options !== undefined && ofSession === undefined) {
    throw configError(
      `${key} has options other than a time zone's name.`,
      'Keep only options=-c%20TimeZone=Asia/Shanghai.',
    );
  }
  const zone = parameters.get('connectiontimezone') ?? parameters.get('servertimezone') ?? ofSession;
  return zone === undefined || zone.toUpperCase() === 'LOCAL' ? undefined : parseZone(zone, `The time zone in ${key}`);
}
