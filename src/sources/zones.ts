import { type Offsets, offsetsAtWallClock, offsetsOfRegion } from '../core/zones.js';
import { Malformed } from './faults.js';

/** PostgreSQL gives old dates an offset with seconds, such as +08:05:43. */
const OFFSET = /^(?=.)(?:Z|UTC|GMT)?(?:([+-])([01]?\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)?$/i;

/** Only names that exist get in, so it stays small. */
const regions = new Map<string, Offsets>();

/** Seconds east of UTC, or undefined if the zone is not written as an offset. */
export function fixedOffset(zone: string): number | undefined {
  const parts = OFFSET.exec(zone);
  if (!parts) return undefined;
  const [, sign, hours = 0, minutes = 0, seconds = 0] = parts;
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** `localSeconds` is the wall clock, counted as if it were UTC. */
export function offsetAtLocalTime(zone: string, localSeconds: number): number {
  const fixed = fixedOffset(zone);
  if (fixed !== undefined) return fixed;
  const [offset, other] = offsetsAtWallClock(regionNamed(zone), localSeconds * 1000);
  if (offset === undefined) throw new Malformed('a local time does not exist in its time zone');
  if (other !== undefined) throw new Malformed('a local time occurs twice in its time zone');
  return offset / 1000;
}

function regionNamed(zone: string): Offsets {
  const name = zone.toLowerCase();
  const region = regions.get(name) ?? loadRegion(name);
  if (!region) throw new Malformed('a time zone is neither an offset nor a known region');
  regions.set(name, region);
  return region;
}

function loadRegion(timeZone: string): Offsets | undefined {
  // Intl takes abbreviations too, and would read China's CST as Chicago's. PRC is China's name in the zone database.
  if (!timeZone.includes('/') && timeZone !== 'prc') return undefined;
  try {
    return offsetsOfRegion(timeZone);
  } catch {
    // Its own words quote the name.
    return undefined;
  }
}
