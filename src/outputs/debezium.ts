import type { Column, CommitMark, Origin, RowChange, Side } from '../core/change.js';
import { Form } from '../kernel/layout.js';
import { endRelayMember, foreignSpelling, SIDES_OF } from './foreign.js';
import { type Label, perTable, quote, type Value } from './json-parts.js';
import { type JsonWriter, type Literal, literal } from './json-writer.js';
import { suffixOf, writeBinlogPlace, writeLabels } from './labels.js';
import { Members } from './members.js';
import { filledCell, transactionIdOf } from './rows.js';

const BEFORE = literal('{"before":');
const AFTER = literal(',"after":');
const QUOTE = 0x22;
const DEBEZIUM = foreignSpelling(formOf, valueText);

interface TableTexts {
  readonly names: string;
  readonly members: Members;
  /** All that the table's changes of one second have in common is kept as bytes. */
  recent: SecondTexts | undefined;
}

const textsOf = perTable(
  ({ database, schema, name, columns }): TableTexts => ({
    names: `"db":${quote(database)}${schema === undefined ? '' : `,"schema":${quote(schema)}`},"table":${quote(name)}`,
    members: new Members(DEBEZIUM, columns),
    recent: undefined,
  }),
);

interface SecondTexts extends Pick<Origin, 'time' | 'format' | 'snapshot'> {
  /** This stands between the images and the number of the row. */
  readonly source: Literal;
  /** For each operation, this stands between the position and the id. */
  readonly tails: Readonly<Record<RowChange['op'], Literal>>;
}

function textsOfSecond(texts: TableTexts, { time, format, snapshot }: Origin): SecondTexts {
  const { recent } = texts;
  if (recent?.time === time && recent.format === format && recent.snapshot === snapshot) return recent;
  // The source's time twice, not the clock: a redelivery is then the same bytes.
  const millis = `"ts_ms":${time * 1000}`;
  const source = `,"source":{"connector":"dts-relay","name":"${format}",${millis},"snapshot":"${snapshot}",${texts.names},"row":`;
  const tail = (op: string): Literal => literal(`},"op":"${op}",${millis},"relay":`);
  const tails = { insert: tail(snapshot ? 'r' : 'c'), update: tail('u'), delete: tail('d') };
  texts.recent = { time, format, snapshot, source: literal(source), tails };
  return texts.recent;
}

/** `half` picks the delete or the insert that stand for an update of the key. */
export function writeDebezium(out: JsonWriter, change: RowChange, epoch: number, half: Side | undefined): void {
  const kind = half === undefined ? change.op : half === 'before' ? 'delete' : 'insert';
  const texts = textsOf(change.table);
  const { source, tails } = textsOfSecond(texts, change.origin);
  let isUsual = true;
  out.literal(BEFORE);
  if (kind === 'insert') out.cell(null);
  else isUsual = texts.members.writeImage(out, change, 'before');
  out.literal(AFTER);
  if (kind === 'delete') out.cell(null);
  else isUsual = texts.members.writeImage(out, change, 'after') && isUsual;
  out.literal(source);
  out.digits(change.row);
  writeBinlogPlace(out, change.origin);
  out.literal(kind === 'update' ? tails.update : kind === 'insert' ? tails.insert : tails.delete);
  writeLabels(out, change, epoch, suffixOf(half));
  out.char(QUOTE);
  endRelayMember(out, change, isUsual ? undefined : SIDES_OF[kind]);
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
  const members = (key ?? []).map((at) => {
    const [column, cell = null] = [columns[at] as Column, filledCell(change, side, at)];
    return `${quote(column.name)}:${cell === null ? 'null' : valueText(cell, column)}`;
  });
  if (namesTable) {
    const path = schema === undefined ? [database, name] : [database, schema, name];
    const identifier = path.map((part) => part.replace(/[\\.]/g, '\\$&')).join('.');
    members.push(`"__dbz__physicalTableIdentifier":${quote(identifier)}`);
  }
  return `{${members.join(',')}}`;
}

function isBoolean({ type, declared }: Column): boolean {
  return type === 'bit' && /^bit(?:\(1\))?$/i.test(declared ?? '');
}

function formOf(column: Column): Form {
  const { type } = column;
  if (type === 'bigint' || type === 'bit') return isBoolean(column) ? Form.BOOLEAN : Form.NUMBER;
  if (type === 'datetime' || type === 'timestamp') return Form.SPACED_DATE_TIME;
  return type === 'date' ? Form.DATE : Form.SAME;
}

function valueText(cell: Value, column: Column): string {
  const { type } = column;
  if (typeof cell !== 'string') return Object.is(cell, -0) ? '-0.0' : String(cell);
  if (isBoolean(column)) return String(cell !== '0');
  if ((type === 'bigint' || type === 'bit') && /^(?:0|-?[1-9]\d*)$/.test(cell)) return cell;
  return quote(type === 'datetime' || type === 'timestamp' ? cell.replace('T', ' ') : cell);
}
