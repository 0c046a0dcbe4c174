// Holds what the Debezium and Canal outputs share. They build JSON as text, so any column name is safe.
import type { Cell, Column, RowChange, Table } from '../core/change.js';
import { isImpossibleDate } from './dates.js';

export interface Label {
  readonly id: string;
  readonly sequence: string;
}

export type Value = NonNullable<Cell>;

export const quote: (value: unknown) => string = JSON.stringify;

/** Caches the result of `compute` for each version of a table. */
export function perTable<T>(compute: (table: Table) => T): (table: Table) => T {
  const known = new WeakMap<Table, T>();
  return (table) => {
    const value = known.get(table);
    if (value !== undefined) return value;
    return known.set(table, compute(table)).get(table) as T;
  };
}

const labelsOf = perTable(({ columns }) => columns.map(({ name }) => `${quote(name)}:`));

/**
 * Writes an object of the cells that are present. An impossible date becomes null, and `relayMember` keeps its text.
 */
export function objectText(
  table: Table,
  cells: readonly Cell[],
  valueText: (cell: Value, column: Column) => string,
): string {
  const labels = labelsOf(table);
  let text = '';
  table.columns.forEach((column, at) => {
    const cell = cells[at];
    if (cell === undefined) return;
    const isNull = cell === null || isImpossibleDate(cell, column.type);
    text += `${text && ','}${labels[at]}${isNull ? 'null' : valueText(cell, column)}`;
  });
  return `{${text}}`;
}

/** Writes the facts that the original formats have no field for. Their readers ignore an unknown member. */
export function relayMember(
  { table, origin }: RowChange,
  { id, sequence }: Label,
  before: readonly Cell[] | null,
  after: readonly Cell[] | null,
  schema?: string,
): string {
  return `"relay":{"id":"${id}","sequence":"${sequence}"${schema === undefined ? '' : `,"schema":${quote(schema)}`}${origin.outOfOrder ? ',"outOfOrder":true' : ''}${nulledMember(table, before, after)}}`;
}

/** Keeps the text of the impossible dates. It is empty if there are none. */
export function nulledMember(table: Table, before: readonly Cell[] | null, after: readonly Cell[] | null): string {
  const dates = datesOf(table, 'before', before).concat(datesOf(table, 'after', after));
  return dates.length > 0 ? `,"nulled":{${dates.join(',')}}` : '';
}

function datesOf(table: Table, side: string, cells: readonly Cell[] | null): string[] {
  let text = '';
  table.columns.forEach(({ type }, at) => {
    if (isImpossibleDate(cells?.[at], type)) text += `${text && ','}${labelsOf(table)[at]}${quote(cells?.[at])}`;
  });
  return text ? [`"${side}":{${text}}`] : [];
}
