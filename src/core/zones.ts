/** Milliseconds east of UTC at an instant. */
export type Offsets = (epochMs: number) => number;

const DAY_MS = 86_400_000;
const LAST_DATE_MS = 100_000_000 * DAY_MS;
const MAX_CACHED_DAYS = 10_000;

/** Throws for a name that the zone database lacks. */
export function offsetsOfRegion(timeZone: string): Offsets {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const lookUp: Offsets = (epochMs) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+\u2212-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(Math.min(epochMs, LAST_DATE_MS))) ?? [];
    return (sign && sign !== '+' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
  // A look-up is slow, and nearly every day has one offset from start to end.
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

/** Those under which a clock shows that time: none in a gap, and two, the earlier first, where it comes twice. */
export function offsetsAtWallClock(offsets: Offsets, localMs: number): number[] {
  const nearby = new Set([offsets(localMs - DAY_MS), offsets(localMs + DAY_MS)]);
  return [...nearby].filter((offset) => offsets(localMs - offset) === offset);
}

/** As in Java, a time that comes twice is the first, and one that is skipped moves later by the length of the gap. */
export function javaOffsetAtWallClock(offsets: Offsets, localMs: number): number {
  return offsetsAtWallClock(offsets, localMs)[0] ?? offsets(localMs - DAY_MS);
}
