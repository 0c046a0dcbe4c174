// Images are arrays, since a batch holds thousands. Those of one target have the same columns within a transaction.
import type { Table } from '../../../core/change.js';
import type { Rows, Target, TargetColumn, Value } from '../target/dialect.js';
import { listed, type ValueWriter } from '../target/statement-rows.js';
import type { SureFit } from '../target/sure-fits.js';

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
  /** This is `keyOf(target)`, which each row needs. */
  readonly targetKey: string;
  /** There is one for each source column. It is undefined if the target computes the column. */
  readonly columns: readonly (TargetColumn | undefined)[];
  /** There is one for each source column. It is undefined if each value is read and checked at once, as a key's is. */
  readonly sureFits: readonly (SureFit | undefined)[];
  /** This is the shape of a row that has every column. */
  readonly fullShape: string;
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

const [ABSENT, PRESENT] = ['0', '1'];

/** Returns the same text for images that have the same columns. */
export function shapeOf(image: readonly unknown[]): string {
  return image.map((value) => (value === undefined ? ABSENT : PRESENT)).join('');
}

export function cellsOf(binding: Binding, image: Image): [TargetColumn, Value][] {
  return indexesOf(binding, shapeOf(image)).map((index) => [columnAt(binding, index), image[index] as Value]);
}

/** These are the values that a statement gives one row. */
export interface NewValues {
  readonly to: Image;
  /** This is `shapeOf(to)`. */
  readonly shape: string;
  write(index: number, writer: ValueWriter): void;
}

export class ImageValues implements NewValues {
  readonly shape: string;

  constructor(readonly to: Image) {
    this.shape = shapeOf(to);
  }

  write(index: number, writer: ValueWriter): void {
    writer.value(this.to[index] ?? null);
  }
}

/** Returns one set of rows for each list of columns among them, with the key first. */
export function grouped(binding: Binding, all: readonly NewValues[]): Rows[] {
  const groups = new Map<string, NewValues[]>();
  for (const values of all) if (!groups.get(values.shape)?.push(values)) groups.set(values.shape, [values]);
  return [...groups].map(([shape, group]) => {
    const indexes = indexesOf(binding, shape);
    return {
      target: binding.target,
      columns: indexes.map((index) => columnAt(binding, index)),
      rows: {
        count: group.length,
        write: (row, column, writer) => group[row]?.write(indexes[column] as number, writer),
      },
    };
  });
}

/** Each of `keys` is in the key's order. */
export function keyRows(binding: Binding, keys: readonly Image[]): Rows {
  const columns = binding.key?.map((index) => columnAt(binding, index)) ?? [];
  return { target: binding.target, columns, rows: listed(keys) };
}

function indexesOf({ key }: Binding, shape: string): number[] {
  const indexes = [...new Set(key)].filter((index) => shape[index] === PRESENT);
  for (let index = 0; index < shape.length; index++)
    if (shape[index] === PRESENT && !key?.includes(index)) indexes.push(index);
  return indexes;
}

/** Finds the column by its name, since the target may have been retyped since it was bound. */
function columnAt({ target, columns, deletedAt }: Binding, index: number): TargetColumn {
  const { name } = (index < columns.length ? columns[index] : deletedAt) as TargetColumn;
  return target.columns.find((column) => column.name === name) as TargetColumn;
}
