// Written cell by cell, not through objects: any column name is then safe, `__proto__` too, and columns keep their order.
import {
  type CommitMark,
  cellOf,
  type DdlChange,
  hasImage,
  type Origin,
  type RowChange,
  type Side,
} from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import type { BatchItem } from '../core/sink.js';
import type { Words } from '../core/words.js';
import { CellRow } from '../kernel/cell-row.js';
import { perTable, quote } from './json-parts.js';
import { type JsonWriter, literal, textOf } from './json-writer.js';
import { MARK_SUFFIX, writeBinlogPlace, writeLabels } from './labels.js';

const BEFORE = literal(',"before":');
const AFTER = literal(',"after":');
const SHARD = literal(',"shard":');
const SNAPSHOT = literal(',"snapshot":true');
const OUT_OF_ORDER = literal(',"outOfOrder":true');
const END = literal('}}');

interface TableText {
  /** For each operation, all that stands between the sequence and the key. */
  readonly heads: Readonly<Record<RowChange['op'], Words>>;
  /** `,"name":` for each column. */
  readonly labels: readonly Words[];
}

const textsOf = perTable(({ database, schema, name, columns }): TableText => {
  const head = (op: string): Words => literal(`",${quote({ op, database, schema, table: name }).slice(1, -1)},"key":`);
  return {
    heads: { insert: head('insert'), update: head('update'), delete: head('delete') },
    labels: columns.map((column) => literal(`,${quote(column.name)}:`)),
  };
});

export function nativeText(change: BatchItem, epoch: number): string {
  return textOf((out) => writeNative(out, change, epoch));
}

/** The JSON of a change's key, before image and after image. */
export function rowParts(change: RowChange): [string, string, string] {
  const { labels } = textsOf(change.table);
  const imageText = (side: Side): string => textOf((out) => writeImage(out, labels, change, side));
  return [textOf((out) => writeKey(out, labels, change)), imageText('before'), imageText('after')];
}

export function writeNative(out: JsonWriter, change: BatchItem, epoch: number): void {
  writeLabels(out, change, epoch, change.op === 'commit' ? MARK_SUFFIX : '');
  if (change.op === 'ddl') writeDdl(out, change);
  else if (change.op === 'commit') writeMark(out, change);
  else {
    const { heads, labels } = textsOf(change.table);
    out.literal(change.op === 'update' ? heads.update : change.op === 'insert' ? heads.insert : heads.delete);
    writeKey(out, labels, change);
    out.literal(BEFORE);
    writeImage(out, labels, change, 'before');
    out.literal(AFTER);
    writeImage(out, labels, change, 'after');
  }
  writeOrigin(out, change.origin);
}

function writeDdl(out: JsonWriter, { op, database, table, sql }: DdlChange): void {
  out.text(`",${quote({ op, database, table, sql }).slice(1, -1)}`);
}

function writeMark(out: JsonWriter, { op, tables: counts }: CommitMark): void {
  const tables = counts.map(({ database, schema, name, changes }) => ({ database, schema, table: name, changes }));
  const changes = tables.reduce((sum, table) => sum + table.changes, 0);
  out.text(`",${quote({ op, changes, tables }).slice(1, -1)}`);
}

function writeKey(out: JsonWriter, labels: readonly Words[], change: RowChange): void {
  const { key } = change.table;
  if (!key) {
    out.cell(null);
    return;
  }
  const start = out.length;
  for (const column of key) {
    const label = labels[column] as Words;
    if (!writeMember(out, label, change, 'after', column)) writeMember(out, label, change, 'before', column);
  }
  out.enclose(start);
}

function writeImage(out: JsonWriter, labels: readonly Words[], change: RowChange, side: Side): void {
  if (!hasImage(change, side)) {
    out.cell(null);
    return;
  }
  const start = out.length;
  for (let column = 0; column < labels.length; column++)
    writeMember(out, labels[column] as Words, change, side, column);
  out.enclose(start);
}

/** Answers false, and writes nothing, if the image lacks the column. */
function writeMember(out: JsonWriter, label: Words, change: RowChange, side: Side, column: number): boolean {
  if (change instanceof CellRow && column < change.countOf(side)) {
    const entry = change.entryOf(side, column);
    const size = change.sizeOf(entry);
    if (size > 0) {
      out.literal(label);
      out.copy(change.slab, change.startOf(entry), size);
      return true;
    }
  }
  const cell = cellOf(change, side, column);
  if (cell === undefined) return false;
  out.literal(label);
  out.cell(cell);
  return true;
}

/** All from the time to the offset's label, which a second's changes have in common. */
let recent: (Pick<Origin, 'time' | 'format' | 'partition'> & { readonly text: Words }) | undefined;

function writeOrigin(out: JsonWriter, origin: Origin): void {
  const { time, format, partition } = origin;
  if (recent?.time !== time || recent.format !== format || recent.partition !== partition) {
    const text = `,"time":"${isoSeconds(time)}","source":{"format":"${format}","partition":${partition},"offset":`;
    recent = { time, format, partition, text: literal(text) };
  }
  out.literal(recent.text);
  out.digits(origin.offset, 1);
  writeBinlogPlace(out, origin);
  if (origin.shard) {
    out.literal(SHARD);
    out.string(origin.shard);
  }
  if (origin.snapshot) out.literal(SNAPSHOT);
  if (origin.outOfOrder) out.literal(OUT_OF_ORDER);
  out.literal(END);
}
