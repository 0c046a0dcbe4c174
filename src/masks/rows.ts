import { type Cell, type Column, type Table, withNewImages } from '../core/change.js';
import type { ColumnMask, MaskedTable } from '../core/shaping.js';

/** `masks` has an entry for each column of `source`. */
export function maskedTable(source: Table, masks: readonly (ColumnMask | undefined)[]): MaskedTable {
  const kept = source.columns
    .map((column, index) => ({ column, index, mask: masks[index] }))
    .filter(({ mask }) => mask?.kind !== 'omit');
  const keepsKey = source.key?.every((index) => tellsRowsApart(masks[index]));
  const table: Table = {
    ...source,
    columns: kept.map(({ column, mask }): Column => (mask ? { name: column.name, type: 'text' } : column)),
    key: (keepsKey && source.key?.map((index) => kept.findIndex((entry) => entry.index === index))) || null,
  };
  const maskImage = (image: readonly Cell[] | null): Cell[] | null =>
    image && kept.map(({ column, index, mask }) => (mask ? mask.apply(image[index], column.type) : image[index]));
  return {
    table,
    masks,
    apply: (change) => withNewImages(change, table, maskImage(change.before), maskImage(change.after)),
  };
}

/** Every mask except `hash` can give the same result for different values. */
export function tellsRowsApart(mask: ColumnMask | undefined): boolean {
  return mask === undefined || mask.kind === 'hash';
}
