// Holds what init asks about the source database, for a mirror.
import { configError } from '../../../core/errors.js';
import { parseTablePattern } from '../../../core/table-pattern.js';
import { addressOf, parseDatabaseUrl } from '../../../database/url.js';

export const GAINS = `With a read-only login to the source database, the mirror
  - starts with the rows that exist,
  - repairs a table by itself in place of halting,
  - and is compared with the source now and then.
Only tables that you name here, or that have had a change, are loaded. You may leave both answers empty.`;

/** Returns the URL with the word PASSWORD in place of any password, or undefined for an empty answer. */
export function checkSourceUrl(text: string, key: string): string | undefined {
  if (text === '') return undefined;
  const login = parseDatabaseUrl('mysql', text, key);
  const { user, host, tls, primaryServerIds } = login;
  if (!user || !/^[\w.:-]+$/.test(host))
    throw configError(`${key} lacks a user or a plain host name.`, 'Write it as in mysql://reader@10.0.0.5:3306.');
  const parameters = Object.entries({
    sslmode: /[?&]sslmode=/i.test(text) ? (tls?.mode ?? 'disable') : undefined,
    sslrootcert: tls?.rootCert,
    primaryServerId: primaryServerIds?.join(),
  }).flatMap(([name, value]) => (value ? `${name}=${encodeURIComponent(value).replaceAll('%2F', '/')}` : []));
  const query = parameters.length > 0 ? `?${parameters.join('&')}` : '';
  return `mysql://${encodeURIComponent(user)}:PASSWORD@${addressOf(login)}${query}`;
}

/** Accepts table patterns, joined by commas or spaces. */
export function checkTables(text: string, key: string): string[] {
  const patterns = text.split(/[\s,;，、；]+/).filter(Boolean);
  if (patterns.every(isPattern)) return patterns;
  throw configError(
    `${key} is not a list of tables.`,
    'Write each as database.table without quotes, as in shop.orders, crm.*. Add unusual names to relay.yaml later.',
  );
}

function isPattern(text: string): boolean {
  // A URL with a password, pasted at the wrong question, would pass for a table's name.
  if (/[:@/'"{]/.test(text)) return false;
  try {
    parseTablePattern(text, 'tables');
    return true;
  } catch {
    return false;
  }
}
