import type { Column, CommitMark, RowChange } from '../core/change.js';
import { type Label, objectText, perTable, quote, relayMember, type Value } from './json-parts.js';
import { imageOf, type Side, transactionIdOf } from './rows.js';

const namesOf = perTable(({ database, schema, name }) => {
  return `"db":${quote(database)}${schema === undefined ? '' : `,"schema":${quote(schema)}`},"table":${quote(name)}`;
});

/** `half` picks the delete or the insert that stand for an update of the key. */
export function debeziumText(change: RowChange, label: Label, half: Side | undefined): string {
  const { table, origin, row } = change;
  const kind = half === undefined ? change.op : half === 'before' ? 'delete' : 'insert';
  const op = kind === 'insert' ? (origin.snapshot ? 'r' : 'c') : kind === 'update' ? 'u' : 'd';
  const before = kind === 'insert' ? null : imageOf(change, 'before');
  const after = kind === 'delete' ? null : imageOf(change, 'after');
  const images = `"before":${before && objectText(table, before, valueText)},"after":${after && objectText(table, after, valueText)}`;
  // The source's time twice, not the clock: a redelivery is then the same bytes.
  const time = `"ts_ms":${origin.time * 1000}`;
  const source = `{"connector":"dts-relay","name":"${origin.format}",${time},"snapshot":"${origin.snapshot}",${namesOf(table)},"row":${row},"transaction":${quote(origin.transaction)},"position":${quote(origin.position)}}`;
  return `{${images},"source":${source},"op":"${op}",${time},${relayMember(change, label, before, after)}}`;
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

function valueText(cell: Value, { type, declared }: Column): string {
  if (typeof cell !== 'string') return Object.is(cell, -0) ? '-0.0' : String(cell);
  if (type === 'bit' && /^bit(?:\(1\))?$/i.test(declared ?? '')) return String(cell !== '0');
  if ((type === 'bigint' || type === 'bit') && /^(?:0|-?[1-9]\d*)$/.test(cell)) return cell;
  return quote(type === 'datetime' || type === 'timestamp' ? cell.replace('T', ' ') : cell);
}
