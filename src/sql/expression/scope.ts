import { own } from '../../core/json.js';
import { typeCall, typeCase } from './call-types.js';
import { printDataType } from './data-types.js';
import { typeLiteral } from './literals.js';
import {
  type ColumnDefinition,
  type ColumnReference,
  type DataType,
  type Expression,
  MAX_NODES,
  type Position,
  SqlError,
} from './tree.js';
import { BIGINT, canCast, castTo, INT, STRING } from './type-rules.js';
import type { Typed } from './typed.js';

/** Lists the keys of METADATA columns, first Kafka's and then Flink CDC's. Each becomes a call in the typed tree. */
const METADATA: Readonly<Record<string, readonly [name: string, type: DataType]>> = {
  topic: ['RECORD TOPIC', STRING],
  partition: ['RECORD PARTITION', INT],
  offset: ['RECORD OFFSET', BIGINT],
  timestamp: ['RECORD TIMESTAMP', { name: 'TIMESTAMP_LTZ', precision: 3 }],
  op: ['CHANGE_OP', STRING],
  database_name: ['CHANGE_DATABASE', STRING],
  schema_name: ['CHANGE_SCHEMA', STRING],
  table_name: ['CHANGE_TABLE', STRING],
  op_ts: ['CHANGE_TIME', { name: 'TIMESTAMP_LTZ', precision: 3 }],
};

/** Checks an expression against a column list, and gives its type. */
export function typeOfExpression(expression: Expression, columns: readonly ColumnDefinition[]): DataType {
  return new Scope(columns).type(expression).type;
}

/** Holds the columns that expressions may name. Without a list, every name is a column of a still unknown type. */
export class Scope {
  private readonly columns: Map<string, ColumnDefinition> | undefined;
  /** All expressions share this budget, since each use of a computed column costs as much as its expression. */
  private budget = 3 * MAX_NODES;
  private isInComputed = false;

  constructor(columns: readonly ColumnDefinition[] | undefined) {
    this.columns = columns && new Map(columns.map((column) => [column.name, column]));
  }

  type(node: Expression): Typed {
    const { at } = node;
    this.spend(at);
    switch (node.kind) {
      case 'literal':
        return typeLiteral(node);
      case 'column':
        return this.column(node);
      case 'cast':
        return cast(this.type(node.operand), node.type, node.tries, at);
      case 'call': {
        const { name, args, words = [] } = node;
        // NULLIF uses its first argument twice, so nesting it doubles the work.
        if (name === 'NULLIF') this.type(args[0] as Expression);
        return typeCall({ name, args: args.map((arg) => this.type(arg)), words, at });
      }
      case 'case': {
        const { operand, branches, otherwise } = node;
        const conditions = branches.map(({ when }) =>
          this.type(operand ? { kind: 'call', name: 'IN', args: [operand, ...when], at } : (when[0] as Expression)),
        );
        const results = [...branches.map(({ result }) => result), ...(otherwise ? [otherwise] : [])];
        return typeCase(
          { name: 'CASE', at },
          conditions,
          results.map((result) => this.type(result)),
        );
      }
    }
  }

  private spend(at: Position): void {
    if (--this.budget < 0) throw new SqlError(`the expressions come to more than ${3 * MAX_NODES} terms`, at);
  }

  private column({ name, qualifier, at }: ColumnReference): Typed {
    if (qualifier) throw new SqlError(`${[...qualifier, name].join('.')} must be written without its table`, at);
    if (!this.columns) return { kind: 'input', type: { name: 'UNKNOWN' }, name };
    const column = this.columns.get(name);
    if (!column) {
      const meant = [...this.columns.keys()].find((other) => other.toLowerCase() === name.toLowerCase());
      throw new SqlError(`there is no column ${name}${meant ? ` (but there is ${meant}: case counts)` : ''}`, at);
    }
    if (column.kind === 'physical') return { kind: 'input', type: column.type, name };
    if (column.kind === 'metadata') return metadata(column.key, column.type, column.at);
    if (this.isInComputed) throw new SqlError(`a computed column cannot use the computed column ${name}`, at);
    this.isInComputed = true;
    try {
      return this.type(column.expression);
    } finally {
      this.isInComputed = false;
    }
  }
}

function metadata(key: string, declared: DataType, at: Position): Typed {
  const [name, type] = own(METADATA, key) ?? [];
  if (!name || !type) {
    throw new SqlError(`the metadata key ${key.slice(0, 40)} is not one of ${Object.keys(METADATA).join(', ')}`, at);
  }
  return cast({ kind: 'call', type, name, args: [], words: [] }, declared, false, at);
}

function cast(operand: Typed, type: DataType, tries: boolean, at: Position): Typed {
  if (!canCast(operand.type, type)) {
    throw new SqlError(`${printDataType(operand.type)} cannot be cast to ${printDataType(type)}`, at);
  }
  return tries ? { kind: 'cast', type, operand, tries } : castTo(operand, type);
}
