import { areFromTwoServers, compareInBinlog } from '../../core/binlog.js';
import type { MergeKey } from '../checkpoint/ordering-state.js';
import type { StreamEvent } from './event.js';

const RANKS = { begin: 0, row: 1, ddl: 1, end: 2, heartbeat: 3 } as const;

export function mergeKeyOf({ binlog, kind }: StreamEvent): MergeKey | undefined {
  if (!binlog) return undefined;
  return { file: binlog.file, offset: binlog.offset, time: binlog.time, serverId: binlog.serverId, rank: RANKS[kind] };
}

/** The result is negative if `a` comes first. The positions of two servers cannot be compared, but their times can. */
export function compareKeys(a: MergeKey, b: MergeKey): number {
  return (areFromTwoServers(a, b) && a.time - b.time) || compareInBinlog(a, b) || a.rank - b.rank;
}

export function laterKey(a: MergeKey | undefined, b: MergeKey | undefined): MergeKey | undefined {
  return a && b ? (compareKeys(a, b) > 0 ? a : b) : (a ?? b);
}
