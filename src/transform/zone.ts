// Applies a zone's offsets to the nanosecond times that expressions use.
import { javaOffsetAtWallClock, type Offsets, offsetsOf, type ZoneName } from '../core/zones.js';
import { checkYear, DAY, floorTo, MILLISECOND, SECOND } from './calendar.js';

export interface Zone {
  /** Returns the zone's local time at an instant. */
  toLocal(instant: bigint): bigint;
  toInstant(local: bigint): bigint;
}

export function zoneOf(name: ZoneName): Zone {
  if (typeof name === 'number') {
    const offset = BigInt(name) * SECOND;
    return { toLocal: (instant) => instant + offset, toInstant: (local) => local - offset };
  }
  const offsets = offsetsOf(name);
  return {
    toLocal: (instant) => instant + offsetAt(offsets, instant),
    toInstant: (local) => local - offsetAt((localMs) => javaOffsetAtWallClock(offsets, localMs), local),
  };
}

function offsetAt(offsets: Offsets, time: bigint): bigint {
  // The check allows two more days, since an offset can bring a time that is just out of range into range.
  checkYear(time < 0n ? time + 2n * DAY : time - 2n * DAY);
  return BigInt(offsets(Number(floorTo(time, SECOND) / MILLISECOND))) * MILLISECOND;
}
