import { isoSeconds } from '../../core/clock.js';
import type { BatchItem } from '../../core/sink.js';
import { perTable } from '../../outputs/json-parts.js';
import { digest } from '../aws/text.js';

const MAX_NAME_BYTES = 160;
const DAY_SECONDS = 86_400;
/** A transaction can span databases, so its mark is in none of their folders. `safeName` never gives this name. */
export const MARKS_FOLDER = '!commits/';

let lastDay = { day: Number.NaN, folder: '' };

/** Returns a folder such as `shop/orders/dt=2026-01-05/`. */
export function folderOfChange(change: BatchItem): string {
  const day = Math.floor(change.origin.time / DAY_SECONDS);
  if (day !== lastDay.day) lastDay = { day, folder: `dt=${isoSeconds(day * DAY_SECONDS).split('T')[0]}/` };
  if (change.op === 'commit') return MARKS_FOLDER + lastDay.folder;
  if (change.op !== 'ddl') return tableFolder(change.table) + lastDay.folder;
  return `${safeName(change.database)}/${change.table === undefined ? '!ddl' : safeName(change.table)}/${lastDay.folder}`;
}

/** Different names give different results. A result is never empty, and never contains `.`, `/` or `=`. */
export function safeName(name: string): string {
  const escapeUnit = (unit: string): string => `!${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const safe = name.replace(/[^\p{L}\p{N}_-]/gu, (character) => character.split('').map(escapeUnit).join(''));
  if (Buffer.byteLength(safe) <= MAX_NAME_BYTES) return safe || '!';
  return `${[...safe].slice(0, 30).join('')}!!${digest(safe)}`;
}

const tableFolder = perTable(({ database, schema, name }) => {
  return `${safeName(database)}/${schema === undefined ? '' : `${safeName(schema)}.`}${safeName(name)}/`;
});
