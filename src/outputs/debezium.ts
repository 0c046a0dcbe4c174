import type { Column, CommitMark, RowChange, Side } from '../core/change.js';
import { Form, Stamp } from '../kernel/layout.js';
import { foreignSpelling, withRelayMember, writeForeign } from './foreign.js';
import { type Label, perTable, quote, remember, type Value } from './json-parts.js';
import type { JsonWriter } from './json-writer.js';
import { suffixOf } from './labels.js';
import { filledCell, transactionIdOf } from './rows.js';
import { kindOf, stamp, variantOf } from './stamp.js';
import { type Template, TemplateBuilder } from './template.js';

const DEBEZIUM = foreignSpelling(formOf, valueText);
const templatesOf = perTable(() => new Map<number, Template>());

/** `half` picks the delete or the insert that stand for an update of the key. */
export function writeDebezium(out: JsonWriter, change: RowChange, epoch: number, half: Side | undefined): void {
  const kind = half === undefined ? change.op : half === 'before' ? 'delete' : 'insert';
  const templates = templatesOf(change.table);
  const variant = variantOf(stamp(out, change, epoch), 2 * kindOf(kind) + (half === undefined ? 0 : 1));
  const template = templates.get(variant) ?? remember(templates, variant, templateFor(change, kind, half));
  writeForeign(out, template, change, kind);
}

function templateFor(change: RowChange, kind: RowChange['op'], half: Side | undefined): Template {
  const { table, origin } = change;
  const { format, snapshot } = origin;
  const template = new TemplateBuilder().text('{"before":');
  if (kind === 'insert') template.text('null');
  else template.object(table, 'before', DEBEZIUM);
  template.text(',"after":');
  if (kind === 'delete') template.text('null');
  else template.object(table, 'after', DEBEZIUM);

  const names = quote({ db: table.database, schema: table.schema, table: table.name }).slice(1, -1);
  // It has the source's time twice, and not the clock's, so that a redelivery is the same bytes.
  template.text(`,"source":{"connector":"dts-relay","name":"${format}","ts_ms":`).number(Stamp.MILLIS);
  template.text(`,"snapshot":"${snapshot}",${names},"row":`).number(Stamp.ROW).binlogPlace();
  const letter = { insert: snapshot ? 'r' : 'c', update: 'u', delete: 'd' }[kind];
  template.text(`},"op":"${letter}","ts_ms":`).number(Stamp.MILLIS);
  return withRelayMember(template, change, suffixOf(half));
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
