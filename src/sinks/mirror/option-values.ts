// Reads the options whose values have a syntax of their own.
import { configError } from '../../core/errors.js';
import { parseZoneSetting } from '../../core/zones.js';

export interface Into {
  readonly schema: string | undefined;
  readonly table: string;
}

/** The text is split before the names are filled in, since those may hold dots of their own. */
export function parseInto(text: string, key: string): Into {
  const parts = text.split('.');
  if (parts.length > 2 || parts.includes('') || /[{}]/.test(text.replace(/\{(?:database|table)\}/g, ''))) {
    throw configError(
      `${key} is not of the form schema.table or table.`,
      'Each part may hold {database} and {table}, as in "{database}.{table}".',
    );
  }
  return { schema: parts.length === 2 ? parts[0] : undefined, table: parts.at(-1) as string };
}

/** Returns seconds east of UTC. */
export function parseZone(text: string, key: string): number {
  const zone = parseZoneSetting(text.trim());
  if (typeof zone === 'number') return zone;
  throw configError(`${key} is not an offset from UTC.`, 'Write it as in "+08:00".');
}
