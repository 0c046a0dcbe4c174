import { configError, type RelayError } from './errors.js';
import { parseZone } from './zones.js';

export type Start =
  | { readonly at: 'group' | 'earliest' | 'latest' }
  /**
   * Means `latest`, unless the group has offsets. Then a running job is being replaced, and `latest` would leave a gap.
   */
  | { readonly at: 'cutover' }
  | {
      readonly at: 'time';
      /** The unit is Unix seconds. */
      readonly time: number;
      /**
       * If the time has expired, begin at the oldest message with a warning. This is for commands that only display.
       */
      readonly orEarliest?: boolean;
    }
  | { readonly at: 'offsets'; readonly offsets: Readonly<Record<string, number>> };

/** Users write a word, a time, or an offset for each partition. */
export type StartSetting = string | Readonly<Record<string, string>>;

const DATE_TIME =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:t|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?)?\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?)?$/;
const OFFSET_PAIR = /^(?:partition:)?(\d+)(?:,offset:|[:=])(\d+)$/;

/** `key` names the setting in errors. */
export function parseStart(setting: StartSetting, key: string): Start {
  if (typeof setting !== 'string') return parseOffsets(Object.entries(setting), key);
  const text = setting.trim().toLowerCase();
  if (text === 'group' || text === 'earliest' || text === 'latest' || text === 'cutover') return { at: text };
  // Other lengths are more likely an offset, or a date such as 20260105, than a time before 2001 or after 2286.
  if (/^(?:0|\d{10}|\d{13})$/.test(text)) {
    const count = Number(text);
    return { at: 'time', time: text.length < 13 ? count : Math.floor(count / 1000) };
  }
  const dateTime = DATE_TIME.exec(text);
  if (dateTime) return { at: 'time', time: parseDateTime(dateTime, key) };

  const pairs = text
    .replace(/\s/g, '')
    .split(/;|,(?!offset:)/)
    .map((pair) => OFFSET_PAIR.exec(pair));
  if (!pairs.every((pair) => pair !== null)) throw notAStart(key);
  return parseOffsets(
    pairs.map(([, partition = '', offset = '']) => [partition, offset]),
    key,
  );
}

function parseDateTime([text, ...parts]: RegExpExecArray, key: string): number {
  const zone = parts[6];
  if (zone === undefined) {
    throw configError(
      `${key} is "${text.toUpperCase()}", which is ambiguous without a time zone.`,
      'Add the zone, as in 2026-01-05T08:00:00Z or 2026-01-05T16:00:00+08:00.',
    );
  }
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = parts.map((part) => Number(part ?? 0));
  const offset = parseZone(zone);
  const date = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === day && minute < 60 && second < 60;
  if (!exists || typeof offset !== 'number' || Math.abs(offset) >= 15 * 3600) {
    throw configError(`${key} is "${text.toUpperCase()}", which is not a real time.`, 'Write year, month, then day.');
  }
  return date.getTime() / 1000 - offset;
}

function parseOffsets(pairs: [string, string][], key: string): Start {
  const areNumbers = pairs.every(([partition, offset]) => /^\d{1,9}$/.test(partition) && /^\d{1,15}$/.test(offset));
  if (pairs.length === 0 || !areNumbers) throw notAStart(key);
  const offsets = Object.fromEntries(pairs.map(([partition, offset]) => [Number(partition), Number(offset)]));
  if (Object.keys(offsets).length < pairs.length) {
    throw configError(`${key} names a partition twice.`, 'Give one offset for each partition.');
  }
  return { at: 'offsets', offsets };
}

function notAStart(key: string): RelayError {
  return configError(
    `${key} is not a position.`,
    'Use group, earliest, latest, Unix seconds or milliseconds, a time such as 2026-01-05T08:00:00Z, or partition=offset pairs such as 0=42,1=300.',
  );
}
