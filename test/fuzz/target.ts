import { RelayError } from '../../src/core/errors.js';
import type { SeededRandom } from '../../src/sandbox/seeded-random.js';

export interface Target<Input = unknown> {
  /** Depends on the dice alone, so that a seed and a number name one input. */
  make(dice: SeededRandom): Input;
  /** True if the input was taken and the result is right, false if it was refused with our own error. Else throws. */
  judge(input: Input): boolean | Promise<boolean>;
}

/** The runtime's words for a fault of ours, which a broad `catch` can pass off as bad input. */
const ACCIDENT = /call stack|Invalid (?:array|string|typed array) length|Invalid time value|allocation failed|BigInt/;
/** An error is stored in the state, where an item has 400 kB for all of a partition's sinks. */
const MAX_MESSAGE_LENGTH = 5000;

/** Returns false, as `judge` does, if the error is ours and has one of these codes. */
export function refusal(error, ...codes: string[]): false {
  if (!(error instanceof RelayError) || !codes.includes(error.code)) throw error;
  if (error.message.length > MAX_MESSAGE_LENGTH) throw new Error(`An error has ${error.message.length} characters.`);
  return noAccident(error);
}

export function noAccident(error): false {
  for (let cause = error; cause; cause = cause.cause) {
    const isAccident = cause instanceof RangeError ? ACCIDENT.test(cause.message) : ACCIDENTS.has(cause.constructor);
    // The runtime's decoder of UTF-8 refuses bad bytes with a TypeError.
    if (isAccident && cause.code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw cause;
  }
  return false;
}

const ACCIDENTS = new Set([TypeError, ReferenceError, SyntaxError]);
