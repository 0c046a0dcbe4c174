import type { Catalog } from '../stored/catalog.js';
import { qualified, type TargetColumn } from '../target/dialect.js';
import type { Binding, Image } from './images.js';

const ROWS_A_STATEMENT = 200;

/**
 * Deletes the other rows that hold the unique values of these rows. The source never had both at once, so each of those
 * is out of date, or ahead of the stream. The load or a later change brings it back if it still exists.
 */
export async function removeRivals(
  { dialect, session }: Catalog,
  binding: Binding,
  images: readonly Image[],
): Promise<void> {
  const { target, columns, key, contestedKeys } = binding;
  const isSame = (image: Image, indexes: readonly number[]): string =>
    indexes.map((index) => dialect.isIdentical(columns[index] as TargetColumn, image[index] ?? null)).join(' AND ');
  // The plain comparison lets the server use the index.
  const isAlike = (image: Image, indexes: readonly number[]): string =>
    indexes
      .map((index) => columns[index] as TargetColumn)
      .map(
        (column, i) =>
          `${dialect.quote.name(column.name)} = ${dialect.literal(image[indexes[i] as number] ?? null, column)}`,
      )
      .join(' AND ');

  for (const unique of contestedKeys) {
    const rivals = images
      .filter((image) => unique.every((index) => typeof image[index] === 'string'))
      .map((image) => `(${isAlike(image, unique)} AND ${isSame(image, unique)} AND NOT (${isSame(image, key ?? [])}))`);
    for (let from = 0; from < rivals.length; from += ROWS_A_STATEMENT) {
      const where = rivals.slice(from, from + ROWS_A_STATEMENT).join(' OR ');
      await session.query(`DELETE FROM ${qualified(dialect.quote, target)} WHERE ${where}`);
    }
  }
}
