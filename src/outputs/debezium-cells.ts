// Writes a Debezium image straight from the kernel's cells, since most values are spelt as in native output.
import type { Column, Side } from '../core/change.js';
import type { Words } from '../core/words.js';
import type { CellRow } from '../kernel/cell-row.js';
import { Kind } from '../kernel/layout.js';
import { daysIn } from './dates.js';
import { perTable, quote } from './json-parts.js';
import { type JsonWriter, literal } from './json-writer.js';

/** Says how Debezium spells a column's strings. */
type Form = 'same' | 'digits' | 'date' | 'datetime' | 'boolean';

const [SPACE, MINUS, ZERO, NINE, LETTER_T] = [0x20, 0x2d, 0x30, 0x39, 0x54];
const [TRUE, FALSE] = [literal('true'), literal('false')];
/** These are offsets in `"2026-01-05T08:00:00"`, with its quote. */
const [MONTH_AT, DAY_AT, SEPARATOR_AT] = [6, 9, 11];

export function isBoolean({ type, declared }: Column): boolean {
  return type === 'bit' && /^bit(?:\(1\))?$/i.test(declared ?? '');
}

function formOf(column: Column): Form {
  const { type } = column;
  if (type === 'bigint' || type === 'bit') return isBoolean(column) ? 'boolean' : 'digits';
  return type === 'datetime' || type === 'timestamp' ? 'datetime' : type === 'date' ? 'date' : 'same';
}

const columnsOf = perTable(({ columns }) =>
  columns.map((column): { label: Words; form: Form } => ({
    label: literal(`,${quote(column.name)}:`),
    form: formOf(column),
  })),
);

/** Answers false, and writes nothing, if the image has a gap or a rare value. */
export function copyImage(out: JsonWriter, row: CellRow, side: Side): boolean {
  const columns = columnsOf(row.table);
  if (row.countOf(side) !== columns.length) return false;
  const start = out.length;
  let column = 0;
  for (const { label, form } of columns) {
    out.literal(label);
    if (copyCell(out, row, row.entryOf(side, column++), form)) continue;
    out.length = start;
    return false;
  }
  out.enclose(start);
  return true;
}

function copyCell(out: JsonWriter, row: CellRow, entry: number, form: Form): boolean {
  const { slab } = row;
  const [kind, from, size] = [row.kindOf(entry), row.startOf(entry), row.sizeOf(entry)];
  if (kind === Kind.ABSENT || kind === Kind.HOST) return false;
  if (form === 'same' || kind === Kind.NULL) out.copy(slab, from, size);
  else if (kind !== Kind.ASCII) return false;
  else if (form === 'boolean') out.literal(size === 3 && slab.bytes[from + 1] === ZERO ? FALSE : TRUE);
  else if (form === 'digits') {
    if (!isPlainInteger(slab.bytes, from + 1, from + size - 1)) return false;
    out.copy(slab, from + 1, size - 2);
  } else {
    if (size <= SEPARATOR_AT || !isRealDate(slab.bytes, from)) return false;
    if (form === 'datetime' && slab.bytes[from + SEPARATOR_AT] !== LETTER_T) return false;
    out.copy(slab, from, size);
    if (form === 'datetime') out.overwrite(out.length - size + SEPARATOR_AT, SPACE);
  }
  return true;
}

function isPlainInteger(bytes: Buffer, from: number, to: number): boolean {
  const first = bytes[from] === MINUS ? from + 1 : from;
  return first < to && !Number.isNaN(numberAt(bytes, first, to)) && (bytes[first] !== ZERO || to - from === 1);
}

function isRealDate(bytes: Buffer, from: number): boolean {
  if (bytes[from + MONTH_AT - 1] !== MINUS || bytes[from + DAY_AT - 1] !== MINUS) return false;
  const year = numberAt(bytes, from + 1, from + MONTH_AT - 1);
  const month = numberAt(bytes, from + MONTH_AT, from + MONTH_AT + 2);
  const day = numberAt(bytes, from + DAY_AT, from + DAY_AT + 2);
  return year >= 0 && day >= 1 && day <= daysIn(year, month);
}

/** Returns NaN if a byte is not a digit. */
function numberAt(bytes: Buffer, from: number, to: number): number {
  let value = 0;
  for (let at = from; at < to; at++) {
    const byte = bytes[at] as number;
    value = byte >= ZERO && byte <= NINE ? 10 * value + byte - ZERO : Number.NaN;
  }
  return value;
}
