import {
  type Cell,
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
import { Form } from '../kernel/layout.js';
import { perTable, quote } from './json-parts.js';
import { type JsonWriter, type Literal, literal, textOf } from './json-writer.js';
import { MARK_SUFFIX, writeBinlogPlace, writeLabels } from './labels.js';
import { Members, type Spelling } from './members.js';

const BEFORE = literal(',"before":');
const AFTER = literal(',"after":');
const SHARD = literal(',"shard":');
const SNAPSHOT = literal(',"snapshot":true');
const OUT_OF_ORDER = literal(',"outOfOrder":true');
const END = literal('}}');

const NATIVE: Spelling = { formOf: () => Form.SAME, cellOf, write: (out, cell) => out.cell(cell) };

interface TableText {
  /** For each operation, all that stands between the sequence and the key. */
  readonly heads: Readonly<Record<RowChange['op'], Literal>>;
  readonly members: Members;
}

const textsOf = perTable(({ database, schema, name, columns, key }): TableText => {
  const head = (op: string): Literal =>
    literal(`",${quote({ op, database, schema, table: name }).slice(1, -1)},"key":`);
  return {
    heads: { insert: head('insert'), update: head('update'), delete: head('delete') },
    members: new Members(NATIVE, columns, key ?? []),
  };
});

export function nativeText(change: BatchItem, epoch: number): string {
  return textOf((out) => writeNative(out, change, epoch));
}

/** The JSON of a change's key, before image and after image. */
export function rowParts(change: RowChange): [string, string, string] {
  const { members } = textsOf(change.table);
  const imageText = (side: Side): string => textOf((out) => writeImage(out, members, change, side));
  return [textOf((out) => writeKey(out, members, change)), imageText('before'), imageText('after')];
}

export function writeNative(out: JsonWriter, change: BatchItem, epoch: number): void {
  writeLabels(out, change, epoch, change.op === 'commit' ? MARK_SUFFIX : '');
  if (change.op === 'ddl') writeDdl(out, change);
  else if (change.op === 'commit') writeMark(out, change);
  else {
    const { heads, members } = textsOf(change.table);
    out.literal(change.op === 'update' ? heads.update : change.op === 'insert' ? heads.insert : heads.delete);
    writeKey(out, members, change);
    out.literal(BEFORE);
    writeImage(out, members, change, 'before');
    out.literal(AFTER);
    writeImage(out, members, change, 'after');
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

function writeKey(out: JsonWriter, members: Members, change: RowChange): void {
  if (change.table.key) members.writeKey(out, change, change.op === 'delete' ? 'before' : 'after', newestCell);
  else out.cell(null);
}

function newestCell(change: RowChange, _side: Side, column: number): Cell {
  const cell = cellOf(change, 'after', column);
  return cell === undefined ? cellOf(change, 'before', column) : cell;
}

function writeImage(out: JsonWriter, members: Members, change: RowChange, side: Side): void {
  if (hasImage(change, side)) members.writeImage(out, change, side);
  else out.cell(null);
}

/** All from the time to the offset's label, which a second's changes have in common. */
let recent: (Pick<Origin, 'time' | 'format' | 'partition'> & { readonly text: Literal }) | undefined;

function writeOrigin(out: JsonWriter, origin: Origin): void {
  const { time, format, partition } = origin;
  if (recent?.time !== time || recent.format !== format || recent.partition !== partition) {
    const text = `,"time":"${isoSeconds(time)}","source":{"format":"${format}","partition":${partition},"offset":`;
    recent = { time, format, partition, text: literal(text) };
  }
  out.literal(recent.text);
  out.digits(origin.offset);
  writeBinlogPlace(out, origin);
  if (origin.shard) {
    out.literal(SHARD);
    out.string(origin.shard);
  }
  if (origin.snapshot) out.literal(SNAPSHOT);
  if (origin.outOfOrder) out.literal(OUT_OF_ORDER);
  out.literal(END);
}
