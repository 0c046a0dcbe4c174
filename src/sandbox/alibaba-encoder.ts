import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import avro from 'avsc';
import { own } from '../core/json.js';
import { type AlibabaColumn, alibabaColumn } from './alibaba-cells.js';
import { BufferPool } from './buffer-pool.js';
import type { Encoder, NewRecord, Row, SourceEvent, SourceTable } from './events.js';
import { gtidOf, SERVER } from './mysql-source.js';

const SCHEMA_FILE = createRequire(import.meta.url).resolve('#proto/alibaba.avsc');
const RECORD = avro.Type.forSchema(JSON.parse(readFileSync(SCHEMA_FILE, 'utf8')), { wrapUnions: true });
/** This is MySQL's OPTION_NO_FOREIGN_KEY_CHECKS. */
const NO_FOREIGN_KEY_CHECKS = 0x04000000;
/** A record's timestamp is when DTS wrote it. This lag exposes a reader that mistakes it for the source's time. */
const READER_LAG_MS = 1250;
const scratch = Buffer.allocUnsafe(64 * 1024);

interface Shape {
  readonly objectName: string;
  readonly columns: readonly AlibabaColumn[];
  readonly keyInfo: string;
}

interface Content {
  readonly objectName?: string;
  readonly tags?: Record<string, string>;
  readonly fields?: object;
  readonly before?: object | null;
  readonly after?: object | null;
}

export class AlibabaEncoder implements Encoder {
  private readonly shapes = new WeakMap<SourceTable, Shape>();
  private readonly pool = new BufferPool();
  private id = 0;
  private transactionStart: string | undefined;

  encode(events: readonly SourceEvent[]): NewRecord[] {
    return events.flatMap((event) => {
      if (event.kind === 'begin') this.transactionStart = positionOf(event);
      const operation = (event.kind === 'rows' ? event.op : event.kind).toUpperCase();
      const records = this.contentsOf(event).map((content) => this.record(event, operation, content));
      if (event.kind === 'commit' || event.kind === 'rollback') this.transactionStart = undefined;
      return records;
    });
  }

  private contentsOf(event: SourceEvent): Content[] {
    if (event.kind === 'rows') {
      const { objectName, columns, keyInfo } = this.shapeOf(event.table);
      const image = (row: Row | null): object | null =>
        row && { array: columns.map((column) => column.write(own(row, column.name))) };
      return event.rows.map(({ before, after }) => ({
        objectName,
        tags: { pk_uk_info: keyInfo },
        fields: { array: columns },
        before: image(before),
        after: image(after),
      }));
    }
    const tags = sessionTags(event);
    if (event.kind === 'ddl') return [{ objectName: escapeDots(event.database), tags, after: { string: event.sql } }];
    return [event.kind === 'begin' ? { tags } : {}];
  }

  private shapeOf(table: SourceTable): Shape {
    const shape = this.shapes.get(table) ?? {
      objectName: `${escapeDots(table.database)}.${escapeDots(table.name)}`,
      columns: table.columns.map(alibabaColumn),
      keyInfo: JSON.stringify(table.key.length > 0 ? { PRIMARY: table.key } : {}),
    };
    this.shapes.set(table, shape);
    return shape;
  }

  private record(event: SourceEvent, operation: string, content: Content): NewRecord {
    const { time, serverId = SERVER.id, serverVersion = SERVER.version } = event;
    const timestamp = time * 1000 + READER_LAG_MS;
    const datum = encodeIntoScratch({
      version: 0,
      id: ++this.id,
      sourceTimestamp: time,
      sourcePosition: positionOf(event),
      safeSourcePosition: this.transactionStart ?? positionOf(event),
      // Every record seen from a real MySQL source has 0 here.
      sourceTxid: '0',
      source: { sourceType: 'MySQL', version: serverVersion },
      operation,
      objectName: content.objectName === undefined ? null : { string: content.objectName },
      processTimestamps: null,
      tags: { readerThroughoutTime: String(timestamp), server_id: String(serverId), ...content.tags },
      fields: content.fields ?? null,
      beforeImages: content.before ?? null,
      afterImages: content.after ?? null,
      bornTimestamp: time,
    });
    return { timestamp, headers: {}, value: this.pool.copy(datum) };
  }
}

function positionOf({ position, file = SERVER.binlogNumber }: SourceEvent): string {
  return `${position}@${file}`;
}

function sessionTags({
  kind,
  transaction,
  sqlMode,
  skipsForeignKeys,
  foldsTableNames,
}: SourceEvent): Record<string, string> {
  const tags: Record<string, string> = {};
  const gtid = gtidOf(transaction);
  if (gtid) tags.GTID = gtid;
  if (sqlMode !== undefined) tags.Q_SQL_MODE_CODE = String(sqlMode);
  if (skipsForeignKeys !== undefined) tags.Q_FLAGS2_CODE = String(skipsForeignKeys ? NO_FOREIGN_KEY_CHECKS : 0);
  if (foldsTableNames !== undefined && kind === 'ddl') tags.lowerCaseTableNames = String(foldsTableNames);
  return tags;
}

function escapeDots(name: string): string {
  return name.replaceAll('.', '\\u002E');
}

/** The result is valid only until the next call. Reusing the buffer saves an allocation for each record. */
function encodeIntoScratch(record: object): Buffer {
  const length = RECORD.encode(record, scratch);
  return length < 0 ? RECORD.toBuffer(record) : scratch.subarray(0, length);
}
