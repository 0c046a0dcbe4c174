// Inlines views and subqueries, until each query consists of filters and expressions over single tables.
import { type ColumnReference, type Expression, outputName, substituteColumns } from '../expression/index.js';
import type { Budget } from './budget.js';
import { JobFault, type Place, shown } from './fault.js';
import type { Name, Query, Select, TableDefinition, View } from './statements.js';

export interface Branch {
  readonly table: TableDefinition;
  /** Has one expression over the table's columns for each of the relation's names. */
  readonly values: readonly Expression[];
  /** All these must be true. The innermost comes first. */
  readonly conditions: readonly Expression[];
}

/** A relation holds the rows of all its branches. */
export interface Relation {
  readonly names: readonly string[];
  readonly branches: readonly Branch[];
}

export type Scope = (name: Name) => Relation;

export function relationOfTable(table: TableDefinition): Relation {
  const values = table.columns.map(({ name, at }): Expression => ({ kind: 'column', name, at }));
  return { names: table.columns.map(({ name }) => name), branches: [{ table, values, conditions: [] }] };
}

export function relationOfView({ name, columns, query }: View, scope: Scope, budget: Budget): Relation {
  const relation = relationOf(query, scope, budget);
  if (!columns) return relation;
  requireWidth(relation, columns.length, `The view ${shown(name.text)}`, name.place);
  return { ...relation, names: columns.map(({ text }) => text) };
}

export function relationOf(query: Query, outer: Scope, budget: Budget): Relation {
  const views = new Map<string, Relation>();
  const scope: Scope = (name) => views.get(name.text) ?? outer(name);
  for (const view of query.views) views.set(view.name.text, relationOfView(view, scope, budget));

  const parts = query.parts.map((part) =>
    'parts' in part ? relationOf(part, scope, budget) : selected(part, scope, budget),
  );
  const { names } = parts[0] as Relation;
  parts.forEach((part, at) => {
    requireWidth(part, names.length, 'The first part of this UNION ALL', (query.parts[at] as Select).place);
  });
  return { names, branches: parts.flatMap(({ branches }) => branches) };
}

export function requireWidth({ names }: Relation, width: number, subject: string, place: Place): void {
  if (names.length === width) return;
  throw new JobFault(
    place,
    `${subject} takes ${width} column${width === 1 ? '' : 's'}, and the query gives ${names.length}.`,
    'Columns match by position: make the two lists equally long.',
  );
}

function selected({ place, items, from, alias, where }: Select, scope: Scope, budget: Budget): Relation {
  const input = 'parts' in from ? relationOf(from, scope, budget) : scope(from);
  const ownName = alias ?? ('parts' in from ? undefined : from.text.split('.').at(-1));
  budget.spend(input.names.length, place);
  const indexes = new Map<string, number | 'ambiguous'>();
  for (const [at, name] of input.names.entries()) indexes.set(name, indexes.has(name) ? 'ambiguous' : at);

  function checkQualifier({ qualifier, at }: Pick<ColumnReference, 'qualifier' | 'at'>): void {
    const name = qualifier?.at(-1);
    if (name !== undefined && name !== ownName)
      throw new JobFault(
        at,
        `${shown(name)} is not the table of this query.`,
        'Use the name or alias that FROM gives.',
      );
  }

  function indexOf(column: ColumnReference): number {
    checkQualifier(column);
    const index = indexes.get(column.name);
    if (typeof index === 'number') return index;
    if (index) throw new JobFault(column.at, `Two columns are named ${shown(column.name)}.`, 'Rename one with AS.');
    const meant = input.names.find((name) => name.toLowerCase() === column.name.toLowerCase());
    throw new JobFault(
      column.at,
      `There is no column ${shown(column.name)} in ${shown(ownName ?? '') || 'the subquery'}.`,
      meant ? `Letter case counts: write ${meant}.` : 'Correct the name, or declare the column.',
    );
  }

  const names: string[] = [];
  for (const item of items) {
    if (item.kind === 'star') checkQualifier(item);
    for (const name of item.kind === 'star' ? input.names : [outputName(item, names.length)]) {
      budget.spend(1, place);
      names.push(name);
    }
  }
  const branches = input.branches.map(({ table, values, conditions }): Branch => {
    const inlined = (expression: Expression): Expression => {
      const result = substituteColumns(expression, (column) => ({
        ...(values[indexOf(column)] as Expression),
        at: column.at,
      }));
      budget.spendOn(result, place);
      return result;
    };
    budget.spend(1 + names.length + conditions.length, place);
    return {
      table,
      values: items.flatMap((item) => (item.kind === 'star' ? values : inlined(item.expression))),
      conditions: where ? [...conditions, inlined(where)] : conditions,
    };
  });
  return { names, branches };
}
