import { Unproven } from '../../../schema/states.js';
import type { Entry } from '../stored/entries.js';
import type { Sender } from './pending.js';

export interface TableContext {
  /** If this DDL is not in order with the rows, this says why. */
  readonly unordered: string | undefined;
  readonly isMerged: boolean;
  /** It is set if this DDL is in order with the rows of its own table and shard. */
  readonly sender: Sender | undefined;
  readonly isReplay: boolean;
  /** This is the statement's source time. */
  readonly time: number;
}

/** Returns the error for a change at the source that the mirror cannot prove. */
export function cannotFollow({ source }: Entry, what: string, why: string, remedy?: string): Unproven {
  return new Unproven([source], `the source ${what}, and ${why}`, { remedy });
}
