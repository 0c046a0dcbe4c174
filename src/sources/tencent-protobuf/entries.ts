import { tencent } from '#proto/tencent.generated.js';
import type { Change, Origin } from '../../core/change.js';
import type { Place, SizeCheck, Wants } from '../../core/format.js';
import { EventFacts, EventKind, type Messages } from '../../core/messages.js';
import { crc32cOfInput } from '../../kernel/checksum.js';
import { kernel } from '../../kernel/kernel.js';
import { Span } from '../../kernel/layout.js';
import { decodeUtf8 } from '../charsets.js';
import { Malformed } from '../faults.js';
import { hasSpan, spanBytes, spanText } from '../spans.js';
import { checkedName } from '../table-cache.js';
import { bytesOf } from './cells.js';
import { entry, NO_FILE } from './entry.js';
import type { Fragment } from './fragments.js';
import { ProtoRows } from './rows.js';
import { checkPartCount, wireReader } from './wire.js';

const { BEGIN, COMMIT, ROLLBACK, DML, DDL, HEARTBEAT, CHECKPOINT } = tencent.MessageType;
const { PGSQL } = tencent.SourceType;
const CONTROL_KINDS: Readonly<Record<number, EventKind>> = {
  [BEGIN]: EventKind.BEGIN,
  [COMMIT]: EventKind.END,
  [ROLLBACK]: EventKind.END,
  [HEARTBEAT]: EventKind.HEARTBEAT,
  [CHECKPOINT]: EventKind.HEARTBEAT,
};

/** Turns the joined data of a message into events. */
export class EntriesReader {
  private readonly rows: ProtoRows;
  private readonly facts = new EventFacts();
  /** This is the message's checksum, once a change has needed it, and -1 before. */
  private checksum = -1;

  constructor(
    wants: Wants,
    private readonly checkSize?: SizeCheck,
  ) {
    this.rows = new ProtoRows(wants);
  }

  /** `at` is the place of the message's last fragment. */
  read({ bytes, from, to }: Pick<Fragment, 'bytes' | 'from' | 'to'>, at: Place, messages: Messages): void {
    checkPartCount(bytes, from, to);
    entry.begin(bytes, from, to);
    this.checksum = -1;
    let time = -1;
    let heartbeat = -1;
    let serverId = 0;
    let hasEntry = false;

    while (entry.next()) {
      hasEntry = true;
      serverId = entry.serverId || serverId;
      const entryTime = entry.timestamp || heartbeatSeconds();
      if (entryTime > 0) time = Math.max(time, entryTime);
      const type = entry.messageType;
      if (type === DML || type === DDL) {
        this.readChanges(type, at, messages);
        continue;
      }
      if (holdsChange()) throw new Malformed(`an entry of type ${type} holds a change`);
      const kind = CONTROL_KINDS[type];
      if (kind === EventKind.HEARTBEAT && entryTime > 0 && heartbeat < 0) heartbeat = entryTime;
      if (kind !== undefined) this.readControl(kind, entryTime, messages);
    }
    // Protobuf passes over fields that it does not know, so other bytes can read as a message with nothing in it.
    if (!hasEntry && to > from) throw new Malformed('its data holds no entry');
    messages.endMessage(time, heartbeat, serverId);
  }

  finish(): void {
    this.rows.release();
  }

  private readChanges(type: number, at: Place, messages: Messages): void {
    if (entry.sourceType === PGSQL)
      throw new Malformed('its source is PostgreSQL, and only the MySQL family is supported');
    entry.requireValidTexts();
    this.noteEvent(EventKind.CHANGES, entry.timestamp);
    if (!hasSpan(type === DML ? Span.DML : Span.DDL))
      throw new Malformed('an entry lacks the event that its header announces');
    if (type === DDL) {
      messages.addChange(readDdl(messages.originOf(this.addEvent(messages, true)), messages.nextIndex));
      return;
    }
    const shape = this.rows.scan();
    if (!shape) return;
    if (shape.isWanted) this.checkSize?.(kernel.inputSize, at, shape.table);
    this.rows.read(shape, messages, this.addEvent(messages, shape.isWanted));
  }

  /** No value depends on its text, so bytes that are not UTF-8 are no reason to halt. */
  private readControl(kind: EventKind, time: number, messages: Messages): void {
    const { facts } = this;
    this.noteEvent(kind, time);
    const position = hasSpan(Span.CHECKPOINT) && checkpointPosition();
    if (position) this.notePosition(position);
    // In Protobuf, a zero means the same as no value.
    else if (facts.position === 0) facts.file = NO_FILE;
    messages.addEvent(facts);
  }

  private noteEvent(kind: EventKind, time: number): void {
    const { facts } = this;
    const { file, position } = entry;
    facts.kind = kind;
    facts.time = time;
    facts.serverId = entry.serverId;
    facts.transaction = entry.gtid;
    facts.file = file;
    if (typeof position === 'number') facts.position = position;
    else this.notePosition(file.prefix && `${file.prefix}${position}`);
  }

  private notePosition(text: string | null): void {
    this.facts.file = { engine: undefined, prefix: text, suffix: '' };
    this.facts.position = -1;
  }

  private addEvent(messages: Messages, isWanted: boolean): number {
    if (isWanted && this.checksum < 0) this.checksum = crc32cOfInput();
    this.facts.checksum = isWanted ? this.checksum : 0;
    return messages.addEvent(this.facts);
  }
}

function contentOf(span: Span): ReturnType<typeof wireReader> {
  return wireReader(spanBytes(span));
}

function checkpointPosition(): string | null {
  const { fileName, position } = tencent.CheckpointEvent.decode(contentOf(Span.CHECKPOINT));
  return fileName.length > 0 && Number(position) > 0 ? `${bytesOf(fileName)}:${position}` : null;
}

function holdsChange(): boolean {
  return (
    (hasSpan(Span.DML) && tencent.DmlEvent.decode(contentOf(Span.DML)).rows.length > 0) ||
    (hasSpan(Span.DDL) && tencent.DdlEvent.decode(contentOf(Span.DDL)).sql.length > 0)
  );
}

/** The unit of `epoch` is inferred. A number too large for seconds must not pass for a time far ahead. */
function heartbeatSeconds(): number {
  const epoch = Number(tencent.HeartbeatEvent.decode(contentOf(Span.HEARTBEAT)).epoch);
  return epoch < 2 ** 32 ? epoch : 0;
}

function readDdl(origin: Origin, index: number): Change {
  const event = tencent.DdlEvent.decode(contentOf(Span.DDL));
  const database = checkedName(event.schemaName || spanText(Span.DATABASE));
  const table = checkedName(spanText(Span.TABLE)) || undefined;
  return { op: 'ddl', database, table, sql: decodeUtf8(bytesOf(event.sql)), origin, index };
}
