// Turns a typed tree into closures. The user's text is never run: its names only select functions written here.
import type { Cell } from '../core/change.js';
import { own } from '../core/json.js';
import type { Typed } from '../sql/expression/typed.js';
import { castFunction } from './casts.js';
import { cellReader, type Present } from './cells.js';
import { Fault, MissingColumn, within } from './fault.js';
import { CHANGE_FUNCTIONS } from './functions/change.js';
import { DATE_FUNCTIONS } from './functions/dates.js';
import { JSON_FUNCTIONS } from './functions/json.js';
import { LOGIC_FUNCTIONS } from './functions/logic.js';
import { MATH_FUNCTIONS } from './functions/math.js';
import { PATTERN_FUNCTIONS } from './functions/patterns.js';
import { STRING_FUNCTIONS } from './functions/strings.js';
import { kindOf } from './numbers.js';
import type { Builder, Evaluate, Row, Setting, Value } from './values.js';
import { zoneOf } from './zone.js';

export type Input = Typed & { kind: 'input' };

interface Context extends Setting {
  /** Makes a function that gets a column's cell, in the input's type. */
  readonly cellOf: (input: Input) => (row: Row) => Cell;
}

const FUNCTIONS: Readonly<Record<string, Builder>> = {
  ...LOGIC_FUNCTIONS,
  ...MATH_FUNCTIONS,
  ...STRING_FUNCTIONS,
  ...PATTERN_FUNCTIONS,
  ...DATE_FUNCTIONS,
  ...JSON_FUNCTIONS,
  ...CHANGE_FUNCTIONS,
};

export function compile(node: Typed, context: Context): Evaluate {
  switch (node.kind) {
    case 'constant': {
      const value = constant(node);
      return () => value;
    }
    case 'input':
      return fromCell(node, context, cellReader(node.type));
    case 'cast':
      return node.operand.kind === 'constant' ? once(cast(node, context)) : cast(node, context);
    case 'case': {
      const branches = node.branches.map(
        ({ when, result }) => [compile(when, context), compile(result, context)] as const,
      );
      const otherwise = compile(node.otherwise, context);
      return (row) => (branches.find(([when]) => when(row) === true)?.[1] ?? otherwise)(row);
    }
    case 'call': {
      const build = own(FUNCTIONS, node.name) as Builder;
      // A zero date cannot be read as a value, but it is not NULL, so IS NULL does not read it.
      const argument = (arg: Typed): Evaluate =>
        node.name === 'IS NULL' && arg.kind === 'input' ? fromCell(arg, context, () => true) : compile(arg, context);
      return build(node.args.map(argument), node, context);
    }
  }
}

function constant({ type, text }: Typed & { kind: 'constant' }): Value {
  if (text === null) return null;
  if (kindOf(type) === 'bytes') return Buffer.from(text, 'hex');
  return castFunction({ name: 'VARCHAR' }, type, zoneOf(0))(text);
}

function once(evaluate: Evaluate): Evaluate {
  let value: Value | undefined;
  return (row) => {
    if (value === undefined) value = evaluate(row);
    return value;
  };
}

function fromCell(input: Input, context: Context, read: (cell: Present) => Value): Evaluate {
  const cellOf = context.cellOf(input);
  return (row) => {
    const cell = cellOf(row);
    if (cell === undefined) throw new MissingColumn(input.name);
    try {
      return cell === null ? null : read(cell);
    } catch (error) {
      throw within(`in column ${input.name}`, error);
    }
  };
}

function cast({ operand, type, tries }: Typed & { kind: 'cast' }, context: Context): Evaluate {
  const convert = castFunction(operand.type, type, context.zone);
  const attempt = <From>(change: (value: From) => Value): ((value: From) => Value) =>
    tries ? orElse(change, () => null) : change;
  if (operand.kind !== 'input') {
    const [evaluate, apply] = [compile(operand, context), attempt(convert)];
    return (row) => {
      const value = evaluate(row);
      return value === null ? null : apply(value);
    };
  }
  // Reading the cell is part of the cast, so a zero date can be cast to text, or to NULL with TRY_CAST.
  const read = cellReader(operand.type);
  const whole = (cell: Present): Value => convert(read(cell));
  if (kindOf(operand.type) !== 'temporal' || kindOf(type) !== 'text') return fromCell(operand, context, attempt(whole));
  const fit = castFunction({ name: 'VARCHAR' }, type, context.zone);
  const asWritten = (cell: Present): Value => fit(String(cell).replace('T', ' ').replace(/Z$/, ''));
  return fromCell(operand, context, orElse(whole, asWritten));
}

function orElse<From>(first: (value: From) => Value, second: (value: From) => Value): (value: From) => Value {
  return (value) => {
    try {
      return first(value);
    } catch (error) {
      if (error instanceof Fault) return second(value);
      throw error;
    }
  };
}
