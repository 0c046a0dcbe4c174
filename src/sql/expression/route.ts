// Handles the settings that filter and transform a sink's changes. They are parsed once, then typed for each table.
import type { Column } from '../../core/change.js';
import { parseZoneSetting, type ZoneName } from '../../core/zones.js';
import { parseColumnList, parseSelectList } from './lists.js';
import { asCondition } from './operator-types.js';
import { parseExpression } from './parse.js';
import { Scope } from './scope.js';
import { typeOfColumn } from './stream-types.js';
import { type ColumnDefinition, type Expression, outputName, type SelectItem, SqlError } from './tree.js';
import { isInterval } from './type-rules.js';
import type { TypedColumn, TypedRoute } from './typed.js';

export interface RouteSettings {
  readonly where?: string;
  readonly select?: string;
  readonly changed?: readonly string[];
  readonly columns?: string;
  readonly primaryKey?: readonly string[];
  readonly timeZone?: string;
}

export interface ParsedRoute extends Pick<RouteSettings, 'changed' | 'primaryKey'> {
  readonly where: Expression | undefined;
  readonly select: readonly SelectItem[];
  readonly columns: readonly ColumnDefinition[] | undefined;
  readonly zone: ZoneName;
  /** The settings name every column of the output. */
  readonly isListed: boolean;
}

/** Reports an error in one setting. Its message is meant to follow the setting's name. */
export class RouteError extends Error {
  constructor(
    readonly key: keyof RouteSettings,
    message: string,
  ) {
    super(message);
  }
}

const START = { line: 1, column: 1 };

/** This also finds every error that can be found without seeing a table. */
export function parseRoute({
  where,
  select = '*',
  changed,
  columns,
  primaryKey,
  timeZone,
}: RouteSettings): ParsedRoute {
  const zone = parseZoneSetting(timeZone ?? 'UTC');
  if (zone === undefined) throw new RouteError('timeZone', ' is not a zone such as Asia/Shanghai, UTC or +08:00');
  const items = within('select', () => parseSelectList(select));
  const route = {
    where: where === undefined ? undefined : within('where', () => parseExpression(where)),
    select: items,
    columns: columns === undefined ? undefined : within('columns', () => parseColumnList(columns)),
    changed,
    primaryKey,
    zone,
    isListed: columns !== undefined || items.every(({ kind }) => kind === 'item'),
  };
  typeRoute(route.isListed ? route : { ...route, primaryKey: undefined }, undefined);
  return route;
}

export function typeRoute(route: ParsedRoute, stream: readonly Column[] | undefined): TypedRoute {
  const { where, select, changed, columns, zone } = route;
  const inputs =
    columns ??
    stream?.map((column) => ({ kind: 'physical' as const, name: column.name, type: typeOfColumn(column), at: START }));
  const scope = new Scope(inputs);
  const named = (name: string): TypedColumn => ({ name, value: scope.type({ kind: 'column', name, at: START }) });
  within('columns', () => columns?.map(({ name }) => named(name)));

  const outputs = within('select', () => selected(select, scope, () => (inputs ?? []).map(({ name }) => named(name))));
  const indexOf = (name: string): number => outputs.findIndex((output) => output.name === name);
  const declaredKey = columns?.filter((column) => column.kind === 'physical' && column.primaryKey) ?? [];
  if (declaredKey.length > 0) throw new RouteError('columns', ' cannot name a key: use primaryKey');
  const stray = route.primaryKey?.find((name, i, all) => indexOf(name) === -1 || all.indexOf(name) < i);
  if (stray !== undefined) {
    throw new RouteError(
      'primaryKey',
      ` names ${stray}${indexOf(stray) < 0 ? ', which is not in the output' : ' twice'}`,
    );
  }
  return {
    where: where && within('where', () => asCondition('a filter', scope.type(where), where.at)),
    changed: within('changed', () => changed?.map(named)),
    outputs,
    key: route.primaryKey?.map(indexOf),
    isDeclared: columns !== undefined,
    reshapes: route.isListed || select.length > 1,
    zone,
  };
}

function selected(items: readonly SelectItem[], scope: Scope, all: () => TypedColumn[]): TypedColumn[] {
  const names = new Set<string>();
  return items.flatMap((item, index) => {
    if (item.kind === 'star' && item.qualifier) throw new SqlError('* must be written without its table', item.at);
    const columns =
      item.kind === 'star' ? all() : [{ name: outputName(item, index), value: scope.type(item.expression) }];
    for (const { name, value } of columns) {
      // Flink would rename the second column, and `*, md5(email) AS email` would then still deliver the address.
      if (names.has(name)) throw new SqlError(`the output would have two columns named ${name}`, item.at);
      if (isInterval(value.type)) throw new SqlError('an INTERVAL cannot be a column of the output', item.at);
      names.add(name);
    }
    return columns;
  });
}

function within<Result>(key: keyof RouteSettings, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    const place = key === 'changed' ? '' : `, at line ${error.line}, column ${error.column} of its text`;
    throw new RouteError(key, `${place}: ${error.reason}`);
  }
}
