// Written cell by cell, not through objects: any column name is then safe, `__proto__` too, and columns keep their order.
import type { Cell, CommitMark, DdlChange, Origin, RowChange } from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import type { BatchItem } from '../core/sink.js';
import type { Words } from '../core/words.js';
import { perTable, quote } from './json-parts.js';
import { type JsonWriter, literal, textOf } from './json-writer.js';
import { MARK_SUFFIX } from './labels.js';

const DASH = 0x2d;
const ID = literal('{"id":"');
const SEQUENCE = literal('","sequence":"');
const BEFORE = literal(',"before":');
const AFTER = literal(',"after":');
const TRANSACTION = literal(',"transaction":');
const POSITION = literal(',"position":');
const SHARD = literal(',"shard":');
const SNAPSHOT = literal(',"snapshot":true');
const OUT_OF_ORDER = literal(',"outOfOrder":true');
const END = literal('}}');

type Image = readonly Cell[] | null;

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
  const imageText = (cells: Image): string => textOf((out) => writeImage(out, labels, cells, null));
  return [textOf((out) => writeKey(out, labels, change)), imageText(change.before), imageText(change.after)];
}

export function writeNative(out: JsonWriter, change: BatchItem, epoch: number): void {
  writeIdAndSequence(out, change, epoch);
  if (change.op === 'ddl') writeDdl(out, change);
  else if (change.op === 'commit') writeMark(out, change);
  else {
    const { heads, labels } = textsOf(change.table);
    out.literal(change.op === 'update' ? heads.update : change.op === 'insert' ? heads.insert : heads.delete);
    writeKey(out, labels, change);
    const { before, after } = change;
    out.literal(BEFORE);
    writeImage(out, labels, before, null);
    out.literal(AFTER);
    writeImage(out, labels, after, before);
  }
  writeOrigin(out, change.origin);
}

/** Spelt as `idOf` and `sequenceOf` spell them. */
function writeIdAndSequence(out: JsonWriter, { op, origin, index }: BatchItem, epoch: number): void {
  out.literal(ID);
  out.digits(origin.partition, 1);
  out.char(DASH);
  out.digits(origin.offset, 1);
  out.char(DASH);
  out.digits(index, 1);
  out.char(DASH);
  out.base36(origin.time);
  out.char(DASH);
  out.base36(origin.checksum);
  if (op === 'commit') out.text(MARK_SUFFIX);
  out.literal(SEQUENCE);
  out.digits(epoch, 6);
  out.char(DASH);
  out.digits(origin.offset, 16);
  out.char(DASH);
  out.digits(index, 9);
  if (op === 'commit') out.text(MARK_SUFFIX);
}

function writeDdl(out: JsonWriter, { op, database, table, sql }: DdlChange): void {
  out.text(`",${quote({ op, database, table, sql }).slice(1, -1)}`);
}

function writeMark(out: JsonWriter, { op, tables: counts }: CommitMark): void {
  const tables = counts.map(({ database, schema, name, changes }) => ({ database, schema, table: name, changes }));
  const changes = tables.reduce((sum, table) => sum + table.changes, 0);
  out.text(`",${quote({ op, changes, tables }).slice(1, -1)}`);
}

function writeKey(out: JsonWriter, labels: readonly Words[], { table, before, after }: RowChange): void {
  const start = out.length;
  for (const column of table.key ?? []) {
    const cell = after?.[column] === undefined ? before?.[column] : after[column];
    if (cell === undefined) continue;
    out.literal(labels[column] as Words);
    out.cell(cell);
  }
  if (table.key) out.enclose(start);
  else out.cell(null);
}

/** Where the value of each column of the last image begins and ends. */
const spans: number[] = [];

/** An update leaves most values as they were, so those that `last` had are copied from where it was written. */
function writeImage(out: JsonWriter, labels: readonly Words[], cells: Image, last: Image): void {
  if (!cells) {
    out.cell(null);
    return;
  }
  while (spans.length < 2 * cells.length) spans.push(0);
  const start = out.length;
  for (let column = 0; column < cells.length; column++) {
    const cell = cells[column];
    if (cell === undefined) continue;
    out.literal(labels[column] as Words);
    if (typeof cell === 'string' && last !== null && column < last.length && cell === last[column]) {
      out.repeat(spans[2 * column] as number, spans[2 * column + 1] as number);
      continue;
    }
    spans[2 * column] = out.length;
    out.cell(cell);
    spans[2 * column + 1] = out.length;
  }
  out.enclose(start);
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
  out.literal(TRANSACTION);
  out.cell(origin.transaction);
  out.literal(POSITION);
  out.cell(origin.position);
  if (origin.shard) {
    out.literal(SHARD);
    out.string(origin.shard);
  }
  if (origin.snapshot) out.literal(SNAPSHOT);
  if (origin.outOfOrder) out.literal(OUT_OF_ORDER);
  out.literal(END);
}
