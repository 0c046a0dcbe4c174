import type { MergeKey } from '../checkpoint/ordering-state.js';
import type { StreamEvent } from './event.js';

const RANKS = { begin: 0, row: 1, ddl: 1, end: 2, heartbeat: 3 } as const;

export function mergeKeyOf({ binlog, kind }: StreamEvent): MergeKey | undefined {
  if (!binlog) return undefined;
  return { file: binlog.file, offset: binlog.offset, time: binlog.time, serverId: binlog.serverId, rank: RANKS[kind] };
}
