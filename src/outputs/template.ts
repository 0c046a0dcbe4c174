// A template holds the text of one kind of message, with steps in place of its values. The kernel takes the usual steps,
// and the host the others. No object is made on the way, so any column name is safe, and columns keep their order.
import type { Cell, Column, RowChange, Side, Table } from '../core/change.js';
import type { BatchItem } from '../core/sink.js';
import { CellRow } from '../kernel/cell-row.js';
import { Action, Form, Slot, STEP_BYTES, type Stamp } from '../kernel/layout.js';
import { type KernelStep, MOST_STEPS_BYTES, PackedSteps } from '../kernel/steps.js';
import { quote } from './json-parts.js';
import { type JsonWriter, type Literal, literal } from './json-writer.js';

/** Says how one output spells cells. The kernel writes the usual ones by their form, and `write` serves all others. */
export interface Spelling {
  formOf(column: Column): Form;
  /** Returns undefined for a member that is left out. */
  cellOf(change: RowChange, side: Side, column: number): Cell;
  write(out: JsonWriter, cell: Exclude<Cell, undefined>, column: Column): void;
}

/** Writes a step that the kernel has left, with its text. */
type HostStep = (out: JsonWriter, item: BatchItem, text: Literal) => void;

interface Step extends KernelStep {
  readonly byHost: HostStep | undefined;
  /** It is made when the host first takes the step. */
  literal: Literal | undefined;
}

interface Part {
  readonly steps: readonly Step[];
  readonly packed: PackedSteps;
}

/** No character takes more than four bytes, so a step with this much text fits in a part. */
const PIECE = /.{1,16384}/gsu;

export class Template {
  private readonly parts: Part[] = [];

  constructor(steps: readonly Step[]) {
    let own: Step[] = [];
    let size = 0;
    const endPart = (): number => this.parts.push({ steps: own, packed: new PackedSteps(own) });
    for (const step of steps) {
      const bytes = STEP_BYTES + Buffer.byteLength(step.text);
      if (size + bytes > MOST_STEPS_BYTES) {
        endPart();
        [own, size] = [[], 0];
      }
      own.push(step);
      size += bytes;
    }
    endPart();
  }

  /** The item must have been stamped. Answers whether the kernel has taken every step, so that no cell is rare. */
  write(out: JsonWriter, item: BatchItem): boolean {
    const cells = item instanceof CellRow ? item : undefined;
    const row = cells ? out.loadRow(cells) : 0;
    const rowSize = cells && row ? cells.size : 0;
    const columns = cells ? cells.table.columns.length : 0;
    let isUsual = true;
    for (const { steps, packed } of this.parts) {
      for (let at = out.takeSteps(packed, 0, row, rowSize, columns); at < steps.length; ) {
        const step = steps[at++] as Step;
        step.literal ??= literal(step.text);
        step.byHost?.(out, item, step.literal);
        isUsual = false;
        if (at < steps.length && (row || !isMember(steps[at] as Step)))
          at = out.takeSteps(packed, at, row, rowSize, columns);
      }
    }
    return isUsual;
  }
}

function isMember({ action }: Step): boolean {
  return action === Action.MEMBER || action === Action.CHANGED_MEMBER;
}

/** Puts a template together, from its first text to its last. */
export class TemplateBuilder {
  private readonly steps: Step[] = [];
  private pending = '';

  text(text: string): this {
    this.pending += text;
    return this;
  }

  number(stamp: Stamp): this {
    return this.step(Action.NUMBER, stamp);
  }

  /** Opens an object with the id and the sequence. */
  labels(suffix = ''): this {
    this.text('{"id":"').step(Action.ID);
    return this.text(`${suffix}","sequence":"`).step(Action.SEQUENCE).text(`${suffix}"`);
  }

  /** Adds the members `transaction` and `position`, each after a comma. */
  binlogPlace(): this {
    this.text(',"transaction":').step(
      Action.STRING,
      Slot.TRANSACTION,
      hostCell(({ origin }) => origin.transaction),
    );
    return this.text(',"position":').step(
      Action.POSITION,
      0,
      hostCell(({ origin }) => origin.position),
    );
  }

  shard(): this {
    return this.step(
      Action.STRING,
      Slot.SHARD,
      hostCell(({ origin }) => origin.shard),
    );
  }

  time(): this {
    return this.step(Action.STRING, Slot.TIME);
  }

  /** Adds text that differs from one item to the next. */
  computed<Item extends BatchItem>(textOf: (item: Item) => string): this {
    return this.step(Action.HOST, 0, (out, item, text) => {
      out.literal(text);
      out.text(textOf(item as Item));
    });
  }

  /** Adds an object with these columns of one image. With `isChangedOnly`, it has only those that an update has changed. */
  object(
    { columns }: Table,
    side: Side,
    spelling: Spelling,
    {
      indexes = [...columns.keys()],
      isChangedOnly = false,
    }: { indexes?: readonly number[]; isChangedOnly?: boolean } = {},
  ): this {
    this.step(Action.OPEN);
    for (const index of indexes) {
      const column = columns[index] as Column;
      const form = spelling.formOf(column);
      const action = isChangedOnly ? Action.CHANGED_MEMBER : Action.MEMBER;
      const byHost: HostStep = (out, item, label) => {
        const change = item as RowChange;
        if (form === Form.SAME && !isChangedOnly && copyCell(out, change, side, index, label)) return;
        const cell = spelling.cellOf(change, side, index);
        if (cell === undefined || (isChangedOnly && Object.is(cell, spelling.cellOf(change, 'after', index)))) return;
        out.literal(label);
        spelling.write(out, cell, column);
      };
      const argument = side === 'after' ? columns.length + index : index;
      this.steps.push({ text: `,${quote(column.name)}:`, action, argument, form, byHost, literal: undefined });
    }
    return this.step(Action.CLOSE);
  }

  build(): Template {
    if (this.pending) this.step(Action.TEXT);
    return new Template(this.steps);
  }

  private step(action: Action, argument = 0, byHost?: HostStep): this {
    const pieces = this.pending.match(PIECE) ?? [];
    const text = pieces.pop() ?? '';
    const plain = { argument, form: Form.SAME, literal: undefined };
    for (const piece of pieces) this.steps.push({ text: piece, action: Action.TEXT, ...plain, byHost: undefined });
    this.steps.push({ text, action, ...plain, byHost });
    this.pending = '';
    return this;
  }
}

function hostCell(cellOf: (item: BatchItem) => string | null): HostStep {
  return (out, item, text) => {
    out.literal(text);
    out.cell(cellOf(item));
  };
}

/** A row may be too large for the kernel's writer. Its values are then copied straight from the slab. */
function copyCell(out: JsonWriter, row: RowChange, side: Side, column: number, label: Literal): boolean {
  if (!(row instanceof CellRow) || column >= row.countOf(side)) return false;
  const entry = row.entryOf(side, column);
  const size = row.sizeOf(entry);
  if (size === 0) return false;
  out.literal(label);
  out.copy(row.slab.bytes, row.startOf(entry), size);
  return true;
}
