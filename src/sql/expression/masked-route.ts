// Combines a sink's expressions with its masks.
import type { Column } from '../../core/change.js';
import type { ColumnMask } from '../../core/shaping.js';
import { type ParsedRoute, typeRoute } from './route.js';
import { type ColumnDefinition, columnsOf, type Expression, outputName } from './tree.js';
import { STRING } from './type-rules.js';
import type { TypedColumn, TypedRoute } from './typed.js';

export interface OutputOrigin {
  /** Lists the source's columns that the output is made from. */
  readonly inputs: readonly string[];
  /** The output is its one input, unchanged. */
  readonly isCopy: boolean;
}

/**
 * The filter is typed for the source's columns, and the outputs for the masked ones, which are text. An output that
 * only copies an omitted column is left out. `masks` has an entry for each column of `stream`.
 */
export function typeMaskedRoute(
  route: ParsedRoute,
  stream: readonly Column[],
  masks: readonly (ColumnMask | undefined)[],
): TypedRoute {
  const kinds = new Map(stream.map(({ name }, i) => [name, masks[i]?.kind]));
  const isText = (name: string): boolean => (kinds.get(name) ?? 'omit') !== 'omit';
  const { where, changed } = typeRoute({ ...route, select: [], primaryKey: undefined }, stream);
  const columns = route.columns?.map(
    (column): ColumnDefinition =>
      column.kind === 'physical' && isText(column.name) ? { ...column, type: STRING } : column,
  );
  const shown = typeRoute(
    { ...route, where: undefined, changed: undefined, columns },
    stream.map((column): Column => (isText(column.name) ? { name: column.name, type: 'text' } : column)),
  );
  const outputs = shown.outputs.filter(({ value }) => value.kind !== 'input' || kinds.get(value.name) !== 'omit');
  const key = shown.key?.map((index) => outputs.indexOf(shown.outputs[index] as TypedColumn));
  return { ...shown, where, changed, outputs, key };
}

/** An output that `select` does not name is assumed to be the source's column of that name. */
export function originOf({ select, columns = [] }: ParsedRoute, output: string): OutputOrigin {
  const items = select.flatMap((item, index) =>
    item.kind === 'item' ? [{ name: outputName(item, index), expression: item.expression }] : [],
  );
  const item =
    items.find(({ name }) => name === output) ?? items.find(({ name }) => name.toLowerCase() === output.toLowerCase());
  const namesIn = (expression: Expression): string[] => columnsOf(expression).map(({ name }) => name);
  const named = item ? namesIn(item.expression) : [output];
  const inputs = named.flatMap((name) => {
    const column = columns.find((candidate) => candidate.name === name);
    return column?.kind === 'computed' ? namesIn(column.expression) : [name];
  });
  return { inputs, isCopy: (!item || item.expression.kind === 'column') && String(inputs) === String(named) };
}
