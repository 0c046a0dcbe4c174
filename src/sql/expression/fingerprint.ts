import { createHash } from 'node:crypto';
import type { ParsedRoute } from './route.js';
import { outputName } from './tree.js';

/** Routes that differ only in how they are written have the same fingerprint. It is empty if rows are unchanged. */
export function fingerprintOf({ where, select, changed, columns, primaryKey, zone }: ParsedRoute): string {
  const hasOnlyStar = select.every(({ kind }) => kind === 'star');
  if (hasOnlyStar && !where && !changed && !columns && !primaryKey) return '';
  // Readers find a column by its name, so the order of the outputs is left out.
  const outputs = select
    .map((item, index) => (item.kind === 'star' ? '*' : canonical([outputName(item, index), item.expression])))
    .sort();
  const computes = where || columns || select.some((item) => item.kind === 'item' && item.expression.kind !== 'column');
  const parts = [where, outputs, changed && [...new Set(changed)].sort(), columns, primaryKey, computes ? zone : null];
  return createHash('sha256').update(canonical(parts)).digest('hex').slice(0, 16);
}

/** Writes a tree without positions, and with sorted keys. Mirrors store the result, so it must not change. */
function canonical(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => {
    if (key === 'at') return undefined;
    if (value === null || typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
