import type { Cell, ColumnType, RowChange } from '../core/change.js';
import type { Messages } from '../core/messages.js';
import { CellRow } from '../kernel/cell-row.js';
import { type CellHost, kernel } from '../kernel/kernel.js';
import { Refusal, Type, Word } from '../kernel/layout.js';
import { Refused } from '../kernel/refusals.js';
import { copyOfRow, RowStore } from '../kernel/row-store.js';
import { inColumn, type Malformed } from './faults.js';
import type { Images, LateRows } from './late-row.js';
import { codeOf, type Shape } from './shapes.js';

/** Reads one cell in TypeScript. The kernel asks for that where a value is rare in its form, or is not valid. */
export interface RareCells<Declared> {
  read(column: Declared, from: number): Cell;
  /** This is the offset after the last cell. */
  readonly end: number;
  /** This is the column type that the last cell revealed. It is undefined after a NULL or an absent cell. */
  readonly shown: ColumnType | undefined;
}

/** Has the kernel read a row of the message that it has loaded. Each format says how, and has its own rare cells. */
export abstract class RowReader<Declared> implements CellHost {
  private readonly store = new RowStore();
  private shape: Shape<Declared> | undefined;
  private rareCells: RareCells<Declared> | undefined;
  private hostCells: Cell[] | undefined;

  /** Returns the size of the row that the kernel has written. */
  protected abstract readInKernel(from: number, op: RowChange['op']): number;
  protected abstract createRareCells(input: Buffer): RareCells<Declared>;
  /** Throws unless the images that the kernel has counted suit the operation. */
  protected abstract checkImages(
    op: RowChange['op'],
    beforeCount: number,
    afterCount: number,
    shape: Shape<Declared>,
  ): void;
  /** Words the refusal of a row that has more values than columns, or fewer. */
  protected abstract countFault(isMore: boolean, shape: Shape<Declared>): Malformed;

  readCell(column: number, from: number): number {
    const cell = this.readRareCell(column, from);
    const { end, shown } = this.rareCells as RareCells<Declared>;
    kernel.words[Word.HOST_END] = end;
    kernel.words[Word.HOST_TYPE] = shown ? codeOf(shown) : Type.UNKNOWN;
    this.hostCells ??= [];
    return this.hostCells.push(cell) - 1;
  }

  /** Makes the rows readable, and lets go of their messages. */
  release(): void {
    this.rareCells = this.hostCells = undefined;
    kernel.release();
    this.store.release();
  }

  protected readRow(
    shape: Shape<Declared>,
    from: number,
    op: RowChange['op'],
    messages: Messages,
    event: number,
    index = 0,
    row = 0,
  ): CellRow {
    const at = this.store.take(this.checkRow(shape, from, op), messages);
    return new CellRow(op, shape.table, messages, event, index, row, this.store.slab, at, this.hostCells);
  }

  /** Has the kernel write the row, and returns its size. Throws if it cannot be read. */
  protected checkRow(shape: Shape<Declared>, from: number, op: RowChange['op'], adoptsTypes = true): number {
    this.shape = shape;
    this.rareCells = this.hostCells = undefined;
    kernel.usePlan(shape.plan);
    kernel.cellHost = this;
    let size: number;
    try {
      size = this.readInKernel(from, op);
    } catch (error) {
      // The kernel's copy of the plan may have types from the part of the row that it did read.
      kernel.dropPlan();
      throw error instanceof Refused ? this.explained(error, shape) : error;
    }
    const { words } = kernel;
    if (words[Word.IS_RETYPED]) {
      if (adoptsTypes) shape.adoptShownTypes();
      else kernel.dropPlan();
    }
    this.checkImages(op, words[Word.BEFORE_COUNT] as number, words[Word.AFTER_COUNT] as number, shape);
    return size;
  }

  /** Reads a row of a message that the kernel no longer holds. The row leaves no trace in the shape or in a slab of the stream. */
  protected readLate(input: Buffer, shape: Shape<Declared>, from: number, { op, messages, event }: LateRows): Images {
    try {
      kernel.load(input);
      const slab = copyOfRow(this.checkRow(shape, from, op, false));
      return new CellRow(op, shape.table, messages, event, 0, 0, slab, 0, this.hostCells);
    } catch (error) {
      // If no sink wants the value, an error in it is no reason to halt.
      if (shape.isWanted) throw error;
      return { before: null, after: null };
    } finally {
      this.release();
    }
  }

  private readRareCell(column: number, from: number): Cell {
    const { table, declared } = this.shape as Shape<Declared>;
    this.rareCells ??= this.createRareCells(kernel.input);
    try {
      return this.rareCells.read(declared[column] as Declared, from);
    } catch (error) {
      throw inColumn(error, table.database, table.name, table.columns[column]?.name);
    }
  }

  /** A refusal inside a cell is found again by the host's own reader, which names the column. */
  private explained(error: Refused, shape: Shape<Declared>): Error {
    const column = kernel.words[Word.CELL_COLUMN] as number;
    if (column >= 0) this.readRareCell(column, kernel.words[Word.CELL_FROM] as number);
    const isMore = error.refusal === Refusal.MORE_VALUES;
    return isMore || error.refusal === Refusal.FEWER_VALUES ? this.countFault(isMore, shape) : error;
  }
}
