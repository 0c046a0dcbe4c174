// This says how far a mirror's standing check has come. It is a stored format, and only a round reads or writes it.
import type { Cell, TableName } from '../../../core/change.js';
import { DocumentKey, FORMAT, type StateHome } from '../../checkpoint/documents.js';
import type { Difference } from '../comparison.js';

/** These are the counts of one table's pass. `suspects` holds the first of the `wrong` rows. */
export type Tally = {
  readonly table: TableName;
  readonly rows: number;
  readonly wrong: number;
  readonly suspects: readonly Difference[];
};

export type Scan = Tally & {
  /** This changes when the table is replaced or gets another key. */
  readonly version: string;
  readonly after?: readonly Cell[];
  /** This is set once the source's rows have been compared. It says how far the mirror's keys have. */
  readonly extras?: { readonly after?: readonly string[] };
};

/** A finding counts only if it is still true once the stream has brought all that the source had done before it. */
export type Finding = Tally & {
  /** It is about the table's columns or key, and not its rows. */
  readonly isOfDefinition?: true;
  /** This is in Unix seconds, by the source's clock. */
  readonly seenAt: number;
  /** The sink's cursors have stood at these offsets since this time. */
  readonly offsets: string;
  readonly stillSince: number;
};

export type CheckState = {
  readonly format: number;
  /** These are what is left of this round. */
  readonly left?: { readonly rows: number; readonly tables: number; readonly definitions: number };
  /** Each of these is the id of the last table that was dealt with. */
  readonly lastDefined?: string;
  readonly lastScanned?: string;
  readonly scan?: Scan;
  readonly findings: readonly Finding[];
  /** This says when each table was last found equal, in Unix seconds. */
  readonly equalAt: readonly (readonly [database: string, name: string, time: number])[];
};

export const NO_CHECKS: CheckState = { format: FORMAT, findings: [], equalAt: [] };

export function checkDocument(home: StateHome, sink: string): DocumentKey<CheckState> {
  return new DocumentKey(home, `check#${home.name}#${sink}`, ({ findings, equalAt }) =>
    [findings, equalAt].every(Array.isArray),
  );
}
