// Holds what the Debezium and Canal outputs share. Their readers need whole images, and cannot take an impossible date.
import type { Column, RowChange, Side } from '../core/change.js';
import type { Form } from '../kernel/layout.js';
import { holdsDate, isImpossibleDate } from './dates.js';
import { quote, type Value } from './json-parts.js';
import type { JsonWriter } from './json-writer.js';
import { filledCell } from './rows.js';
import type { Spelling, Template, TemplateBuilder } from './template.js';

const END = '}}';

/** An impossible date becomes null, and `writeForeign` keeps its text. */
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
 * Ends a template with the member `relay`. That holds the facts that the original formats have no field for, and their
 * readers ignore it.
 */
export function withRelayMember(template: TemplateBuilder, { origin }: RowChange, suffix: string, more = ''): Template {
  template.text(',"relay":').labels(suffix);
  return template.text(`${more}${origin.outOfOrder ? ',"outOfOrder":true' : ''}${END}`).build();
}

/** Writes a template of `withRelayMember`, and adds the impossible dates of the images that `kind` has to its end. */
export function writeForeign(out: JsonWriter, template: Template, change: RowChange, kind: RowChange['op']): void {
  if (template.write(out, change)) return;
  const dates = SIDES_OF[kind].flatMap((side) => impossibleDates(change, side));
  if (dates.length === 0) return;
  out.truncate(out.length - END.length);
  out.text(`,"nulled":{${dates.join(',')}}${END}`);
}

const SIDES_OF: Readonly<Record<RowChange['op'], readonly Side[]>> = {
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
