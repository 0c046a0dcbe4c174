import { tencent } from '#proto/tencent.generated.js';
import { own } from '../core/json.js';
import { BufferPool } from './buffer-pool.js';
import type { Encoder, NewRecord, Row, RowsBody, SourceEvent, SourceTable } from './events.js';
import { binlogFileOf, gtidOf, SERVER } from './mysql-source.js';
import { tencentCellWriter } from './tencent-cells.js';

const { DmlType, MessageType, SourceType } = tencent;
const DML_TYPES = { insert: DmlType.INSERT, update: DmlType.UPDATE, delete: DmlType.DELETE } as const;
const MESSAGE_TYPES = {
  rows: MessageType.DML,
  ddl: MessageType.DDL,
  begin: MessageType.BEGIN,
  commit: MessageType.COMMIT,
  rollback: MessageType.ROLLBACK,
  heartbeat: MessageType.HEARTBEAT,
  checkpoint: MessageType.CHECKPOINT,
} as const;
/** The vendor does not document its fragment size. This one fits Kafka's default limit. */
const DEFAULT_FRAGMENT_BYTES = 1_000_000;

interface Shape {
  readonly columns: tencent.Column.$Properties[];
  image(row: Row | null): tencent.Data.$Properties[];
}

export class TencentEncoder implements Encoder {
  private readonly shapes = new WeakMap<SourceTable, Shape>();
  private readonly lastPsByShard = new Map<string | undefined, number>();
  private readonly pool = new BufferPool();
  private seqId = 0;

  constructor(private readonly fragmentBytes = DEFAULT_FRAGMENT_BYTES) {
    if (!(fragmentBytes >= 1)) throw new RangeError('A fragment holds at least one byte.');
  }

  encode(events: readonly SourceEvent[], shard?: string): NewRecord[] {
    const data = tencent.Entries.encode({ items: events.map((event) => this.entry(event)) }).finish();
    const timestamp = events.reduce((latest, { time }) => Math.max(latest, time), 0) * 1000;
    const total = Math.ceil(data.length / this.fragmentBytes);
    const lastPs = this.lastPsByShard.get(shard) ?? 0;
    this.lastPsByShard.set(shard, lastPs + total);

    return Array.from({ length: total }, (_, index) => {
      const slice = data.subarray(index * this.fragmentBytes, (index + 1) * this.fragmentBytes);
      const value = tencent.Envelope.encode({ version: 1, total, index, data: slice }).finish();
      const headers: Record<string, string> = { ps: String(lastPs + index + 1) };
      if (shard) headers.ShardId = shard;
      return { timestamp, headers, value: this.pool.copy(value) };
    });
  }

  private entry(event: SourceEvent): tencent.Entry.$Properties {
    const table = event.kind === 'rows' ? event.table : undefined;
    const { position } = event;
    const fileName = binlogFileOf(event.file ?? SERVER.binlogNumber);
    const header = {
      sourceType: SourceType.MYSQL,
      messageType: MESSAGE_TYPES[event.kind],
      timestamp: event.time,
      serverId: event.serverId ?? SERVER.id,
      // A checkpoint is not in the binlog, so a reader cannot count on a position in its header.
      ...(event.kind !== 'checkpoint' && { fileName, position }),
      gtid: gtidOf(event.transaction),
      schemaName: table?.database,
      tableName: table?.name,
      seqId: ++this.seqId,
    };
    switch (event.kind) {
      case 'rows':
        return { header, event: { dmlEvent: this.dmlEvent(event) } };
      case 'ddl':
        return { header, event: { ddlEvent: { schemaName: event.database, sql: Buffer.from(event.sql) } } };
      case 'heartbeat':
        return { header, event: { heartbeatEvent: { epoch: event.time } } };
      case 'checkpoint': {
        const checkpointEvent = event.omitsPosition ? {} : { fileName: Buffer.from(fileName), position };
        return { header, event: { checkpointEvent } };
      }
      default:
        return { header, event: {} };
    }
  }

  private dmlEvent({ op, table, rows }: RowsBody): tencent.DmlEvent.$Properties {
    const shape = this.shapes.get(table) ?? shapeOf(table);
    this.shapes.set(table, shape);
    return {
      dmlEventType: DML_TYPES[op],
      columns: shape.columns,
      rows: rows.map(({ before, after }) => ({ oldColumns: shape.image(before), newColumns: shape.image(after) })),
    };
  }
}

function shapeOf({ columns, key }: SourceTable): Shape {
  const writers = columns.map((column) => ({ name: column.name, write: tencentCellWriter(column) }));
  return {
    columns: columns.map(({ name, declared }) => ({
      name,
      originalType: Buffer.from(declared),
      isKey: key.includes(name),
    })),
    image: (row) => (row ? writers.map(({ name, write }) => write(own(row, name))) : []),
  };
}
