// Writes a row's cells as a JSON object. It never makes an object, so any column name is safe, and columns keep their order.
import type { Cell, Column, RowChange, Side } from '../core/change.js';
import { CellRow } from '../kernel/cell-row.js';
import { Form, MEMBER_BYTES } from '../kernel/layout.js';
import { quote } from './json-parts.js';
import { type JsonWriter, type Literal, literal } from './json-writer.js';

/** Says how one output spells cells. The kernel writes the usual ones by their form, and `write` serves all others. */
export interface Spelling {
  formOf(column: Column): Form;
  /** Returns undefined for a member that is left out. */
  cellOf(change: RowChange, side: Side, column: number): Cell;
  write(out: JsonWriter, cell: Exclude<Cell, undefined>, column: Column): void;
}

interface Member {
  readonly index: number;
  readonly column: Column;
  readonly form: Form;
  readonly label: Literal;
}

/** Holds the members that one output writes for a table: all its columns, and then those of its key again. */
export class Members {
  private readonly members: readonly Member[];
  /** This is the same list as the kernel reads it. */
  private readonly packed: Buffer;

  constructor(
    private readonly spelling: Spelling,
    private readonly columns: readonly Column[],
    key: readonly number[] = [],
  ) {
    const indexes = [...columns.keys(), ...key];
    const labels = indexes.map((index) => `,${quote(columns[index]?.name)}:`);
    this.members = indexes.map((index, at) => {
      const column = columns[index] as Column;
      return { index, column, form: spelling.formOf(column), label: literal(labels[at] as string) };
    });
    this.packed = Buffer.concat([packedHeads(this.members), Buffer.from(labels.join(''))]);
  }

  /** Answers whether the kernel has written every cell, so that none is rare. */
  writeImage(out: JsonWriter, change: RowChange, side: Side): boolean {
    return this.write(out, change, side, this.spelling.cellOf, 0, this.columns.length, false);
  }

  /** Writes the old values of the columns that an update has changed. It answers as `writeImage` does. */
  writeChanged(out: JsonWriter, change: RowChange): boolean {
    return this.write(out, change, 'before', this.spelling.cellOf, 0, this.columns.length, true);
  }

  /** `cellOf` finds a key's cell that the image lacks. */
  writeKey(out: JsonWriter, change: RowChange, side: Side, cellOf: Spelling['cellOf']): void {
    this.write(out, change, side, cellOf, this.columns.length, this.members.length, false);
  }

  private write(
    out: JsonWriter,
    change: RowChange,
    side: Side,
    cellOf: Spelling['cellOf'],
    first: number,
    end: number,
    isChangedOnly: boolean,
  ): boolean {
    const start = out.length;
    const row = change instanceof CellRow && change.countOf(side) > 0 ? change : undefined;
    let isUsual = true;
    for (let at = first; at < end; at++) {
      if (row && out.load(row, this.packed)) {
        out.writeMembers(row, row.entryOf(side, 0), isChangedOnly ? row.entryOf('after', 0) : 0, at, end);
        at = out.nextMember;
        if (at === end) break;
      }
      isUsual = false;
      const member = this.members[at] as Member;
      if (row && !isChangedOnly && copyCell(out, row, side, member)) continue;
      const cell = cellOf(change, side, member.index);
      if (cell === undefined || (isChangedOnly && Object.is(cell, cellOf(change, 'after', member.index)))) continue;
      out.literal(member.label);
      this.spelling.write(out, cell, member.column);
    }
    out.enclose(start);
    return isUsual;
  }
}

/** A row may be too large for the kernel's writer. Its long values are then copied straight from the slab. */
function copyCell(out: JsonWriter, row: CellRow, side: Side, { index, form, label }: Member): boolean {
  const entry = row.entryOf(side, index);
  const size = row.sizeOf(entry);
  if (form !== Form.SAME || size === 0) return false;
  out.literal(label);
  out.copy(row.slab.bytes, row.startOf(entry), size);
  return true;
}

function packedHeads(members: readonly Member[]): Buffer {
  const heads = Buffer.alloc(MEMBER_BYTES * members.length);
  let labelAt = heads.length;
  for (const [at, { index, form, label }] of members.entries()) {
    for (const [word, value] of [index, form, labelAt, label.size].entries())
      heads.writeInt32LE(value, MEMBER_BYTES * at + 4 * word);
    labelAt += label.size;
  }
  return heads;
}
