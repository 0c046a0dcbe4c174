// Converts the text of a JDBC timestamp between UTC and local time.
import { configError } from '../../core/errors.js';
import { javaOffsetAtWallClock, type Offsets, offsetsOf, parseZoneSetting } from '../../core/zones.js';

export const UTC: Offsets = () => 0;

export function parseZone(text: string, key: string): Offsets {
  const zone = parseZoneSetting(text);
  if (zone === undefined) {
    throw configError(
      `${key} is not a time zone, or is an ambiguous one.`,
      'Write it as in Asia/Shanghai, UTC or GMT+08:00.',
    );
  }
  return offsetsOf(zone);
}

/** This and `toInstant` take and return text such as `2026-01-05 08:00:00.120000`. An invalid date is unchanged. */
export function toWallClock(utc: string, zone: Offsets): string {
  return shifted(utc, (instant) => instant + zone(instant));
}

export function toInstant(wallClock: string, zone: Offsets): string {
  return shifted(wallClock, (local) => local - javaOffsetAtWallClock(zone, local));
}

function shifted(text: string, shift: (ms: number) => number): string {
  const textOf = (ms: number): string => new Date(ms).toISOString().slice(0, -5).replace('T', ' ');
  const ms = Date.parse(`${text.slice(0, 19).replace(' ', 'T')}Z`);
  return Number.isNaN(ms) || !text.startsWith(textOf(ms)) ? text : textOf(shift(ms)) + text.slice(19);
}
