// Holds what the Debezium and Canal outputs share. Their readers need whole images, and cannot take an impossible date.
import type { Column, RowChange, Side } from '../core/change.js';
import type { Form } from '../kernel/layout.js';
import { holdsDate, isImpossibleDate } from './dates.js';
import { quote, type Value } from './json-parts.js';
import { type JsonWriter, literal } from './json-writer.js';
import type { Spelling } from './members.js';
import { filledCell } from './rows.js';

const OUT_OF_ORDER = literal(',"outOfOrder":true');
const END = literal('}}');

/** An impossible date becomes null, and `endRelayMember` keeps its text. */
export function foreignSpelling(
  formOf: (column: Column) => Form,
  valueText: (cell: Value, column: Column) => string,
): Spelling {
  return {
    formOf,
    cellOf: filledCell,
    write(out, cell, column) {
      if (cell === null || isImpossibleDate(cell, column.type)) out.cell(null);
      else out.text(valueText(cell, column));
    },
  };
}

/**
 * Ends the message with the rest of its member `relay`. That holds the facts that the original formats have no field for,
 * and their readers ignore it. `sides` names the images that may have an impossible date.
 */
export function endRelayMember(out: JsonWriter, change: RowChange, sides: readonly Side[] | undefined): void {
  if (change.origin.outOfOrder) out.literal(OUT_OF_ORDER);
  const dates = sides?.flatMap((side) => impossibleDates(change, side));
  if (dates?.length) out.text(`,"nulled":{${dates.join(',')}}`);
  out.literal(END);
}

export const SIDES_OF: Readonly<Record<RowChange['op'], readonly Side[]>> = {
  insert: ['after'],
  update: ['before', 'after'],
  delete: ['before'],
};

function impossibleDates(change: RowChange, side: Side): string[] {
  const members: string[] = [];
  for (const [at, { name, type }] of change.table.columns.entries()) {
    const cell = holdsDate(type) ? filledCell(change, side, at) : undefined;
    if (isImpossibleDate(cell, type)) members.push(`${quote(name)}:${quote(cell)}`);
  }
  return members.length > 0 ? [`"${side}":{${members.join(',')}}`] : [];
}
