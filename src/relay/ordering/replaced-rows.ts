import { type BinlogPosition, compareInBinlog } from '../../core/binlog.js';
import type { StreamEvent } from './event.js';

/**
 * Returns the events whose rows come again later in the list, as a part of a replay. A row counts only if the very same
 * row is there again, so a wrong guess can lose nothing. If one is not, none counts, since those that stayed would then
 * come before earlier rows.
 */
export function replacedRows(events: readonly StreamEvent[]): Set<StreamEvent> {
  const replaced = new Set<StreamEvent>();
  const later = new LaterEvents();
  const copies = new Map<string, number>();
  for (const event of events.toReversed()) {
    const content = contentOf(event);
    const isReplaced = later.stepBackBefore(event);
    later.add(event);
    if (content === undefined) continue;
    const count = (copies.get(content) ?? 0) + (isReplaced ? -1 : 1);
    if (count < 0) return new Set();
    copies.set(content, count);
    if (isReplaced) replaced.add(event);
  }
  return replaced;
}

/** Knows where the events that follow some event begin again. */
class LaterEvents {
  private readonly begun = new Set<string>();
  private lowestBegin: BinlogPosition | undefined;
  private readonly lowestOfPartition = new Map<number, BinlogPosition>();

  add({ kind, binlog, partition, source, isIgnored }: StreamEvent): void {
    if (kind === 'heartbeat' || isIgnored) return;
    if (kind === 'begin' && source.transaction !== null) this.begun.add(source.transaction);
    if (!binlog) return;
    if (kind === 'begin' && !isLower(this.lowestBegin, binlog)) this.lowestBegin = binlog;
    if (!isLower(this.lowestOfPartition.get(partition), binlog)) this.lowestOfPartition.set(partition, binlog);
  }

  stepBackBefore({ binlog, partition, source, isBeforeRepeat }: StreamEvent): boolean {
    if (isBeforeRepeat || (source.transaction !== null && this.begun.has(source.transaction))) return true;
    if (!binlog) return false;
    return isLower(this.lowestBegin, binlog) || isLower(this.lowestOfPartition.get(partition), binlog);
  }
}

function isLower(a: BinlogPosition | undefined, b: BinlogPosition): boolean {
  return a !== undefined && compareInBinlog(a, b) < 0;
}

function contentOf({ change, source }: StreamEvent): string | undefined {
  if (!change || change.op === 'ddl') return undefined;
  const { op, table, before, after } = change;
  return JSON.stringify([source.transaction ?? source.position, op, table.database, table.name, before, after]);
}
