import type { RowChange, Side } from '../core/change.js';
import { flinkValue } from './flink-values.js';
import { imageOf } from './rows.js';

export const BRACKETS = ['square', 'round'] as const;

/**
 * Formats a row as Flink's `print` connector does, or with round brackets as Tencent's `logger` does. `half` picks one
 * of the two lines of an update.
 */
export function flinkLine(
  change: RowChange,
  half: Side | undefined,
  brackets: (typeof BRACKETS)[number] = 'square',
): string {
  const kind = half === undefined ? (change.op === 'insert' ? '+I' : '-D') : half === 'before' ? '-U' : '+U';
  const image = imageOf(change, half ?? 'after');
  const values = change.table.columns.map(({ type }, at) => flinkValue(image[at], type));
  const row = brackets === 'square' ? `[${values.join(', ')}]` : `(${values.join(',')})`;
  // Flink does not escape line breaks. We do, so that part of a value cannot look like another row.
  return kind + row.replaceAll('\n', '\\n').replaceAll('\r', '\\r');
}
