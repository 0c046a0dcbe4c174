import type { Cell, RowChange } from '../core/change.js';
import type { TypedCall } from '../sql/expression/typed.js';
import type { Decimal } from './decimal.js';
import { Fault } from './fault.js';
import type { Zone } from './zone.js';

/**
 * A value whose type the tree knows. Every integer is a bigint. So is every date and time, in nanoseconds since 1970
 * or midnight, and every interval, in months or nanoseconds. A number is a FLOAT or a DOUBLE.
 */
export type Value = null | boolean | bigint | number | string | Decimal | Buffer;

/** One image of a change. */
export interface Row {
  readonly cells: readonly Cell[];
  readonly change: RowChange;
  /** In Unix milliseconds; the same for both images. */
  readonly now: number;
}

export type Evaluate = (row: Row) => Value;

export interface Setting {
  /** What CHANGE_TABLE() gives. For a staged copy, it is the name of the table that the copy will replace. */
  readonly tableName: string;
  readonly zone: Zone;
  /** Where there are several, each is read as the partition of its index. */
  readonly topics: readonly string[];
}

/** Builds a call that evaluates its own arguments, and so decides what NULL means to it. */
export type Builder = (args: readonly Evaluate[], call: TypedCall, setting: Setting) => Evaluate;

const MAX_STRING_LENGTH = 64 << 20;

export function checkLength(length: number): void {
  if (length > MAX_STRING_LENGTH) throw new Fault(`a string would be longer than ${MAX_STRING_LENGTH} characters`);
}

/** A function that is NULL if any argument is. `make` runs once for each table. */
export function strictFor(make: (call: TypedCall, setting: Setting) => (...values: never[]) => Value): Builder {
  return (args, call, setting) => {
    const apply = make(call, setting) as (...values: Value[]) => Value;
    return (row) => {
      const values = args.map((arg) => arg(row));
      return values.includes(null) ? null : apply(...values);
    };
  };
}

export function strict(apply: (...values: never[]) => Value): Builder {
  return strictFor(() => apply);
}
