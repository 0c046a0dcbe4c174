// Divides the first changes of a batch into lanes. No row is in two lanes, so the lanes may arrive in any order.
import type { RowChange, Table } from '../../core/change.js';
import type { BatchItem } from '../../core/sink.js';
import { rowKeysOf } from '../../outputs/output.js';

/** Lists indexes into the batch, in rising order. */
export type Lane = readonly number[];

/** Holds the changes of one row, or of several that changes of their keys have tied together. */
interface Group {
  size: number;
  joinedTo?: Group;
  lane?: number;
}

/**
 * Returns up to `count` lanes that together hold a start of the batch. It tries to keep each within `size` changes.
 * They end before a change that concerns all rows, so there are none if that is the first.
 */
export function lanesOf(changes: readonly BatchItem[], count: number, size: number): Lane[] {
  const lanes: number[][] = [];
  const loads = new Array<number>(count).fill(0);
  let firstOpen = 0;
  for (const [index, member] of groupsOf(changes, count * size, size).entries()) {
    const group = rootOf(member);
    if (group.lane === undefined) {
      while ((loads[firstOpen] ?? 0) >= size) firstOpen++;
      group.lane = laneWithRoom(loads, firstOpen, size - group.size);
      loads[group.lane] = (loads[group.lane] as number) + group.size;
    }
    if (group.lane === lanes.length) lanes.push([]);
    lanes[group.lane]?.push(index);
  }
  return lanes;
}

/** Filling the first lanes first makes the fewest requests. If none has room, the emptiest is taken. */
function laneWithRoom(loads: readonly number[], from: number, mostLoad: number): number {
  for (let lane = from; lane < loads.length; lane++) if ((loads[lane] as number) <= mostLoad) return lane;
  return loads.indexOf(Math.min(...loads));
}

/** Returns the group of each change, for as long as no group is larger than `size`. */
function groupsOf(changes: readonly BatchItem[], most: number, size: number): Group[] {
  const groups: Group[] = [];
  const byRow = new Map<string, Group>();
  const hasOtherKey = watchKeys();
  const groupOf = (row: string): Group => {
    const known = byRow.get(row);
    if (known) return rootOf(known);
    const group = { size: 0, joinedTo: undefined, lane: undefined };
    byRow.set(row, group);
    return group;
  };
  for (const change of changes) {
    if (groups.length === most || change.op === 'ddl' || change.op === 'commit' || hasOtherKey(change)) break;
    const rows = rowKeysOf(change);
    const group = groupOf(rows[0] as string);
    const other = rows[1] === undefined ? group : groupOf(rows[1]);
    const joinedSize = 1 + group.size + (other === group ? 0 : other.size);
    if (joinedSize > size) break;
    if (other !== group) other.joinedTo = group;
    group.size = joinedSize;
    groups.push(group);
  }
  return groups;
}

function rootOf(member: Group): Group {
  let group = member;
  while (group.joinedTo) group = group.joinedTo;
  if (group !== member) member.joinedTo = group;
  return group;
}

/** A sink may get no DDL. When a table's key is defined anew, its rows can no longer be matched with the earlier ones. */
function watchKeys(): (change: RowChange) => boolean {
  const seen = new Set<Table>();
  const definitions = new Map<string, string>();
  return ({ table }) => {
    if (seen.has(table)) return false;
    seen.add(table);
    const name = JSON.stringify([table.database, table.schema, table.name]);
    const definition = JSON.stringify(table.key?.map((column) => table.columns[column]) ?? null);
    const earlier = definitions.get(name) ?? definition;
    definitions.set(name, definition);
    return earlier !== definition;
  };
}
