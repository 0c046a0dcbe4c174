import { isoSeconds } from '../../../core/clock.js';
import type { Catalog } from '../stored/catalog.js';
import { findColumn, qualified, type Target, type TargetColumn } from './dialect.js';
import { encodeCell } from './values.js';

/** With `deletes: soft`, this column says when the source deleted the row. */
export const DELETED_AT = '_deleted_at';

/** Returns the target's column for `deletes: soft`, if that is set and it has one. */
export function deletedAtOf({ dialect, settings }: Catalog, target: Target): TargetColumn | undefined {
  return settings.deletes === 'soft' ? findColumn(dialect, target, DELETED_AT) : undefined;
}

/** Returns conditions that leave out the rows which are marked as deleted. */
export function aliveIn(catalog: Catalog, target: Target): string[] {
  const mark = deletedAtOf(catalog, target);
  return mark ? [catalog.dialect.isIdentical(mark, null)] : [];
}

/** Deletes or marks the rows that meet the condition, as `deletes` says. `time` is in Unix seconds. */
export async function deleteWhere(catalog: Catalog, target: Target, condition: string, time: number): Promise<void> {
  const { dialect, session, settings } = catalog;
  if (settings.deletes === 'ignore') return;
  const table = qualified(dialect.quote, target);
  const where = [`(${condition})`, ...aliveIn(catalog, target)].join(' AND ');
  const mark = deletedAtOf(catalog, target);
  const value = mark && dialect.literal(encodeCell(dialect, isoSeconds(time), 'timestamp', mark), mark);
  await session.query(
    mark
      ? `UPDATE ${table} SET ${dialect.quote.name(mark.name)} = ${value} WHERE ${where}`
      : `DELETE FROM ${table} WHERE ${where}`,
  );
}
