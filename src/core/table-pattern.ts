import type { TableName } from './change.js';
import { configError } from './errors.js';

export interface TablePattern {
  /** This is the pattern as the user wrote it. */
  readonly text: string;
  readonly excludes: boolean;
  readonly database: RegExp;
  readonly table: RegExp;
}

/** Reads `database.table`. `*` matches any characters, a leading `!` excludes, and `\` escapes the next character. */
export function parseTablePattern(text: string, key: string): TablePattern {
  const excludes = text.startsWith('!');
  const body = text.slice(excludes ? 1 : 0).trim();
  const parts = splitPattern(body === '*' ? '*.*' : body);
  const [database, table] = parts;
  if (parts.length !== 2 || !database?.length || !table?.length || body.includes('`')) {
    throw configError(
      `${key} has "${text}", which is not of the form database.table.`,
      'Write both names without quotes, as in shop.orders or *.orders; put \\ before a dot that is part of a name.',
    );
  }
  return { text, excludes, database: namePattern(database), table: namePattern(table) };
}

/** Stands for `*` among the characters of a name. */
export const ANY: unique symbol = Symbol('any characters');

type NameItems = (string | typeof ANY)[];

/** Splits a pattern at its dots, and each name into its characters. */
export function splitPattern(text: string): NameItems[] {
  const parts: NameItems[] = [[]];
  for (const [token] of text.trim().matchAll(/\\.|\*+|./gsu)) {
    if (token === '.') parts.push([]);
    else parts.at(-1)?.push(token.startsWith('*') ? ANY : token.replace(/^\\(?=.)/su, ''));
  }
  return parts;
}

/** Matches a whole name, in any letter case. */
export function namePattern(items: NameItems): RegExp {
  const literals = [''];
  for (const item of items) {
    if (item === ANY) literals.push('');
    else literals[literals.length - 1] += literal(item);
  }
  const [first, ...middle] = literals;
  const last = middle.pop();
  // Each middle part takes its first occurrence. The look-ahead prevents backtracking, which many stars make very slow.
  const inner = middle.map((part, index) => `(?=(.*?${part}))(?:\\${index + 1})`).join('');
  return new RegExp(`^${first}${inner}${last === undefined ? '' : `.*${last}`}$`, 'isu');
}

export function matches(pattern: TablePattern, { database, name }: TableName): boolean {
  return pattern.database.test(database) && pattern.table.test(name);
}

export function isExcluded(patterns: readonly TablePattern[], table: TableName): boolean {
  return patterns.some((pattern) => pattern.excludes && matches(pattern, table));
}

/** Ignores the exclusions. A list that has only exclusions includes every table. */
export function isIncluded(patterns: readonly TablePattern[], table: TableName): boolean {
  const inclusions = patterns.filter(({ excludes }) => !excludes);
  return inclusions.length === 0 || inclusions.some((pattern) => matches(pattern, table));
}

/** Tells whether a pattern includes the table by its exact name, without a `*`. */
export function isNamed(patterns: readonly TablePattern[], table: TableName): boolean {
  return patterns.some(
    (pattern) => !pattern.excludes && !pattern.table.source.includes('.*') && matches(pattern, table),
  );
}

function literal(character: string): string {
  return character.replace(/[\\^$.*+?()[\]{}|]/, '\\$&');
}
