import { tencent } from '#proto/tencent.generated.js';
import type { KafkaRecord } from '../../core/broker.js';
import type { Change, Origin } from '../../core/change.js';
import { crc32c } from '../../core/checksum.js';
import type { ControlEvent, Message, SizeCheck, Wants } from '../../core/format.js';
import { decodeUtf8 } from '../charsets.js';
import { Malformed } from '../faults.js';
import { checkedName } from '../table-cache.js';
import { UnreadRow } from '../unread-row.js';
import { bytesOf } from './cells.js';
import { Entry, type Span } from './entry.js';
import { ProtoReader, tag, Wire } from './proto-reader.js';
import { RowReader } from './rows.js';
import { checkPartCount, wireReader } from './wire.js';

const { BEGIN, COMMIT, ROLLBACK, DML, DDL, HEARTBEAT, CHECKPOINT } = tencent.MessageType;
const CONTROL_KINDS: Readonly<Record<number, ControlEvent['kind']>> = {
  [BEGIN]: 'begin',
  [COMMIT]: 'end',
  [ROLLBACK]: 'end',
  [HEARTBEAT]: 'heartbeat',
  [CHECKPOINT]: 'heartbeat',
};
const ITEM = tag(1, Wire.BYTES);

/** Turns the joined data of a message into changes. */
export class EntriesReader {
  private readonly entry = new Entry();
  private readonly rows: RowReader;

  constructor(
    private readonly partition: number,
    wants: Wants,
    checkSize?: SizeCheck,
  ) {
    this.rows = new RowReader(wants, checkSize);
  }

  /** The record is the message's last fragment. */
  read(data: Buffer, { offset, timestamp }: KafkaRecord, shard: string): Message {
    checkPartCount(data);
    const { entry } = this;
    const reader = new ProtoReader(data);
    const changes: Change[] = [];
    const controls: ControlEvent[] = [];
    let time: number | undefined;
    let heartbeat: number | undefined;
    let serverId: number | undefined;
    let checksum: number | undefined;
    let hasEntry = false;

    for (let field = reader.next(data.length); field !== 0; field = reader.next(data.length)) {
      if (field !== ITEM) {
        reader.skipField(field);
        continue;
      }
      hasEntry = true;
      entry.read(reader);
      serverId = entry.serverId || serverId;
      const entryTime = entry.timestamp || heartbeatSeconds(data, entry);
      if (entryTime > 0) time = Math.max(time ?? 0, entryTime);

      const type = entry.messageType;
      if (type !== DML && type !== DDL) {
        if (holdsChange(data, entry)) throw new Malformed(`an entry of type ${type} holds a change`);
        const kind = CONTROL_KINDS[type];
        if (kind === 'heartbeat' && entryTime > 0) heartbeat ??= entryTime;
        if (kind) controls.push(readControl(reader, entry, { kind, index: changes.length, time: entryTime }));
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
        transaction: reader.utf8(entry.gtid.from, entry.gtid.to) || null,
        position: positionOf(reader, entry),
        shard,
        snapshot: false,
        serverId: entry.serverId || undefined,
      };
      const next = reader.position;
      if (type === DML && entry.dml.isPresent) this.rows.read(reader, entry, origin, changes);
      else if (type === DDL && entry.ddl.isPresent) changes.push(readDdl(reader, entry, origin, changes.length));
      else throw new Malformed('an entry lacks the event that its header announces');
      reader.position = next;
      if (changes.at(-1) instanceof UnreadRow) continue;
      checksum ??= crc32c(data);
      origin.checksum = checksum;
    }
    // Protobuf passes over fields that it does not know, so other bytes can read as a message with nothing in it.
    if (!hasEntry && data.length > 0) throw new Malformed('its data holds no entry');
    return { shard, changes, controls, time, heartbeat, serverId };
  }
}

function contentOf(data: Buffer, { from, to }: Span): ReturnType<typeof wireReader> {
  return wireReader(data.subarray(from, to));
}

function positionOf(reader: ProtoReader, { fileName, positionAt }: Entry): string | null {
  const file = reader.recurring(fileName.from, fileName.to);
  return file ? `${file}:${positionAt < 0 ? 0 : reader.digitsAt(positionAt)}` : null;
}

/** No value depends on this text, so bytes that are not UTF-8 are no reason to halt. */
function readControl(
  reader: ProtoReader,
  { gtid, fileName, positionAt, checkpoint, serverId }: Entry,
  { kind, index, time }: Pick<ControlEvent, 'kind' | 'index' | 'time'>,
): ControlEvent {
  const file = reader.lenientUtf8(fileName.from, fileName.to);
  const inHeader = file && positionAt >= 0 ? `${file}:${reader.digitsAt(positionAt)}` : null;
  const position = (checkpoint.isPresent && checkpointPosition(reader.buffer, checkpoint)) || inHeader;
  const transaction = reader.lenientUtf8(gtid.from, gtid.to) || null;
  return { kind, index, time, position, transaction, serverId: serverId || undefined };
}

function checkpointPosition(data: Buffer, checkpoint: Span): string | null {
  const { fileName, position } = tencent.CheckpointEvent.decode(contentOf(data, checkpoint));
  return fileName.length > 0 && Number(position) > 0 ? `${bytesOf(fileName)}:${position}` : null;
}

function holdsChange(data: Buffer, { dml, ddl }: Entry): boolean {
  return (
    (dml.isPresent && tencent.DmlEvent.decode(contentOf(data, dml)).rows.length > 0) ||
    (ddl.isPresent && tencent.DdlEvent.decode(contentOf(data, ddl)).sql.length > 0)
  );
}

/** The unit of `epoch` is inferred. A number too large for seconds must not pass for a time far ahead. */
function heartbeatSeconds(data: Buffer, { heartbeat }: Entry): number {
  const epoch = Number(tencent.HeartbeatEvent.decode(contentOf(data, heartbeat)).epoch);
  return epoch < 2 ** 32 ? epoch : 0;
}

function readDdl(reader: ProtoReader, { ddl, schemaName, tableName }: Entry, origin: Origin, index: number): Change {
  const event = tencent.DdlEvent.decode(contentOf(reader.buffer, ddl));
  const database = checkedName(event.schemaName || reader.recurring(schemaName.from, schemaName.to));
  const table = checkedName(reader.recurring(tableName.from, tableName.to)) || undefined;
  return { op: 'ddl', database, table, sql: decodeUtf8(bytesOf(event.sql)), origin, index };
}
