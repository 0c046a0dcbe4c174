// A shape is a table as one sink gets it, after its masks, its `where` and its `select`. Sinks store this too.

import type { Cell, Column, ColumnType, Table, TableName } from '../core/change.js';
import { own } from '../core/json.js';
import type { Shaping } from '../core/shaping.js';
import { parseDataType } from '../sql/ddl/data-type.js';
import type { DataType } from '../sql/ddl/tree.js';
import type { SchemaRegistry } from './facts.js';
import { factsOf } from './facts.js';

export type KnownColumn = {
  readonly name: string;
  readonly type: ColumnType;
  readonly dataType?: DataType;
  /** DDL added it, and gave the rows of that time this value. */
  readonly added?: { readonly fill: Cell };
};

export type KnownProjection = {
  readonly outputs: readonly { readonly name: string; readonly source?: string }[];
  readonly uses: readonly string[];
};

/** These are the settings under which the rows were made. Each mask is by its source column in lower case. */
export type ShapedBy = { readonly rule: string; readonly masks: Readonly<Record<string, string>> };

export type Shape = {
  readonly columns: readonly KnownColumn[];
  readonly projection?: KnownProjection;
};

/** Thousands of columns share a few declarations, so each is read once. */
const dataTypes = new Map<string, DataType | undefined>();
const [MOST_KEPT, LONGEST_KEPT] = [1000, 1000];

export function knownOf({ name, type, declared }: Column): KnownColumn {
  return { name, type, dataType: declared === undefined ? undefined : dataTypeOf(declared) };
}

function dataTypeOf(declared: string): DataType | undefined {
  if (declared.length > LONGEST_KEPT) return parseDataType(declared);
  if (dataTypes.size >= MOST_KEPT) dataTypes.clear();
  if (!dataTypes.has(declared)) dataTypes.set(declared, parseDataType(declared));
  return dataTypes.get(declared);
}

export function projectionOf({ columns, projection }: Table): KnownProjection | undefined {
  return (
    projection && {
      outputs: columns.map(({ name }, i) => ({ name, source: projection.sources[i] })),
      uses: projection.uses,
    }
  );
}

/** Returns the source's columns that the shape is made from. */
export function sourceColumnsOf({ columns, projection }: Shape): string[] {
  if (!projection) return columns.map(({ name }) => name);
  return [...projection.outputs.flatMap(({ source }) => source ?? []), ...projection.uses];
}

/** Returns all the source's columns that are known, also those that the sink omits. */
export function sourceNamesOf(registry: SchemaRegistry, table: TableName, shape: Shape): string[] {
  return [...sourceColumnsOf(shape), ...(factsOf(registry, table)?.columns ?? []).map(({ name }) => name)];
}

export function shapedBy(shaping: Shaping | undefined, table: TableName, columns: readonly string[]): ShapedBy {
  const masks = columns.flatMap((name) => {
    const mask = shaping?.maskOf(table, name);
    return mask ? [[name.toLowerCase(), mask.id] as const] : [];
  });
  return { rule: shaping?.ruleOf(table) ?? '', masks: Object.fromEntries(masks) };
}

/**
 * Tells why rows that were made under `old` are not those that the settings would make now. `columns` are those that
 * they have.
 */
export function shapingFault(
  shaping: Shaping | undefined,
  table: TableName,
  old: ShapedBy,
  columns: readonly string[],
): string | undefined {
  const now = shapedBy(shaping, table, [...columns, ...Object.keys(old.masks)]);
  if (now.rule !== old.rule)
    return "its rows were made under another where or select than the sink's settings now give it";
  const names = new Set([...Object.keys(old.masks), ...Object.keys(now.masks)]);
  const column = [...names].find((name) => own(old.masks, name) !== own(now.masks, name));
  return (
    column && `its rows were made under another omit or mask for column ${column} than the sink's settings now give it`
  );
}
