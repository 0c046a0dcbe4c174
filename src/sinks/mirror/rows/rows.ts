import type { Cell, Column, RowChange } from '../../../core/change.js';
import { isoSeconds } from '../../../core/clock.js';
import { isImpossibleDate } from '../../../outputs/dates.js';
import { label } from '../../../schema/names.js';
import { Unproven } from '../../../schema/states.js';
import { refusal } from '../faults.js';
import type { Dialect, Value } from '../target/dialect.js';
import { encodeCell, UnfitValue } from '../target/values.js';
import { type Binding, emptyImage, type Image } from './images.js';

/** A row is a change in the target's terms, in which every value has been found to fit. */
export interface Row {
  readonly op: RowChange['op'];
  readonly binding: Binding;
  /** These are the old values of the key's columns, in the key's order. Without a key, they are the whole before image. */
  readonly from: Image;
  /** These are the new values. A soft delete has only its mark. */
  readonly to: Image;
  /** No column is absent, so the row can be made from this change alone. */
  readonly isWhole: boolean;
  readonly movesKey: boolean;
  readonly isReplay: boolean;
}

export function rowOf(dialect: Dialect, binding: Binding, change: RowChange, isReplay: boolean): Row {
  const { table, key, deletedAt } = binding;
  const { op, before, after } = change;
  const width = table.columns.length;
  const isWhole = op === 'insert' || (after?.length === width && !after.includes(undefined));
  const to = emptyImage(binding);
  if (op !== 'delete') {
    for (let index = 0; index < width; index++) {
      const cell = after?.[index];
      // A column that an update's after image leaves out has not changed.
      to[index] = targetValue(
        dialect,
        binding,
        index,
        cell === undefined && key?.includes(index) ? before?.[index] : cell,
      );
    }
  }
  if (deletedAt)
    to[width] = op === 'delete' ? encodeCell(dialect, isoSeconds(change.origin.time), 'timestamp', deletedAt) : null;

  if (!key) {
    const from = table.columns.map((_, index) => targetValue(dialect, binding, index, before?.[index]));
    if (op !== 'insert' && table.columns.some((_, index) => before?.[index] === undefined)) {
      throw new Unproven([table], 'it has no key, and this change does not carry the whole of its old row', {
        remedy: "Set the sink's key, or set binlog_row_image to FULL at the source.",
      });
    }
    return { op, binding, from, to, isWhole, movesKey: false, isReplay };
  }
  const from = key.map((index) =>
    targetValue(dialect, binding, index, before?.[index] === undefined ? after?.[index] : before[index]),
  );
  const lacking = key.find((index, at) => isLacking(from[at]) || (op !== 'delete' && isLacking(to[index])));
  if (lacking !== undefined) {
    throw refusal(
      `The key column ${label(table)}.${table.columns[lacking]?.name} is NULL or absent, or the target computes it.`,
      'Choose a key that every row has.',
    );
  }
  // A value that was mapped to fit could be another row's key too.
  const mapped = key.find((index) => {
    const cell = (after ?? before)?.[index];
    return (
      typeof cell === 'string' &&
      dialect.mapsValues &&
      (cell.includes('\0') || isImpossibleDate(cell, table.columns[index]?.type ?? 'text'))
    );
  });
  if (mapped !== undefined) {
    throw refusal(
      `The key column ${label(table)}.${table.columns[mapped]?.name} has a value that the target cannot store as it is.`,
      'Correct it at the source.',
    );
  }
  const movesKey = op === 'update' && key.some((index, at) => from[at] !== to[index]);
  return { op, binding, from, to, isWhole, movesKey, isReplay };
}

function isLacking(value: Value | undefined): boolean {
  return value === null || value === undefined;
}

/** Returns undefined if the cell is absent, or the target computes its column. */
function targetValue(dialect: Dialect, binding: Binding, index: number, cell: Cell): Value | undefined {
  const { table, target, columns, doubled } = binding;
  const column = columns[index];
  if (!column || cell === undefined) return undefined;
  const { name, type } = table.columns[index] as Column;
  try {
    const value = typeof cell === 'number' && doubled.includes(index) ? Math.fround(cell) : cell;
    return encodeCell(dialect, value, type, column);
  } catch (error) {
    if (!(error instanceof UnfitValue)) throw error;
    throw refusal(
      `The value of ${label(table)}.${name} ${error.message} (the target ${label(target)} has ${column.type}).`,
      error.nextStep,
    );
  }
}
