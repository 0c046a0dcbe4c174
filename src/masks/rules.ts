// Parses the settings `omit`, `mask` and `unmask` into rules.
import type { TableName } from '../core/change.js';
import { configError } from '../core/errors.js';
import { hasVariable, type MasksPlan } from '../core/plan.js';
import type { ColumnMask } from '../core/shaping.js';
import { namePattern, splitPattern } from '../core/table-pattern.js';

export type MaskKind = ColumnMask['kind'];

export interface ColumnPattern {
  /** This is the pattern as the user wrote it. */
  readonly text: string;
  readonly database: RegExp;
  readonly table: RegExp;
  readonly column: RegExp;
}

export interface MaskRule extends ColumnPattern {
  readonly kind: MaskKind;
}

/** Pasted text can contain these. The pattern would look right and match nothing, so its column would not be masked. */
const LOOKALIKE = /[`"'“”‘’＊．。，\p{Cf}]|\s\.|(?<!\\)\.\s/u;

const STRICTEST_FIRST: readonly MaskKind[] = ['omit', 'redact', 'hash', 'partial'];

export function strictest(kinds: readonly (MaskKind | undefined)[]): MaskKind | undefined {
  return STRICTEST_FIRST.find((kind) => kinds.includes(kind));
}

/** Reads `database.table.column`, with `*` and `\` as in a table pattern. */
export function parseColumnPattern(text: string, key: string): ColumnPattern {
  if (hasVariable(text)) {
    throw configError(
      `${key} has "${text}", but a variable cannot stand in a column pattern.`,
      'Write the name itself, or * for any name.',
    );
  }
  if (text.trim().startsWith('!')) {
    throw configError(`${key} has "${text}", but a column pattern cannot exclude.`, 'List the columns that it is for.');
  }
  if (LOOKALIKE.test(text)) {
    throw configError(
      `${key} has "${text}", with a quote, a space beside a dot, or a full-width or invisible character.`,
      'Type it again in plain characters, as in shop.customers.phone.',
    );
  }
  const parts = splitPattern(text);
  if (parts.length !== 3 || parts.some((part) => part.length === 0)) {
    throw configError(
      `${key} has "${text}", which is not of the form database.table.column.`,
      'Write all three names, as in shop.customers.phone or *.*.phone.',
    );
  }
  const [database, table, column] = parts.map(namePattern) as [RegExp, RegExp, RegExp];
  return { text, database, table, column };
}

export function parseRules({ omit = [], mask = {}, key: maskKey }: MasksPlan, key: string): MaskRule[] {
  if (maskKey === undefined && Object.values(mask).includes('hash')) {
    throw configError(
      `${key}.mask uses hash, which needs maskKey.`,
      'Add "maskKey: ${MASK_KEY}" to the sink, and set MASK_KEY to a long random secret.',
    );
  }
  return [
    ...omit.map((text): MaskRule => ({ ...parseColumnPattern(text, `${key}.omit`), kind: 'omit' })),
    ...Object.entries(mask).map(([text, kind]) => ({ ...parseColumnPattern(text, `${key}.mask`), kind })),
  ];
}

export function coversTable(pattern: ColumnPattern, { database, name }: TableName): boolean {
  return pattern.database.test(database) && pattern.table.test(name);
}
