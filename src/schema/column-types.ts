// Judges a change of a column's type by what one sink knows of that column.
import type { ColumnType } from '../core/change.js';
import { judge, keepsValues, type ValueCheck } from './conversions.js';
import type { Conversion } from './effects.js';
import { isWidening } from './ranges.js';
import type { KnownColumn } from './shape.js';

export interface ColumnJudgement {
  /** This is the type of the values that the sink holds. */
  readonly type: ColumnType;
  /** This is the digits that a number had after its point. */
  readonly scale: number;
  readonly isKept: boolean;
  readonly checks: readonly ValueCheck[];
  /** If no check of the stored values can prove the conversion, this says why. */
  readonly obstacle?: string;
}

/** Judges a change that DDL has announced. `guessed` is used if neither rows nor DDL have shown the column's type. */
export function judgeAnnounced(
  known: KnownColumn | undefined,
  guessed: ColumnType,
  told: Conversion,
  { unordered, isRead }: { readonly unordered: string | undefined; readonly isRead: boolean | undefined },
): ColumnJudgement {
  // If DDL is not in order with rows, the declaration that the stream has told may be from before or after the change.
  const conversion = unordered ? { ...told, from: undefined } : told;
  const { to } = conversion;
  const from = known?.dataType ?? conversion.from;
  const type = known && known.type !== 'unknown' ? known.type : (from?.type ?? guessed);
  const { checks, isKept, isWider, mayRound } = judge(type, known?.dataType, conversion);
  const verdict = { type, scale: from?.scale ?? 0, isKept, checks };

  // Rows that are still on their way cannot be checked. Strict mode refuses to cut, but any mode rounds.
  const mayAlter = !isKept || from !== undefined || mayRound;
  if (unordered && !isWider && mayAlter) return { ...verdict, obstacle: unordered };
  // Rows that a filter left out cannot be checked either. A value computed from a number or a time depends on all its
  // digits.
  const isAlike = isWider && (!mayRound || (type === to.type && from?.scale === to.scale));
  const mayLose = checks.some(({ finds }) => finds === 'outsideCharset' || finds === 'anyRow');
  return isRead && (mayLose || (!isAlike && mayAlter))
    ? { ...verdict, obstacle: "the sink's select or where reads it" }
    : verdict;
}

/** Judges a change that only a row shows. Returns the checks that prove it harmless, or undefined if none can. */
export function judgeUnannounced(
  known: KnownColumn,
  { type, dataType }: KnownColumn,
  allowsOlderShapes: boolean,
): readonly ValueCheck[] | undefined {
  const isSameType = known.type === type;
  if (!dataType || !known.dataType)
    return isSameType || (known.type === 'integer' && type === 'bigint') ? [] : undefined;
  if (isSameType && (isWidening(known.dataType, dataType) || allowsOlderShapes)) return [];
  const { checks, isKept } = judge(known.type, known.dataType, { to: dataType, allowsNull: true });
  return isKept && (isSameType || known.type !== 'float') ? checks : undefined;
}

/**
 * Returns what the old rows of an added column hold under its new declaration. If that cannot hold the value, no row
 * had it.
 */
export function addedAs(known: KnownColumn | undefined, { to }: Conversion): KnownColumn['added'] {
  if (!known?.added) return undefined;
  const { fill } = known.added;
  const [number, fraction = ''] = /^-?\d+(?:\.(\d*?)0*)?$/.exec(String(fill)) ?? [];
  if (!keepsValues(known.type, to.type) && !(number && /int|decimal|text|double/.test(to.type))) return { fill: null };
  if (typeof fill === 'number' && known.type === 'float' && to.type === 'double') return { fill: Math.fround(fill) };
  const isRounded = /decimal|int/.test(to.type) && fraction.length > (to.scale ?? 0);
  return isRounded ? { fill: null } : known.added;
}
