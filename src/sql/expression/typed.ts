// Defines the evaluator's input: trees in which every name is resolved and every conversion is explicit.
import type { ZoneName } from '../../core/zones.js';
import type { DataType, Position } from './tree.js';

/** A part of a date pattern is a run of one letter, or literal text. */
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
  // These hold literal arguments that have already been parsed.
  readonly format?: readonly DatePart[];
  readonly path?: JsonPath;
  readonly regex?: { readonly source: string; readonly flags: string };
  readonly zones?: readonly ZoneName[];
}

export type Typed =
  | TypedCall
  /** An input is a column of the stream. */
  | { readonly kind: 'input'; readonly type: DataType; readonly name: string }
  /** A constant's text is as CAST reads it, but bytes are hexadecimal, and an interval counts months or nanoseconds. */
  | { readonly kind: 'constant'; readonly type: DataType; readonly text: string | null }
  | { readonly kind: 'cast'; readonly type: DataType; readonly operand: Typed; readonly tries: boolean }
  | {
      readonly kind: 'case';
      readonly type: DataType;
      readonly branches: readonly { readonly when: Typed; readonly result: Typed }[];
      readonly otherwise: Typed;
    };

/** The arguments of this call have been typed, but the call itself has not. */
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

/** Holds a sink's settings as they apply to one table. */
export interface TypedRoute {
  readonly where: Typed | undefined;
  readonly changed: readonly TypedColumn[] | undefined;
  readonly outputs: readonly TypedColumn[];
  /** If the settings give a key, this holds its indexes in `outputs`. */
  readonly key: readonly number[] | undefined;
  /** The inputs have the types that `columns` declares, instead of the stream's types. */
  readonly isDeclared: boolean;
  /** This is false if rows keep the columns that they came with. */
  readonly reshapes: boolean;
  readonly zone: ZoneName;
}
