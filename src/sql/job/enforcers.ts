// Implements the two settings with which Flink enforces a sink's declaration on each row.
import type { Expression } from '../expression/index.js';
import type { TableDefinition } from './statements.js';

export const NULL_ENFORCER = 'table.exec.sink.not-null-enforcer';
export const LENGTH_ENFORCER = 'table.exec.sink.type-length-enforcer';

interface Output {
  readonly name: string;
  readonly value: Expression;
}

/** Adds to an insert's conditions what `mode` does with a row that has NULL in a NOT NULL or key column. */
export function withNullsEnforced(
  mode: string | undefined,
  sink: TableDefinition,
  outputs: readonly Output[],
  conditions: readonly Expression[],
): readonly Expression[] {
  const required = new Set([
    ...sink.columns.flatMap((column) => (column.kind === 'physical' && column.notNull ? column.name : [])),
    ...(sink.primaryKey ?? []).map(({ text }) => text),
  ]);
  const checked = outputs.filter(({ name }) => required.has(name));
  if (mode === undefined || checked.length === 0) return conditions;

  const checks = checked.map(({ name, value }) => {
    const isPresent = call('NOT', call('IS NULL', withoutCasts(value)));
    return mode === 'drop' ? isPresent : call('ASSERT', isPresent, nullMessage(name, value));
  });
  // AND continues after an operand that is NULL, and a row that the query leaves out must not be checked.
  return [...conditions.map((condition) => call('IS TRUE', condition)), ...checks];
}

function call(name: string, first: Expression, ...rest: Expression[]): Expression {
  return { kind: 'call', name, args: [first, ...rest], at: first.at };
}

/** CAST gives NULL only for NULL, so it does not affect the check. */
function withoutCasts(value: Expression): Expression {
  return value.kind === 'cast' && !value.tries ? withoutCasts(value.operand) : value;
}

function nullMessage(column: string, { at }: Expression): Expression {
  return {
    kind: 'literal',
    form: 'STRING',
    text: `column ${column} is NOT NULL in the sink, but the row has NULL`,
    at,
  };
}
