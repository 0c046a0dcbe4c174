// Finds which tables a source table selects. `tables` patterns ignore letter case and the connectors do not, so a
// pattern only narrows the stream, and a condition decides. A name with a variable gets only a pattern, because
// variables are not filled into SQL.
import { hasVariable, VARIABLE } from '../../core/plan.js';
import { printString } from '../../sql/expression/index.js';
import { JobFault } from '../../sql/job/fault.js';
import type { Option } from '../../sql/job/statements.js';

export interface TableFilter {
  readonly tables: readonly string[] | undefined;
  /** Each condition is SQL text. */
  readonly conditions: readonly string[];
}

const MAX_PATTERNS = 64;
const escaped = (name: string): string => name.replace(/[\\.*!]/g, '\\$&');
const equals = (part: string, name = ''): string[] =>
  name === '' || hasVariable(name) ? [] : [`CHANGE_${part}() = ${printString(name)}`];

/** Reads Alibaba's `database.table`, or SQL Server's `[database].[schema].[table]`. */
export function exactTable({ value, place }: Option): TableFilter {
  const name = value.trim();
  const [, database, schema, table] =
    /^\[([^\]]+)\]\.\[([^\]]+)\]\.\[(.+)\]$/.exec(name) ?? /^([^.`]+)\.()([^`]+)$/.exec(name) ?? [];
  if (database && table) {
    const conditions = [...equals('DATABASE', database), ...equals('SCHEMA', schema), ...equals('TABLE', table)];
    return { tables: [`${escaped(database)}.${escaped(table)}`], conditions };
  }
  if (hasVariable(name)) return { tables: [name], conditions: [] };
  throw new JobFault(
    place,
    "'dts-cdc.table.name' is not of the form database.table.",
    'Write both names, without backticks.',
  );
}

/** Reads Tencent's two regular expressions. Each must match a whole name. */
export function matchingTables(database: Option | undefined, table: Option | undefined): TableFilter {
  const [databases, tables] = [globsOf(database), globsOf(table)];
  if (databases.length * tables.length > MAX_PATTERNS ** 2) {
    throw new JobFault(
      (table ?? (database as Option)).place,
      'The table filter has too many alternatives.',
      'Shorten it with .* in it.',
    );
  }
  const patterns = databases.flatMap((first) => tables.map((second) => `${first}.${second}`));
  return {
    tables: patterns.includes('*.*') ? undefined : patterns,
    conditions: [...conditionOf('DATABASE', database), ...conditionOf('TABLE', table)],
  };
}

function conditionOf(part: string, option: Option | undefined): string[] {
  if (!option || option.value === '.*') return [];
  const { value, place } = option;
  if (/^[\p{L}\p{N}_-]+$/u.test(value)) return equals(part, value);
  if (hasVariable(value)) {
    if (/^(?:[\p{L}\p{N}_|-]|\.\*)*$/u.test(value.replace(VARIABLE, ''))) return [];
    throw new JobFault(
      place,
      `'tdsql.${part.toLowerCase()}.name' has a variable inside a regular expression.`,
      'Beside a variable, write only names, .* and |.',
    );
  }
  try {
    // The expression is checked alone, since the brackets that we add could hide an unbalanced one.
    new RegExp(value.replace(/^\(\?[a-z]+\)/, ''));
  } catch {
    throw new JobFault(
      place,
      `'tdsql.${part.toLowerCase()}.name' is not a regular expression.`,
      'Write .* for any run of characters.',
    );
  }
  const flags = /^\(\?[a-z]+\)/.exec(value)?.[0] ?? '';
  return [`REGEXP(CHANGE_${part}(), ${printString(`${flags}^(?:${value.slice(flags.length)})$`)})`];
}

/** Returns table patterns that match at least every name that the regular expression matches. */
function globsOf(option: Option | undefined): string[] {
  const expression = option?.value ?? '.*';
  const choices = expression.split('|');
  if (hasVariable(expression)) return choices.map((choice) => choice.replaceAll('.*', '*'));
  // Inside brackets or after a backslash, a `|` does not separate top-level alternatives.
  if (choices.length > MAX_PATTERNS || (choices.length > 1 && /[([\\]/.test(expression))) return ['*'];
  return choices.map((choice) => {
    const [, plain = '', rest = ''] = /^\^?((?:[\p{L}\p{N}_-](?![?*{])|\.\*)*)(.*)$/su.exec(choice) ?? [];
    return `${plain.replaceAll('.*', '*')}${plain && (rest === '' || rest === '$') ? '' : '*'}`.replace(/\*+/g, '*');
  });
}
