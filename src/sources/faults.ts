import type { FormatName } from '../core/change.js';
import { RelayError, reasonOf } from '../core/errors.js';

/**
 * Reports bytes that break their format's rules. The text completes "cannot be decoded: …" and never quotes a value.
 */
export class Malformed extends Error {}

export function inColumn(error: unknown, database: string, table: string, column: string | undefined): Malformed {
  return new Malformed(`in column ${column} of ${database}.${table}, ${reasonOf(error)}`, { cause: error });
}

export function undecodable(format: FormatName, partition: number, offset: number, cause: unknown): RelayError {
  return new RelayError('MESSAGE_UNDECODABLE', {
    message: `The message at offset ${offset} of partition ${partition} cannot be decoded as ${format}: ${reasonOf(cause)}.`,
    nextStep: `Check that format is that of the subscription. If it is, "dts-relay skip --partition ${partition}" saves the message and goes on after it.`,
    offset,
    cause,
  });
}

const LAST_SECOND_OF_9999 = 253402300799;

export function checkedTime(unixSeconds: number): number {
  if (unixSeconds >= 0 && unixSeconds <= LAST_SECOND_OF_9999) return unixSeconds;
  throw new Malformed('a time is outside the years 1970 to 9999');
}
