/** Lines and columns count from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Reports an error in SQL text. It never quotes a string literal, which may be a password. */
export class SqlError extends Error {
  readonly line: number;
  readonly column: number;
  /** This is a clause with no full stop, such as `the function FOO is not known`. */
  readonly reason: string;

  constructor(written: string, { line, column }: Position) {
    // A name can have any length, and the error may be stored in the state.
    const reason = written.length > 1000 ? `${written.slice(0, 500)}…${written.slice(-500)}` : written;
    super(`line ${line}, column ${column}: ${reason}`);
    this.reason = reason;
    this.line = line;
    this.column = column;
  }
}

export type TypeName =
  | 'BOOLEAN'
  | 'TINYINT'
  | 'SMALLINT'
  | 'INT'
  | 'BIGINT'
  | 'DECIMAL'
  | 'FLOAT'
  | 'DOUBLE'
  | 'CHAR'
  | 'VARCHAR'
  | 'BINARY'
  | 'VARBINARY'
  | 'DATE'
  | 'TIME'
  | 'TIMESTAMP'
  | 'TIMESTAMP_LTZ'
  // Only expressions have the remaining types. UNKNOWN is a column whose type the stream has not shown yet.
  | 'NULL'
  | 'UNKNOWN'
  | 'INTERVAL_MONTHS'
  | 'INTERVAL_SECONDS';

export interface DataType {
  readonly name: TypeName;
  /**
   * This counts digits, digits of a second, or characters. STRING, BYTES and a DECIMAL of undeclared size have none.
   */
  readonly precision?: number;
  readonly scale?: number;
  /** The stream does not say that this INT or BIGINT is signed, so it also holds the unsigned range. */
  readonly wide?: true;
}

export interface ColumnReference {
  readonly kind: 'column';
  readonly name: string;
  /** Holds the names before the last dot. */
  readonly qualifier?: readonly string[];
  readonly at: Position;
}

export interface Literal {
  readonly kind: 'literal';
  readonly form: 'NULL' | 'BOOLEAN' | 'NUMBER' | 'STRING' | 'BINARY' | 'DATE' | 'TIME' | 'TIMESTAMP' | 'INTERVAL';
  /** This excludes the quotes. */
  readonly text: string;
  /** Holds an interval's first unit and, if it has TO, its last. */
  readonly units?: readonly string[];
  readonly at: Position;
}

/** A call is a function or an operator. Forms such as `a NOT IN (…)` become a NOT around the plain form. */
export interface Call {
  readonly kind: 'call';
  /**
   * The name is in upper case, such as `+`, `NEGATE`, `IS NULL` or `UPPER`. `AND` and `OR` take any number of
   * arguments.
   */
  readonly name: string;
  readonly args: readonly Expression[];
  /** Holds the keywords among the arguments, such as EXTRACT's unit. */
  readonly words?: readonly string[];
  readonly at: Position;
}

export interface Case {
  readonly kind: 'case';
  readonly operand?: Expression;
  /** `when` can have several entries only if there is an operand. */
  readonly branches: readonly { readonly when: readonly Expression[]; readonly result: Expression }[];
  readonly otherwise?: Expression;
  readonly at: Position;
}

export interface Cast {
  readonly kind: 'cast';
  readonly operand: Expression;
  readonly type: DataType;
  /** This is true for TRY_CAST. */
  readonly tries: boolean;
  readonly at: Position;
}

export type Expression = ColumnReference | Literal | Call | Case | Cast;

export type SelectItem =
  | { readonly kind: 'star'; readonly qualifier?: readonly string[]; readonly at: Position }
  | { readonly kind: 'item'; readonly expression: Expression; readonly alias?: string; readonly at: Position };

export type ColumnDefinition = { readonly name: string; readonly at: Position } & (
  | { readonly kind: 'physical'; readonly type: DataType; readonly notNull?: true; readonly primaryKey?: true }
  | { readonly kind: 'computed'; readonly expression: Expression }
  | { readonly kind: 'metadata'; readonly type: DataType; readonly key: string; readonly virtual?: true }
);

/** This limit keeps every recursive walk over a tree from overflowing the stack. */
export const MAX_DEPTH = 200;
export const MAX_NODES = 100_000;

export function childrenOf(node: Expression): readonly Expression[] {
  if (node.kind === 'call') return node.args;
  if (node.kind === 'cast') return [node.operand];
  if (node.kind !== 'case') return [];
  const branches = node.branches.flatMap(({ when, result }) => [...when, result]);
  return [node.operand ?? [], branches, node.otherwise ?? []].flat();
}

/** Counts a shared subtree each time that it is used, as printing or evaluating would. */
export function checkSize(root: Expression, maxNodes = MAX_NODES, at = root.at): void {
  let count = 1;
  let level: readonly Expression[] = [root];
  for (let depth = 1; level.length > 0; depth++) {
    if (depth > MAX_DEPTH) throw tooDeep(at);
    level = level.flatMap((node) => {
      const children = childrenOf(node);
      count += children.length;
      if (count > maxNodes) throw new SqlError(`the expression has more than ${maxNodes} terms`, at);
      return children;
    });
  }
}

export function tooDeep(at: Position): SqlError {
  return new SqlError(`the expression is nested more than ${MAX_DEPTH} deep`, at);
}

/** Lists the column references in the order of the text, with repeats. */
export function columnsOf(node: Expression): ColumnReference[] {
  return node.kind === 'column' ? [node] : childrenOf(node).flatMap(columnsOf);
}

/** Replaces each column with what `replace` returns. Throws if the result is too large or too deep. */
export function substituteColumns(
  root: Expression,
  replace: (column: ColumnReference) => Expression | undefined,
  maxNodes = MAX_NODES,
): Expression {
  const visit = (node: Expression): Expression => {
    switch (node.kind) {
      case 'column':
        return replace(node) ?? node;
      case 'literal':
        return node;
      case 'call':
        return { ...node, args: node.args.map(visit) };
      case 'cast':
        return { ...node, operand: visit(node.operand) };
      case 'case':
        return {
          ...node,
          ...(node.operand && { operand: visit(node.operand) }),
          branches: node.branches.map(({ when, result }) => ({ when: when.map(visit), result: visit(result) })),
          ...(node.otherwise && { otherwise: visit(node.otherwise) }),
        };
    }
  };
  const result = visit(root);
  checkSize(result, maxNodes, root.at);
  return result;
}

/** Returns Flink's name for the item at `index` of a select list. */
export function outputName({ alias, expression }: SelectItem & { kind: 'item' }, index: number): string {
  return alias ?? (expression.kind === 'column' ? expression.name : `EXPR$${index}`);
}
