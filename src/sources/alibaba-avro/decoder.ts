import type { KafkaRecord } from '../../core/broker.js';
import type { Change, Origin, RowChange } from '../../core/change.js';
import { crc32c } from '../../core/checksum.js';
import { RelayError } from '../../core/errors.js';
import type { Bookmark, ControlEvent, Decoder, Message, SizeCheck, Wants } from '../../core/format.js';
import { checkedTime, Malformed, undecodable } from '../faults.js';
import { UnreadRow } from '../unread-row.js';
import { AvroReader } from './avro-reader.js';
import { skipCell } from './cells.js';
import { engineOf } from './engines.js';
import { nameParts } from './names.js';
import { Branch, type RowHeader, RowReader } from './rows.js';
import { readFields } from './tables.js';
import { readTags, settingsOf, type Tags } from './tags.js';

const Operation = { DDL: 3, CHECKPOINT: 9, COMMAND: 10, NOOP: 15, INIT: 16 } as const;
const ROW_OPERATIONS: Readonly<Record<number, RowChange['op']>> = {
  0: 'insert',
  1: 'update',
  2: 'delete',
  16: 'insert',
};
/** BEGIN, COMMIT, ROLLBACK, ABORT and HEARTBEAT carry a time from the source's log. */
const CONTROL_KINDS: Readonly<Record<number, ControlEvent['kind']>> = {
  4: 'begin',
  5: 'end',
  6: 'end',
  7: 'end',
  8: 'heartbeat',
};

const MAX_FILLER_BYTES = 2;

/** Only BEGIN tells these things about a transaction, so a bookmark keeps them until the transaction ends. */
type Begin = { readonly transaction?: string; readonly skipsForeignKeys?: boolean };

/** Cursors of earlier releases have one of these words as their bookmark's state. */
const STORED_WORDS: Readonly<Record<string, Begin>> = {
  'skips-foreign-keys': { skipsForeignKeys: true },
  'checks-foreign-keys': { skipsForeignKeys: false },
};

interface Head extends Omit<RowHeader, keyof Tags>, Tags {
  /** Read for DDL only. */
  readonly serverVersion: string;
  readonly time: number;
  /** Every MySQL source sends `0`. */
  readonly transaction: string;
  readonly operation: number;
}

/** Reads `proto/alibaba.avsc`. One record is one whole message. */
export class AlibabaDecoder implements Decoder {
  private readonly rows: RowReader;
  private begun: { readonly state: Begin } | undefined;

  constructor(
    private readonly partition: number,
    bookmark?: Bookmark,
    wants: Wants = () => true,
    checkSize?: SizeCheck,
  ) {
    this.rows = new RowReader(wants, checkSize);
    const state = typeof bookmark?.state === 'string' ? STORED_WORDS[bookmark.state] : (bookmark?.state as Begin);
    this.begun = state && { state };
  }

  read(record: KafkaRecord): Message | undefined {
    const { offset, value } = record;
    if (value === null || value.length <= MAX_FILLER_BYTES) return undefined;
    try {
      return this.decode(new AvroReader(value), record);
    } catch (error) {
      throw error instanceof RelayError ? error : undecodable('alibaba-avro', this.partition, offset, error);
    }
  }

  replay(): void {}

  bookmark(): Bookmark | undefined {
    return this.begun;
  }

  // Whatever follows `afterImages` is ignored: the vendor appends fields.
  private decode(avro: AvroReader, { offset, timestamp }: KafkaRecord): Message | undefined {
    const head = readHead(avro);
    const op = ROW_OPERATIONS[head.operation];
    if (op === undefined && !isDdl(head)) return this.readControl(avro, head);

    const begin = this.begun?.state;
    const skipsForeignKeys = head.skipsForeignKeys ?? begin?.skipsForeignKeys;
    const { engine, serverId } = head;
    if (engine.isRefused) throw new Malformed(`its source is of the type ${engine.name}, which is not supported`);
    if (op !== undefined && engine.heartbeatTable && nameParts(head).at(-1) === engine.heartbeatTable) {
      skipToAfterImages(avro);
      skipImage(avro);
      return { shard: '', changes: [], time: checkedTime(head.time), heartbeat: undefined, serverId };
    }
    const origin = {
      format: 'alibaba-avro' as const,
      partition: this.partition,
      offset,
      timestamp,
      checksum: 0,
      time: checkedTime(head.time),
      transaction: transactionOf(head) ?? (op === undefined ? head.position || null : (begin?.transaction ?? null)),
      position: head.position || null,
      shard: '',
      snapshot: head.operation === Operation.INIT,
      engine: engine.name,
      serverId,
      skipsForeignKeys: skipsForeignKeys || begin?.skipsForeignKeys || undefined,
      checksForeignKeys: skipsForeignKeys === false || undefined,
    };
    const change = op === undefined ? readDdl(avro, head, origin) : this.rows.read(avro, head, op, origin);
    if (!(change instanceof UnreadRow)) origin.checksum = crc32c(avro.buffer);
    return { shard: '', changes: [change], time: origin.time, heartbeat: undefined, serverId };
  }

  private readControl(avro: AvroReader, head: Head): Message | undefined {
    requireNoRow(avro, head);
    const kind = CONTROL_KINDS[head.operation];
    if (!kind) return undefined;
    const { serverId, skipsForeignKeys } = head;
    const time = head.time === 0 ? undefined : checkedTime(head.time);
    const position = head.position || null;
    // A source without GTIDs has no other name for a transaction than the position of its BEGIN.
    const transaction = kind === 'begin' ? (transactionOf(head) ?? position) : null;
    if (kind === 'begin') this.begun = { state: { transaction: transaction ?? undefined, skipsForeignKeys } };
    if (kind === 'end') this.begun = undefined;
    const controls = [{ kind, index: 0, time: time ?? 0, position, transaction, serverId }];
    return { shard: '', changes: [], controls, time, heartbeat: kind === 'heartbeat' ? time : undefined, serverId };
  }
}

function transactionOf({ transaction, gtid }: Head): string | undefined {
  return transaction === '' || transaction === '0' ? gtid : transaction;
}

function readHead(avro: AvroReader): Head {
  avro.long(); // version
  avro.long(); // id
  const time = avro.long();
  const positionFrom = avro.skipBytes();
  const positionTo = avro.position;
  avro.skipBytes(); // safeSourcePosition
  const transactionFrom = avro.skipBytes();
  const transactionTo = avro.position;
  const sourceType = avro.long();
  const versionFrom = avro.skipBytes();
  const versionTo = avro.position;
  const operation = avro.long();
  if (sourceType < 0 || operation < 0) throw new Malformed('an enum is negative');
  const objectName = avro.choice(2) === 0 ? null : avro.name();
  if (avro.choice(2) === 1) avro.each(() => avro.long()); // processTimestamps

  // No value depends on the text of a control event, so bytes that are not UTF-8 are no reason to halt there.
  const isControl = operation in CONTROL_KINDS;
  const isStatement = operation === Operation.DDL;
  const head: Head = {
    time,
    position: isControl ? avro.lenientUtf8(positionFrom, positionTo) : avro.utf8(positionFrom, positionTo),
    transaction: isControl
      ? avro.lenientUtf8(transactionFrom, transactionTo)
      : avro.utf8(transactionFrom, transactionTo),
    engine: engineOf(sourceType),
    serverVersion: isStatement ? avro.latin1(versionFrom, versionTo) : '',
    operation,
    objectName,
    keyInfo: undefined,
    logicalDatabase: undefined,
    logicalTable: undefined,
    serverId: undefined,
    skipsForeignKeys: undefined,
    sqlMode: undefined,
    lowerCaseTableNames: undefined,
    gtid: undefined,
  };
  readTags(avro, head, isStatement);
  return head;
}

function isDdl({ operation, engine }: Head): boolean {
  return operation === Operation.DDL || (operation === Operation.COMMAND && engine.name === 'mongodb');
}

function readDdl(avro: AvroReader, head: Head, origin: Origin): Change {
  skipToAfterImages(avro);
  if (avro.choice(3) !== Branch.STRING) throw new Malformed('a DDL record has no statement');
  const [database = '', ...rest] = nameParts(head);
  const settings = settingsOf(head, head.serverVersion);
  return { op: 'ddl', database, table: rest.at(-1) || undefined, sql: avro.string(), settings, origin, index: 0 };
}

/** Reads a record that is not a change to its end, so that other bytes cannot pass for one and be skipped. */
function requireNoRow(avro: AvroReader, head: Head): void {
  const held = [skipToAfterImages(avro), skipImage(avro)];
  const isKnownMark = head.operation <= Operation.CHECKPOINT || head.operation === Operation.NOOP;
  // Outside MySQL, text can be a change too: a Redis command, say.
  const holdsRow = held.includes('values') || (held.includes('text') && head.engine.name !== undefined);
  if (holdsRow && !isKnownMark) {
    throw new Malformed(`it holds a row under operation ${head.operation}, whose meaning is not known`);
  }
}

type Held = 'nothing' | 'text' | 'values';

/** Returns what the before image held. */
function skipToAfterImages(avro: AvroReader): Held {
  const fields = avro.choice(3);
  if (fields === Branch.STRING) avro.skipBytes();
  if (fields === Branch.ARRAY) readFields(avro);
  return skipImage(avro);
}

function skipImage(avro: AvroReader): Held {
  const branch = avro.choice(3);
  let held: Held = branch === Branch.STRING && avro.blob().length > 0 ? 'text' : 'nothing';
  if (branch === Branch.ARRAY) {
    avro.each(() => {
      skipCell(avro);
      held = 'values';
    });
  }
  return held;
}
