import { tencent } from '#proto/tencent.generated.js';
import type { KafkaRecord } from '../../core/broker.js';
import type { Change, Origin } from '../../core/change.js';
import type { ControlEvent, Message, SizeCheck, Wants } from '../../core/format.js';
import { crc32cOfInput } from '../../kernel/checksum.js';
import { Span } from '../../kernel/layout.js';
import { decodeUtf8 } from '../charsets.js';
import { Malformed } from '../faults.js';
import { hasSpan, spanBytes, spanText } from '../spans.js';
import { checkedName } from '../table-cache.js';
import { UnreadRow } from '../unread-row.js';
import { bytesOf } from './cells.js';
import { Entry } from './entry.js';
import { ProtoRows } from './rows.js';
import { checkPartCount, wireReader } from './wire.js';

const { BEGIN, COMMIT, ROLLBACK, DML, DDL, HEARTBEAT, CHECKPOINT } = tencent.MessageType;
const CONTROL_KINDS: Readonly<Record<number, ControlEvent['kind']>> = {
  [BEGIN]: 'begin',
  [COMMIT]: 'end',
  [ROLLBACK]: 'end',
  [HEARTBEAT]: 'heartbeat',
  [CHECKPOINT]: 'heartbeat',
};

/** Turns the joined data of a message into changes. */
export class EntriesReader {
  private readonly rows: ProtoRows;

  constructor(
    private readonly partition: number,
    wants: Wants,
    checkSize?: SizeCheck,
  ) {
    this.rows = new ProtoRows(wants, checkSize);
  }

  /** The record is the message's last fragment. */
  read(data: Buffer, record: KafkaRecord, shard: string): Message {
    checkPartCount(data);
    try {
      return this.readEntries(new Entry(data), record, shard);
    } finally {
      this.rows.release();
    }
  }

  private readEntries(entry: Entry, { offset, timestamp }: KafkaRecord, shard: string): Message {
    const { data } = entry;
    const changes: Change[] = [];
    const controls: ControlEvent[] = [];
    let time: number | undefined;
    let heartbeat: number | undefined;
    let serverId: number | undefined;
    let checksum: number | undefined;
    let hasEntry = false;

    while (entry.next()) {
      hasEntry = true;
      serverId = entry.serverId ?? serverId;
      const entryTime = entry.timestamp || heartbeatSeconds(data);
      if (entryTime > 0) time = Math.max(time ?? 0, entryTime);

      const type = entry.messageType;
      if (type !== DML && type !== DDL) {
        if (holdsChange(data)) throw new Malformed(`an entry of type ${type} holds a change`);
        const kind = CONTROL_KINDS[type];
        if (kind === 'heartbeat' && entryTime > 0) heartbeat ??= entryTime;
        if (kind) controls.push(readControl(entry, kind, changes.length, entryTime));
        continue;
      }

      if (entry.sourceType === tencent.SourceType.PGSQL) {
        throw new Malformed('its source is PostgreSQL, and only the MySQL family is supported');
      }
      const origin = {
        format: 'tencent-protobuf' as const,
        partition: this.partition,
        offset,
        timestamp,
        checksum: 0,
        time: entry.timestamp,
        transaction: entry.gtid.strict || null,
        position: positionOf(entry),
        shard,
        snapshot: false,
        serverId: entry.serverId,
      };
      if (type === DML && hasSpan(Span.DML)) this.rows.read(data, origin, changes);
      else if (type === DDL && hasSpan(Span.DDL)) changes.push(readDdl(data, origin, changes.length));
      else throw new Malformed('an entry lacks the event that its header announces');
      if (changes.at(-1) instanceof UnreadRow) continue;
      checksum ??= crc32cOfInput();
      origin.checksum = checksum;
    }
    // Protobuf passes over fields that it does not know, so other bytes can read as a message with nothing in it.
    if (!hasEntry && data.length > 0) throw new Malformed('its data holds no entry');
    return { shard, changes, controls, time, heartbeat, serverId };
  }
}

function contentOf(data: Buffer, span: Span): ReturnType<typeof wireReader> {
  return wireReader(spanBytes(data, span));
}

function positionOf({ fileName, position = 0 }: Entry): string | null {
  const file = fileName.strict;
  return file ? `${file}:${position}` : null;
}

/** No value depends on this text, so bytes that are not UTF-8 are no reason to halt. */
function readControl(entry: Entry, kind: ControlEvent['kind'], index: number, time: number): ControlEvent {
  const file = entry.fileName.lenient;
  // In Protobuf, a zero means the same as no value.
  const inHeader = file && entry.position ? `${file}:${entry.position}` : null;
  const position = (hasSpan(Span.CHECKPOINT) && checkpointPosition(entry.data)) || inHeader;
  return { kind, index, time, position, transaction: entry.gtid.lenient || null, serverId: entry.serverId };
}

function checkpointPosition(data: Buffer): string | null {
  const { fileName, position } = tencent.CheckpointEvent.decode(contentOf(data, Span.CHECKPOINT));
  return fileName.length > 0 && Number(position) > 0 ? `${bytesOf(fileName)}:${position}` : null;
}

function holdsChange(data: Buffer): boolean {
  return (
    (hasSpan(Span.DML) && tencent.DmlEvent.decode(contentOf(data, Span.DML)).rows.length > 0) ||
    (hasSpan(Span.DDL) && tencent.DdlEvent.decode(contentOf(data, Span.DDL)).sql.length > 0)
  );
}

/** The unit of `epoch` is inferred. A number too large for seconds must not pass for a time far ahead. */
function heartbeatSeconds(data: Buffer): number {
  const epoch = Number(tencent.HeartbeatEvent.decode(contentOf(data, Span.HEARTBEAT)).epoch);
  return epoch < 2 ** 32 ? epoch : 0;
}

function readDdl(data: Buffer, origin: Origin, index: number): Change {
  const event = tencent.DdlEvent.decode(contentOf(data, Span.DDL));
  const database = checkedName(event.schemaName || spanText(data, Span.DATABASE));
  const table = checkedName(spanText(data, Span.TABLE)) || undefined;
  return { op: 'ddl', database, table, sql: decodeUtf8(bytesOf(event.sql)), origin, index };
}
