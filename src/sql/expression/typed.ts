// What the evaluator is given: trees in which every name is resolved and every conversion is written out.
import type { ZoneName } from '../../core/zones.js';
import type { DataType, Position } from './tree.js';

/** A piece of a date pattern: a run of one letter, or text. */
export type DatePart = { readonly letter: string; readonly width: number } | string;

export interface JsonPath {
  readonly isLax: boolean;
  readonly steps: readonly (string | number)[];
}

export interface TypedCall {
  readonly kind: 'call';
  readonly type: DataType;
  readonly name: string;
  readonly args: readonly Typed[];
  readonly words: readonly string[];
  // Literal arguments that are small languages of their own, already read.
  readonly format?: readonly DatePart[];
  readonly path?: JsonPath;
  readonly regex?: { readonly source: string; readonly flags: string };
  readonly zones?: readonly ZoneName[];
}

export type Typed =
  | TypedCall
  /** A column of the stream. */
  | { readonly kind: 'input'; readonly type: DataType; readonly name: string }
  /** Its text is as CAST reads it; but bytes are in hexadecimal, and an interval is a count of months or nanoseconds. */
  | { readonly kind: 'constant'; readonly type: DataType; readonly text: string | null }
  | { readonly kind: 'cast'; readonly type: DataType; readonly operand: Typed; readonly tries: boolean }
  | {
      readonly kind: 'case';
      readonly type: DataType;
      readonly branches: readonly { readonly when: Typed; readonly result: Typed }[];
      readonly otherwise: Typed;
    };

/** A call whose arguments have been typed, and which has yet to be. */
export interface PendingCall {
  readonly name: string;
  readonly args: readonly Typed[];
  readonly words: readonly string[];
  readonly at: Position;
}

export interface TypedColumn {
  readonly name: string;
  readonly value: Typed;
}

/** A sink's keys, as they apply to one table. */
export interface TypedRoute {
  readonly where: Typed | undefined;
  readonly changed: readonly TypedColumn[] | undefined;
  readonly outputs: readonly TypedColumn[];
  /** Indexes into `outputs`, if the settings give a key. */
  readonly key: readonly number[] | undefined;
  /** Whether the inputs have the types of `columns`, and not the stream's. */
  readonly isDeclared: boolean;
  /** False if rows keep the columns that they came with. */
  readonly reshapes: boolean;
  readonly zone: ZoneName;
}
