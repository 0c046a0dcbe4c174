import { own } from '../../core/json.js';
import { BARE_FUNCTIONS } from './catalogue.js';
import { Cursor } from './cursor.js';
import { printDataType } from './data-types.js';
import { BINDING, INFIX } from './parse.js';
import { SPECIAL_FORMS } from './special-forms.js';
import type { Call, ColumnDefinition, Expression, Literal, SelectItem } from './tree.js';

const TIGHTEST = BINDING.SIGN + 1;

/** These words are names in most places, but keywords in some. */
const AMBIGUOUS = [...BARE_FUNCTIONS, 'BOTH', 'LEADING', 'TRAILING', 'KEY', 'SYMMETRIC', 'ASYMMETRIC', 'CONSTRAINT'];

export function printName(name: string): string {
  const isPlain =
    /^[a-z_]\w{0,127}$/i.test(name) && new Cursor(name).isAtName && !AMBIGUOUS.includes(name.toUpperCase());
  return isPlain ? name : `\`${name.replaceAll('`', '``')}\``;
}

export function printString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function printExpression(node: Expression): string {
  return operand(node, 0);
}

export function printSelectList(items: readonly SelectItem[]): string {
  const print = (item: SelectItem): string =>
    item.kind === 'star'
      ? [...(item.qualifier ?? []).map(printName), '*'].join('.')
      : printExpression(item.expression) + (item.alias === undefined ? '' : ` AS ${printName(item.alias)}`);
  return items.map(print).join(', ');
}

export function printColumnList(columns: readonly ColumnDefinition[]): string {
  return columns.map((column) => `${printName(column.name)} ${columnBody(column)}`).join(', ');
}

function columnBody(column: ColumnDefinition): string {
  if (column.kind === 'computed') return `AS ${printExpression(column.expression)}`;
  const type = printDataType(column.type);
  return column.kind === 'metadata'
    ? `${type} METADATA FROM ${printString(column.key)}${column.virtual ? ' VIRTUAL' : ''}`
    : `${type}${column.notNull ? ' NOT NULL' : ''}${column.primaryKey ? ' PRIMARY KEY NOT ENFORCED' : ''}`;
}

/** Prints the node, in brackets if its precedence is lower than `least`. */
function operand(node: Expression, least: number): string {
  const [text, binding] = node.kind === 'call' ? printCall(node) : [printOther(node), TIGHTEST];
  return binding < least ? `(${text})` : text;
}

function printOther(node: Exclude<Expression, Call>): string {
  switch (node.kind) {
    case 'column':
      return [...(node.qualifier ?? []), node.name].map(printName).join('.');
    case 'literal':
      return printLiteral(node);
    case 'cast':
      return `${node.tries ? 'TRY_' : ''}CAST(${printExpression(node.operand)} AS ${printDataType(node.type)})`;
    case 'case': {
      const branches = node.branches.map(
        ({ when, result }) => `WHEN ${when.map(printExpression).join(', ')} THEN ${printExpression(result)}`,
      );
      const head = node.operand ? `CASE ${printExpression(node.operand)}` : 'CASE';
      return `${head} ${branches.join(' ')}${node.otherwise ? ` ELSE ${printExpression(node.otherwise)}` : ''} END`;
    }
  }
}

function printLiteral({ form, text, units }: Literal): string {
  if (form === 'NULL' || form === 'BOOLEAN' || form === 'NUMBER') return text;
  if (form === 'STRING') return printString(text);
  if (form === 'BINARY') return `X${printString(text)}`;
  return `${form} ${printString(text)}${units ? ` ${units.join(' TO ')}` : ''}`;
}

function printCall(node: Call): [text: string, binding: number] {
  const { name, args, words = [] } = node;
  const [first, second] = args as [Expression, Expression];
  const infix = own(INFIX, name);
  if (infix) return [`${operand(first, infix)} ${name} ${operand(second, infix + 1)}`, infix];
  if (name === 'AND' || name === 'OR') {
    return [args.map((arg) => operand(arg, BINDING[name] + 1)).join(` ${name} `), BINDING[name]];
  }
  if (name === 'NEGATE') return [`-${operand(first, first.kind === 'column' ? 0 : TIGHTEST + 1)}`, BINDING.SIGN];
  if (name === 'NOT') return printPredicate(first, 'NOT ') ?? [`NOT ${operand(first, BINDING.NOT)}`, BINDING.NOT];
  if (BARE_FUNCTIONS.includes(name)) return [name, TIGHTEST];
  const predicate = printPredicate(node, '');
  if (predicate) return predicate;
  const write = own(SPECIAL_FORMS, name)?.write;
  const inside = write?.(
    args.map((arg) => operand(arg, BINDING.SUM)),
    words,
  );
  return [`${name}(${inside ?? args.map(printExpression).join(', ')})`, TIGHTEST];
}

function printPredicate(node: Expression, not: string): [text: string, binding: number] | undefined {
  if (node.kind !== 'call' || !/^(?:IS |IN$|BETWEEN|LIKE$)/.test(node.name)) return undefined;
  const { name, args, words = [] } = node;
  const [left, ...rest] = args.map((arg) => operand(arg, BINDING.SUM));
  if (name.startsWith('IS ')) return [[`${left} IS ${not}${name.slice(3)}`, ...words, ...rest].join(' '), BINDING.IS];
  const right = name === 'IN' ? `(${rest.join(', ')})` : rest.join(name === 'LIKE' ? ' ESCAPE ' : ' AND ');
  return [`${left} ${not}${name} ${right}`, BINDING.MATCH];
}
