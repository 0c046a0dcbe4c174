// Reads the names of time zones, and looks up their offsets. No other file uses the runtime's zone database.

/** A zone is an IANA name, or a fixed offset in seconds east of UTC. */
export type ZoneName = string | number;

/** Gives a zone's offset at an instant, in milliseconds east of UTC. */
export type Offsets = (epochMs: number) => number;

const DAY_MS = 86_400_000;
const LAST_DATE_MS = 100_000_000 * DAY_MS;
const MAX_CACHED_DAYS = 10_000;
/** Java accepts no offset with more hours than this. */
const MAX_SETTING_HOURS = 18;

/** PostgreSQL gives old dates an offset with seconds, such as +08:05:43. */
const OFFSET = /^(?=.)(?:Z|UTC|GMT)?(?:([+-])([01]?\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)?$/i;
/** The zone database calls China PRC, and Java also calls it CTT. */
const CHINA = /^(?:PRC|CTT)$/i;

/** The keys are in lower case. Only names that exist are added, so the map stays small. */
const regions = new Map<string, Region>();

interface Region {
  readonly name: string;
  readonly offsets: Offsets;
}

/** Reads `Asia/Shanghai`, `UTC`, `+08:00` or `GMT+8`. Returns undefined for anything else. */
export function parseZone(text: string): ZoneName | undefined {
  const parts = OFFSET.exec(text);
  if (parts) return secondsOf(parts);
  if (CHINA.test(text)) return 'Asia/Shanghai';
  // Other abbreviations are ambiguous: users mean China by CST, and the runtime means Chicago.
  if (!text.includes('/')) return undefined;
  try {
    return regionNamed(text).name;
  } catch {
    return undefined;
  }
}

/** Reads a zone that a user wrote. Like Java, it refuses an offset that no place has. */
export function parseZoneSetting(text: string): ZoneName | undefined {
  const zone = parseZone(text);
  return typeof zone === 'number' && Math.abs(zone) >= (MAX_SETTING_HOURS + 1) * 3600 ? undefined : zone;
}

export function offsetsOf(zone: ZoneName): Offsets {
  return typeof zone === 'number' ? () => zone * 1000 : regionNamed(zone).offsets;
}

/**
 * Lists the offsets under which the zone's clocks show `localMs`. There is none when clocks skip that time. There are
 * two when clocks go back and show it twice, and the earlier instant comes first.
 */
export function offsetsAtWallClock(offsets: Offsets, localMs: number): number[] {
  const nearby = new Set([offsets(localMs - DAY_MS), offsets(localMs + DAY_MS)]);
  return [...nearby].filter((offset) => offsets(localMs - offset) === offset);
}

/** As in Java, a repeated time means its first occurrence, and a skipped time moves later by the length of the gap. */
export function javaOffsetAtWallClock(offsets: Offsets, localMs: number): number {
  return offsetsAtWallClock(offsets, localMs)[0] ?? offsets(localMs - DAY_MS);
}

/** Throws for a name that is not in the zone database. */
function regionNamed(timeZone: string): Region {
  const key = timeZone.toLowerCase();
  let region = regions.get(key);
  if (!region) {
    const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
    const lookUp: Offsets = (epochMs) =>
      1000 * secondsOf(/GMT([+\u2212-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(Math.min(epochMs, LAST_DATE_MS))));
    region = { name: format.resolvedOptions().timeZone, offsets: cachedByDay(lookUp) };
    regions.set(key, region);
  }
  return region;
}

function secondsOf(parts: RegExpExecArray | null): number {
  const [, sign = '+', hours = 0, minutes = 0, seconds = 0] = parts ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** A look-up is slow, and nearly every day has one offset from start to end. */
function cachedByDay(lookUp: Offsets): Offsets {
  const days = new Map<number, number | null>();
  return (epochMs) => {
    const day = Math.floor(epochMs / DAY_MS) * DAY_MS;
    if (!days.has(day)) {
      if (days.size >= MAX_CACHED_DAYS) days.clear();
      const offset = lookUp(day);
      days.set(day, offset === lookUp(day + DAY_MS) ? offset : null);
    }
    return days.get(day) ?? lookUp(epochMs);
  };
}
