import type { Cell, RowChange } from '../core/change.js';
import type { TypedCall } from '../sql/expression/typed.js';
import type { Decimal } from './decimal.js';
import { Fault } from './fault.js';
import type { Zone } from './zone.js';

/**
 * The typed tree knows each value's type. Every integer is a bigint. So is every date and time, in nanoseconds since
 * 1970 or midnight, and every interval, in months or nanoseconds. A number is a FLOAT or a DOUBLE.
 */
export type Value = null | boolean | bigint | number | string | Decimal | Buffer;

/** Holds one image of a change. */
export interface Row {
  /** Reads one of the source's columns, so that the other cells need not be made. */
  readonly cell: (column: number) => Cell;
  readonly change: RowChange;
  /** The unit is Unix milliseconds. Both images get the same time. */
  readonly now: number;
}

export type Evaluate = (row: Row) => Value;

export interface Setting {
  /** CHANGE_TABLE() returns this. For a staged copy, it is the name of the table that the copy will replace. */
  readonly tableName: string;
  readonly zone: Zone;
  /** If there are several topics, each is read as the partition whose number is its index. */
  readonly topics: readonly string[];
}

/** Builds a call that evaluates its own arguments, and so decides what NULL means to it. */
export type Builder = (args: readonly Evaluate[], call: TypedCall, setting: Setting) => Evaluate;

const MAX_STRING_LENGTH = 64 << 20;

export function checkLength(length: number): void {
  if (length > MAX_STRING_LENGTH) throw new Fault(`a string would be longer than ${MAX_STRING_LENGTH} characters`);
}

/** Builds a function that returns NULL if any argument is NULL. `make` runs once for each table. */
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
