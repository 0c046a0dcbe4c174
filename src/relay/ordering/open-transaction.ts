// These rules say where a shard's transaction ends, apart from its BEGIN and COMMIT.
import { type Change, isSavepoint } from '../../core/change.js';

/** A transaction with no COMMIT has ended once its shard has had only heartbeats for this long. */
export const SILENT_SECONDS = { afterBegin: 600, withoutBegin: 5 };

export interface OpenTransaction {
  /** Without a BEGIN or a transaction id, the rows of one message belong together, and that message, or its offset, is the id. */
  readonly id: string | number | object | null;
  /** Only a later event of the stream can end it. The end of the log does not. */
  readonly awaitsCommit: boolean;
  readonly isInterrupted?: true;
}

/** Tells whether a row with this transaction id, in this message, goes on with the open transaction. */
export function belongsTo(
  open: OpenTransaction | undefined,
  transaction: string | null,
  message: number | object,
): boolean {
  if (!open) return false;
  if (open.id === (transaction ?? message)) return true;
  // After a BEGIN, only another id shows that a row is of another transaction.
  return typeof open.id === 'string' ? open.awaitsCommit && transaction === null : open.id === null;
}

/** MySQL cannot run DDL inside a transaction. A statement such as SAVEPOINT counts as one of its rows. */
export function standsAlone(change: Change): boolean {
  return change.op === 'ddl' && !isSavepoint(change.sql);
}
