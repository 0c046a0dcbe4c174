// Images are arrays, since a batch holds thousands. Those of one target have the same columns within a transaction.
import type { Table } from '../../../core/change.js';
import type { Rows, Target, TargetColumn, Value } from '../target/dialect.js';

/**
 * In a merged table, `owner` identifies a row's own source table, and `founder` the one that owns the rows that are not
 * listed.
 */
export interface Claim {
  readonly owner: string;
  readonly founder: string | undefined;
}

/** A binding maps the columns of a source table's rows to those of its target. */
export interface Binding {
  readonly table: Table;
  readonly target: Target;
  /** There is one for each source column. It is undefined if the target computes the column. */
  readonly columns: readonly (TargetColumn | undefined)[];
  /** These are indexes into `columns`. */
  readonly key: readonly number[] | null;
  /** The target has a unique index on just that key. */
  readonly isIndexed: boolean;
  /** The target has columns that no change fills. */
  readonly hasOwnColumns: boolean;
  readonly deletedAt: TargetColumn | undefined;
  /** These columns are FLOATs in the row, which has an older shape. The source has since made them DOUBLEs. */
  readonly doubled: readonly number[];
  /** A mirror made the target, so its columns may be made larger. */
  readonly isOurs: boolean;
  readonly wasCreated: boolean;
  readonly claim: Claim | undefined;
  /** Its load has not begun, so a row that it lacks will come whole. */
  readonly awaitsRows: boolean;
  /** Around a load, rows are from different moments, so another row may hold a row's values in these unique columns. */
  readonly contestedKeys: readonly (readonly number[])[];
}

/** An image holds a row's values in the order of the source's columns. After them comes the mark of a soft delete. */
export type Image = readonly (Value | undefined)[];

export function emptyImage({ columns }: Binding): (Value | undefined)[] {
  return new Array(columns.length + 1).fill(undefined);
}

/** `key` is in the key's order. */
export function imageOfKey(binding: Binding, key: Image): Image {
  const image = emptyImage(binding);
  for (const [at, index] of binding.key?.entries() ?? []) image[index] = key[at];
  return image;
}

export function keyIn({ key }: Binding, image: Image): Image {
  return key?.map((index) => image[index]) ?? [];
}

export function overlaid(under: Image, over: Image): Image {
  return over.map((value, index) => (value === undefined ? under[index] : value));
}

/** Returns the same text for images that have the same columns. */
export function shapeOf(image: Image): string {
  return image.map((value) => (value === undefined ? 0 : 1)).join('');
}

export function cellsOf(binding: Binding, image: Image): [TargetColumn, Value][] {
  return indexesOf(binding, image).map((index) => [columnAt(binding, index), image[index] as Value]);
}

/** Returns one set of rows for each list of columns among the images, with the key first. */
export function grouped(binding: Binding, images: readonly Image[]): Rows[] {
  const groups = new Map<string, { first: Image; indexes: number[]; rows: Value[][] }>();
  let group: ReturnType<typeof groups.get>;
  for (const image of images) {
    if (!group || !isAlike(image, group.first)) {
      const shape = shapeOf(image);
      group = groups.get(shape) ?? { first: image, indexes: indexesOf(binding, image), rows: [] };
      groups.set(shape, group);
    }
    group.rows.push(group.indexes.map((index) => image[index] as Value));
  }
  return [...groups.values()].map(({ indexes, rows }) => ({
    target: binding.target,
    columns: indexes.map((index) => columnAt(binding, index)),
    rows,
  }));
}

function isAlike(a: Image, b: Image): boolean {
  for (let index = 0; index < a.length; index++)
    if ((a[index] === undefined) !== (b[index] === undefined)) return false;
  return true;
}

function indexesOf({ key }: Binding, image: Image): number[] {
  return [...new Set([...(key ?? []), ...image.keys()])].filter((index) => image[index] !== undefined);
}

/** Finds the column by its name, since the target may have been retyped since it was bound. */
function columnAt({ target, columns, deletedAt }: Binding, index: number): TargetColumn {
  const { name } = (index < columns.length ? columns[index] : deletedAt) as TargetColumn;
  return target.columns.find((column) => column.name === name) as TargetColumn;
}
