// Reads and prints the functions that have keywords between their arguments.
import type { Cursor } from './cursor.js';
import { parseDataType } from './data-types.js';
import type { Expression } from './tree.js';

interface Parts {
  readonly args: Expression[];
  readonly words?: string[];
}

interface Form {
  /** Reads what is inside the brackets. `value` reads an operand that ends before a keyword such as IN or FROM. */
  read(cursor: Cursor, value: () => Expression, expression: () => Expression): Parts;
  write?(args: readonly string[], words: readonly string[]): string;
}

const UNITS = ['YEAR', 'QUARTER', 'MONTH', 'WEEK', 'DAY', 'HOUR', 'MINUTE', 'SECOND'];
const FIELDS = [...UNITS, 'DOY', 'DOW', 'ISODOW', 'ISOYEAR', 'EPOCH', 'MILLISECOND', 'MICROSECOND'];

const rounding: Form = {
  read: (cursor, _, expression) => ({
    args: [expression()],
    ...(cursor.accept('TO') && { words: [cursor.expectAny(...UNITS)] }),
  }),
  // An INTERVAL needs brackets, or the TO would be read as part of it.
  write: ([value = ''], [unit]) => (unit ? `${value.includes('INTERVAL') ? `(${value})` : value} TO ${unit}` : value),
};

const withUnit: Form = {
  read(cursor, _, expression) {
    const unit = cursor.expectAny(...UNITS);
    cursor.expect(',');
    return { args: cursor.list(expression), words: [unit] };
  },
  write: (args, words) => [...words, ...args].join(', '),
};

function onNull(cursor: Cursor, otherwise: string): string {
  return ['NULL', 'ABSENT'].find((word) => cursor.accept(word, 'ON', 'NULL')) ?? otherwise;
}

function after(cursor: Cursor, keyword: string, value: () => Expression): Expression {
  cursor.expect(keyword);
  return value();
}

export const SPECIAL_FORMS: Readonly<Record<string, Form>> = {
  FLOOR: rounding,
  CEIL: rounding,
  TIMESTAMPADD: withUnit,
  TIMESTAMPDIFF: withUnit,
  EXTRACT: {
    read: (cursor, _, expression) => ({
      words: [cursor.expectAny(...FIELDS)],
      args: [after(cursor, 'FROM', expression)],
    }),
    write: ([value], [field]) => `${field} FROM ${value}`,
  },
  POSITION: {
    read: (cursor, value) => ({ args: [value(), after(cursor, 'IN', value)] }),
    write: (args) => args.join(' IN '),
  },
  SUBSTRING: {
    read(cursor, _, expression) {
      const args = cursor.list(expression);
      if (args.length === 1 && cursor.accept('FROM')) args.push(expression());
      if (args.length === 2 && cursor.accept('FOR')) args.push(expression());
      return { args };
    },
  },
  OVERLAY: {
    read(cursor, value) {
      const args = [value(), after(cursor, 'PLACING', value), after(cursor, 'FROM', value)];
      return { args: cursor.accept('FOR') ? [...args, value()] : args };
    },
    write: ([text, part, from, length]) => `${text} PLACING ${part} FROM ${from}${length ? ` FOR ${length}` : ''}`,
  },
  TRIM: {
    read(cursor, value) {
      const space: Expression = { kind: 'literal', form: 'STRING', text: ' ', at: cursor.position };
      const words = [cursor.acceptAny('BOTH', 'LEADING', 'TRAILING') ?? 'BOTH'];
      const first = cursor.is('FROM') ? space : value();
      return { args: cursor.accept('FROM') ? [value(), first] : [first, space], words };
    },
    write: ([text, characters], [side]) =>
      side === 'BOTH' && characters === "' '" ? `${side} FROM ${text}` : `${side} ${characters} FROM ${text}`,
  },
  // Its words are the type, then what to do ON EMPTY and ON ERROR. Each DEFAULT adds an argument, in that order.
  JSON_VALUE: {
    read(cursor, _, expression) {
      const args = [expression(), after(cursor, ',', expression)];
      const at = cursor.position;
      const type = cursor.accept('RETURNING') ? parseDataType(cursor).name : 'VARCHAR';
      if (!['VARCHAR', 'BOOLEAN', 'INT', 'DOUBLE'].includes(type)) {
        throw cursor.error('JSON_VALUE returns only STRING, BOOLEAN, INTEGER or DOUBLE', at);
      }
      const choices = new Map<string, { word: string; value: Expression[] }>();
      while (!cursor.is(')')) {
        const word = cursor.expectAny('NULL', 'ERROR', 'DEFAULT');
        const value = word === 'DEFAULT' ? [expression()] : [];
        cursor.expect('ON');
        choices.set(cursor.expectAny('EMPTY', 'ERROR'), { word, value });
      }
      const chosen = ['EMPTY', 'ERROR'].map((event) => choices.get(event) ?? { word: 'NULL', value: [] });
      return {
        args: [...args, ...chosen.flatMap(({ value }) => value)],
        words: [type, ...chosen.map(({ word }) => word)],
      };
    },
    write([json, path, ...defaults], [type, onEmpty, onError]) {
      const clause = (word: string | undefined, event: string): string =>
        word === 'NULL' ? '' : ` ${word === 'DEFAULT' ? `DEFAULT ${defaults.shift()}` : word} ON ${event}`;
      const returning = type === 'VARCHAR' ? '' : ` RETURNING ${type}`;
      return `${json}, ${path}${returning}${clause(onEmpty, 'EMPTY')}${clause(onError, 'ERROR')}`;
    },
  },
  JSON_EXISTS: {
    read(cursor, _, expression) {
      const args = [expression(), after(cursor, ',', expression)];
      const word = ['TRUE', 'FALSE', 'UNKNOWN', 'ERROR'].find((choice) => cursor.accept(choice, 'ON', 'ERROR'));
      return { args, words: [word ?? 'FALSE'] };
    },
    write: (args, [word]) => args.join(', ') + (word === 'FALSE' ? '' : ` ${word} ON ERROR`),
  },
  JSON_OBJECT: {
    read(cursor, _, expression) {
      const pair = (): Expression[] => {
        cursor.accept('KEY');
        const key = expression();
        cursor.expectAny('VALUE', ':');
        return [key, expression()];
      };
      return { args: cursor.is(')') ? [] : cursor.list(pair).flat(), words: [onNull(cursor, 'NULL')] };
    },
    write: (args, [word]) =>
      args.map((arg, i) => (i % 2 ? ` VALUE ${arg}` : `${i ? ', ' : ''}KEY ${arg}`)).join('') +
      (word === 'NULL' ? '' : ' ABSENT ON NULL'),
  },
  JSON_ARRAY: {
    read: (cursor, _, expression) => ({
      args: cursor.is(')') ? [] : cursor.list(expression),
      words: [onNull(cursor, 'ABSENT')],
    }),
    write: (args, [word]) => args.join(', ') + (word === 'ABSENT' ? '' : ' NULL ON NULL'),
  },
};
