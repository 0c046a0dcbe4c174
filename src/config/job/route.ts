// Turns a flow's query into the settings that every sink takes. They get no variables, so nothing needs escaping.
import {
  type ColumnDefinition,
  type Expression,
  printColumnList,
  printExpression,
  printSelectList,
  type SelectItem,
} from '../../sql/expression/index.js';
import { JobFault } from '../../sql/job/fault.js';
import type { Flow } from '../../sql/job/flows.js';
import { Located, located, type Settings } from './options.js';
import type { SourceTable } from './sources.js';
import type { Subscription } from './subscription.js';

const TOPIC_INDEX = '_topic_index';

export function routeSettings(
  flow: Flow,
  { table, topic, start, filter }: SourceTable,
  subscription: Subscription,
): Settings {
  const { place, conditions } = flow;
  // The source's primary key is dropped, because only the sink's key matters downstream.
  const columns = table.columns.map(
    (column): ColumnDefinition => (column.kind === 'physical' ? { ...column, primaryKey: undefined } : column),
  );
  const where = [...filter.conditions];
  if (subscription.topics.length > 1) {
    const unfit = columns.find((column) => column.kind === 'metadata' && column.key === 'partition');
    if (unfit)
      throw new JobFault(
        unfit.at,
        'This METADATA is not supported in a job of several topics.',
        'Make it a computed column with a constant value.',
      );
    columns.push({ kind: 'metadata', name: TOPIC_INDEX, type: { name: 'INT' }, key: 'partition', at: place });
    where.unshift(`${TOPIC_INDEX} = ${subscription.topics.indexOf(topic.value)}`);
  }
  for (const condition of conditions) {
    const text = printExpression(condition);
    where.push(isOr(condition) ? `(${text})` : text);
  }
  const items = flow.columns.map(
    ({ name, value }): SelectItem => ({
      kind: 'item',
      expression: value,
      alias: value.kind === 'column' && value.name === name ? undefined : name,
      at: place,
    }),
  );
  return {
    tables: filter.tables,
    start: start.value === subscription.start ? undefined : located(start),
    timeZone: located(flow.timeZone),
    columns: new Located(printColumnList(columns), table.name.place),
    where: where.length > 0 ? new Located(where.join(' AND '), conditions[0]?.at ?? place) : undefined,
    select: printSelectList(items),
  };
}

function isOr(node: Expression): boolean {
  return node.kind === 'call' && node.name === 'OR';
}
