import type { Cell, Column, CommitMark, Origin, RowChange, Side } from '../core/change.js';
import type { Words } from '../core/words.js';
import { CellRow } from '../kernel/cell-row.js';
import { copyImage, isBoolean } from './debezium-cells.js';
import { type Label, nulledMember, objectText, perTable, quote, type Value } from './json-parts.js';
import { type JsonWriter, literal } from './json-writer.js';
import { suffixOf, writeBinlogPlace, writeLabels } from './labels.js';
import { imageOf, transactionIdOf } from './rows.js';

const BEFORE = literal('{"before":');
const AFTER = literal(',"after":');
const OUT_OF_ORDER = literal('","outOfOrder":true');
const END = literal('}}');
const QUOTE = 0x22;

/** All that a table's changes of one second have in common is kept as bytes. */
const textsOf = perTable(({ database, schema, name }) => ({
  names: `"db":${quote(database)}${schema === undefined ? '' : `,"schema":${quote(schema)}`},"table":${quote(name)}`,
  recent: undefined as SecondTexts | undefined,
}));

interface SecondTexts extends Pick<Origin, 'time' | 'format' | 'snapshot'> {
  /** This stands between the images and the number of the row. */
  readonly source: Words;
  /** For each operation, this stands between the position and the id. */
  readonly tails: Readonly<Record<RowChange['op'], Words>>;
}

function textsOfSecond({ table, origin: { time, format, snapshot } }: RowChange): SecondTexts {
  const texts = textsOf(table);
  const { recent } = texts;
  if (recent?.time === time && recent.format === format && recent.snapshot === snapshot) return recent;
  // The source's time twice, not the clock: a redelivery is then the same bytes.
  const millis = `"ts_ms":${time * 1000}`;
  const source = `,"source":{"connector":"dts-relay","name":"${format}",${millis},"snapshot":"${snapshot}",${texts.names},"row":`;
  const tail = (op: string): Words => literal(`},"op":"${op}",${millis},"relay":`);
  const tails = { insert: tail(snapshot ? 'r' : 'c'), update: tail('u'), delete: tail('d') };
  texts.recent = { time, format, snapshot, source: literal(source), tails };
  return texts.recent;
}

/** `half` picks the delete or the insert that stand for an update of the key. */
export function writeDebezium(out: JsonWriter, change: RowChange, epoch: number, half: Side | undefined): void {
  const { table, origin } = change;
  const kind = half === undefined ? change.op : half === 'before' ? 'delete' : 'insert';
  const { source, tails } = textsOfSecond(change);
  out.literal(BEFORE);
  const before = writeImage(out, change, 'before', kind !== 'insert');
  out.literal(AFTER);
  const after = writeImage(out, change, 'after', kind !== 'delete');
  out.literal(source);
  out.digits(change.row, 1);
  writeBinlogPlace(out, origin);
  out.literal(tails[kind]);
  writeLabels(out, change, epoch, suffixOf(half));
  if (origin.outOfOrder) out.literal(OUT_OF_ORDER);
  else out.char(QUOTE);
  if (before || after) out.text(nulledMember(table, before, after));
  out.literal(END);
}

/** Returns the image if it had to be made, since only then can it hold an impossible date. */
function writeImage(out: JsonWriter, change: RowChange, side: Side, isShown: boolean): readonly Cell[] | null {
  if (!isShown) out.cell(null);
  if (!isShown || (change instanceof CellRow && copyImage(out, change, side))) return null;
  const image = imageOf(change, side);
  out.text(objectText(change.table, image, valueText));
  return image;
}

/** Writes Debezium's END event. It counts messages, and an update of the key makes two. */
export function debeziumEndText(mark: CommitMark, { id, sequence }: Label): string {
  const collections = mark.tables.map(({ database, schema, name, changes, keyChanges }) => ({
    data_collection: (schema === undefined ? [database, name] : [database, schema, name]).join('.'),
    event_count: changes + keyChanges,
  }));
  return quote({
    status: 'END',
    id: transactionIdOf(mark),
    ts_ms: mark.origin.time * 1000,
    event_count: collections.reduce((sum, { event_count }) => sum + event_count, 0),
    data_collections: collections,
    relay: { id, sequence, outOfOrder: mark.origin.outOfOrder || undefined },
  });
}

export function debeziumEndKey(mark: CommitMark): string {
  return quote({ id: transactionIdOf(mark) });
}

/** Debezium's Kafka key. Where tables share a topic it names the table, as Debezium's own topic routing does. */
export function debeziumKey(change: RowChange, side: Side, namesTable: boolean): string {
  const { database, schema, name, columns, key } = change.table;
  const image = imageOf(change, side);
  const members = (key ?? []).map((at) => {
    const [column, cell = null] = [columns[at] as Column, image[at]];
    return `${quote(column.name)}:${cell === null ? 'null' : valueText(cell, column)}`;
  });
  if (namesTable) {
    const path = schema === undefined ? [database, name] : [database, schema, name];
    const identifier = path.map((part) => part.replace(/[\\.]/g, '\\$&')).join('.');
    members.push(`"__dbz__physicalTableIdentifier":${quote(identifier)}`);
  }
  return `{${members.join(',')}}`;
}

function valueText(cell: Value, column: Column): string {
  const { type } = column;
  if (typeof cell !== 'string') return Object.is(cell, -0) ? '-0.0' : String(cell);
  if (isBoolean(column)) return String(cell !== '0');
  if ((type === 'bigint' || type === 'bit') && /^(?:0|-?[1-9]\d*)$/.test(cell)) return cell;
  return quote(type === 'datetime' || type === 'timestamp' ? cell.replace('T', ' ') : cell);
}
