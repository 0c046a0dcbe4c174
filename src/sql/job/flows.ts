// Runs a job's statements against its own catalog, to find which table's rows go to which sink.
import { type ColumnDefinition, type DataType, type Expression, typeOfExpression } from '../expression/index.js';
import { Budget } from './budget.js';
import { LENGTH_ENFORCER, NULL_ENFORCER, withNullsEnforced } from './enforcers.js';
import { JobFault, type Place, shown } from './fault.js';
import {
  type Branch,
  type Relation,
  relationOf,
  relationOfTable,
  relationOfView,
  requireWidth,
  type Scope,
} from './relations.js';
import type { Excluded, Name, Option, Statement, TableDefinition } from './statements.js';

const MAX_FLOWS = 1000;
export const TIME_ZONE = 'table.local-time-zone';

export interface Flow {
  readonly place: Place;
  readonly source: TableDefinition;
  /** A bare `SELECT` has no sink. */
  readonly sink: TableDefinition | undefined;
  /** These expressions use the source's columns. */
  readonly columns: readonly { readonly name: string; readonly value: Expression }[];
  readonly conditions: readonly Expression[];
  readonly timeZone: Option | undefined;
}

type Entry = { readonly relation: Relation; readonly table?: TableDefinition };
type Insert = Statement & { kind: 'insert' };

export function flowsOf(statements: readonly Statement[]): Flow[] {
  const budget = new Budget();
  const catalog = new Map<string, Entry>();
  const flows: Flow[] = [];
  const settings = new Map<string, Option>();
  const choiceOf = (key: string): string | undefined => settings.get(key)?.value.trim().toLowerCase();

  function find({ text, place }: Name): Entry {
    const entry = catalog.get(text);
    if (entry) return entry;
    throw new JobFault(
      place,
      `There is no table or view ${shown(text)}.`,
      'Declare it above this line. Letter case counts.',
    );
  }
  function findTable(name: Name): TableDefinition {
    const { table } = find(name);
    if (table) return table;
    throw new JobFault(name.place, `${shown(name.text)} is a view.`, 'Name a table here.');
  }
  function declare({ text, place }: Name, ifNotExists: boolean, entry: Entry): void {
    if (!catalog.has(text)) catalog.set(text, entry);
    else if (!ifNotExists) throw new JobFault(place, `${shown(text)} is declared twice.`, 'Rename or remove one.');
  }
  const scope: Scope = (name) => find(name).relation;

  for (const statement of statements) {
    if (statement.kind === 'table') {
      const { like } = statement;
      const table = like ? inherited(statement.table, findTable(like.name), like.excluded) : statement.table;
      budget.spend(table.columns.length + table.options.size, table.name.place);
      checkTable(table);
      declare(table.name, statement.ifNotExists, { table, relation: relationOfTable(table) });
    } else if (statement.kind === 'view') {
      declare(statement.view.name, statement.ifNotExists, { relation: relationOfView(statement.view, scope, budget) });
    } else if (statement.kind === 'drop') {
      catalog.delete(statement.name.text);
    } else if (statement.kind === 'set') {
      settings.set(statement.key, statement.option);
    } else {
      const { place } = statement.query;
      const sink = statement.into && findTable(statement.into);
      const relation = relationOf(statement.query, scope, budget);
      if (flows.length + relation.branches.length > MAX_FLOWS)
        throw new JobFault(place, `The job has more than ${MAX_FLOWS} inserts.`, 'Split it.');
      const fitsLengths = choiceOf(LENGTH_ENFORCER) === 'trim_pad';
      for (const branch of relation.branches) {
        const columns = sink ? intoSink(statement, sink, relation, branch, fitsLengths) : printable(relation, branch);
        const conditions = sink
          ? withNullsEnforced(choiceOf(NULL_ENFORCER), sink, columns, branch.conditions)
          : branch.conditions;
        const flow = { place, source: branch.table, sink, columns, conditions, timeZone: settings.get(TIME_ZONE) };
        charge(flow, budget);
        checkTypes(flow);
        flows.push(flow);
      }
    }
  }
  return flows;
}

/** Charges the budget for the text that the flow will be printed as. */
function charge({ place, source, sink, columns, conditions }: Flow, budget: Budget): void {
  const computed = source.columns.flatMap((column) => (column.kind === 'computed' ? column.expression : []));
  for (const node of [...conditions, ...computed, ...columns.map(({ value }) => value)]) budget.spendOn(node, place);
  for (const { name } of [...source.columns, ...columns]) budget.spendOnText(name, place);
  for (const { value } of [...source.options.values(), ...(sink?.options.values() ?? [])])
    budget.spendOnText(value, place);
}

/** The schema checks the types again, but only in the printed text, where the job's line numbers are lost. */
function checkTypes({ place, source, columns, conditions }: Flow): void {
  const declared = source.columns.map(({ name, at }): Expression => ({ kind: 'column', name, at }));
  const test = (name: string, arg: Expression): Expression => ({ kind: 'call', name, args: [arg], at: arg.at });
  const args = [
    ...[...declared, ...columns.map(({ value }) => value)].map((value) => test('IS NULL', value)),
    ...conditions.map((condition) => test('IS TRUE', condition)),
  ];
  typeOfExpression({ kind: 'call', name: 'AND', args, at: place }, source.columns);
}

function inherited(own: TableDefinition, base: TableDefinition, excluded: Excluded): TableDefinition {
  const parts = { physical: '', computed: 'GENERATED', metadata: 'METADATA' };
  const kept = base.columns.filter(({ kind }) => !excluded.has(parts[kind]));
  return {
    name: own.name,
    columns: [...new Map([...kept, ...own.columns].map((column) => [column.name, column])).values()],
    primaryKey: own.primaryKey ?? (excluded.has('CONSTRAINTS') ? undefined : base.primaryKey),
    options: new Map([...(excluded.has('OPTIONS') ? [] : base.options), ...own.options]),
  };
}

function checkTable({ name, columns, primaryKey = [] }: TableDefinition): void {
  const physical = new Set(columns.flatMap((column) => (column.kind === 'physical' ? column.name : [])));
  const stray = primaryKey.find(({ text }) => !physical.has(text));
  if (stray)
    throw new JobFault(
      stray.place,
      `The key names ${shown(stray.text)}, which is not a stored column.`,
      'Correct the name.',
    );
  if (columns.length === 0) throw new JobFault(name.place, `${shown(name.text)} has no columns.`, 'Declare them.');
}

/** Column names are not printed, so repeated names can safely be replaced. */
function printable({ names }: Relation, { values }: Branch): Flow['columns'] {
  const areUnique = new Set(names).size === names.length;
  return values.map((value, at) => ({ name: areUnique ? (names[at] as string) : `EXPR$${at}`, value }));
}

/** Columns are matched by position. A column that the insert's own list leaves out is NULL. */
function intoSink(
  { columns: listed, query }: Insert,
  sink: TableDefinition,
  relation: Relation,
  branch: Branch,
  fitsLengths: boolean,
): Flow['columns'] {
  const written = sink.columns.find((column) => column.kind === 'metadata' && !column.virtual);
  if (written)
    throw new JobFault(written.at, 'Writing a METADATA column is not supported.', 'Remove it, or mark it VIRTUAL.');
  const stored = sink.columns.filter((column) => column.kind === 'physical');
  const names = listed ?? stored.map(({ name, at }) => ({ text: name, place: at }));
  requireWidth(relation, names.length, `The insert into ${shown(sink.name.text)}`, query.place);

  const unfilled = new Set(stored.map(({ name }) => name));
  const stray = names.find(({ text }) => !unfilled.delete(text));
  if (stray)
    throw new JobFault(
      stray.place,
      `${shown(stray.text)} is listed twice, or is not a column of ${shown(sink.name.text)}.`,
      'Correct the list.',
    );
  const values = new Map(names.map(({ text }, at) => [text, branch.values[at]]));
  const inputs = new Map(branch.table.columns.map((column) => [column.name, column]));
  return stored.map(({ name, type, at }) => {
    const value = values.get(name) ?? { kind: 'literal', form: 'NULL', text: 'NULL', at };
    if (fitsLengths && /CHAR$|BINARY$/.test(type.name) && type.precision !== undefined)
      return { name, value: { kind: 'cast', operand: value, type, tries: false, at } };
    return { name, value: asType(value, value.kind === 'column' ? inputs.get(value.name) : undefined, type) };
  });
}

function asType(value: Expression, input: ColumnDefinition | undefined, declared: DataType): Expression {
  const type = withoutLength(declared);
  const known = value.kind === 'cast' ? value.type : input && input.kind !== 'computed' ? input.type : undefined;
  if (known && JSON.stringify(withoutLength(known)) === JSON.stringify(type)) return value;
  return { kind: 'cast', operand: value, type, tries: false, at: value.at };
}

/** A cast would truncate or pad to a sink column's length. Flink does neither by default. */
function withoutLength(type: DataType): DataType {
  if (type.name.endsWith('CHAR')) return { name: 'VARCHAR' };
  return type.name.endsWith('BINARY') ? { name: 'VARBINARY' } : type;
}
