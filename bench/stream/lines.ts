// Writes what a reader must make of a change, from the source's row and not by decoding.
import type { FormatName } from '../../src/core/change.js';
import type { Row, RowImages, RowsBody, SourceEvent, SourceTable } from '../../src/sandbox/events.js';

export interface Place {
  readonly format: FormatName;
  readonly offset: number;
  readonly index: number;
  readonly checksum: number;
  readonly transaction: string | null;
  readonly position: string;
}

type Statement = SourceEvent & RowsBody;
export type LineWriter = (event: Statement, images: RowImages, place: Place) => string;

function labelsOf({ time }: Statement, { offset, index, checksum }: Place) {
  return {
    id: `0-${offset}-${index}-${time.toString(36)}-${checksum.toString(36)}`,
    sequence: `000000-${String(offset).padStart(16, '0')}-${String(index).padStart(9, '0')}`,
  };
}

const native: LineWriter = (event, { before, after }, place) => {
  const { format, offset, transaction, position } = place;
  const { id, sequence } = labelsOf(event, place);
  return JSON.stringify({
    id,
    sequence,
    op: event.op,
    database: event.table.database,
    table: event.table.name,
    key: { id: (after ?? before).id },
    before,
    after,
    time: new Date(event.time * 1000).toISOString().replace('.000', ''),
    source: { format, partition: 0, offset, transaction, position },
  });
};

/** The stream's integers are small enough to be exact as numbers. */
function debeziumImage({ columns }: SourceTable, row: Row | null) {
  const spelt = (declared: string, cell: string) =>
    declared === 'bigint' ? Number(cell) : /^(?:datetime|timestamp)/.test(declared) ? cell.replace('T', ' ') : cell;
  return (
    row &&
    Object.fromEntries(columns.map(({ name, declared }) => [name, row[name] && spelt(declared, row[name] as string)]))
  );
}

/** Each statement of the stream has one row. */
const debezium: LineWriter = (event, { before, after }, place) => {
  const { table, time, op } = event;
  const { format, transaction, position } = place;
  const names = { db: table.database, table: table.name };
  return JSON.stringify({
    before: debeziumImage(table, before),
    after: debeziumImage(table, after),
    source: {
      connector: 'dts-relay',
      name: format,
      ts_ms: time * 1000,
      snapshot: 'false',
      ...names,
      row: 0,
      transaction,
      position,
    },
    op: { insert: 'c', update: 'u', delete: 'd' }[op],
    ts_ms: time * 1000,
    relay: labelsOf(event, place),
  });
};

export const LINES = { native, debezium };
export type LineName = keyof typeof LINES;
