import type { KafkaRecord } from '../../core/broker.js';
import type { Change, Origin, RowChange } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import type { Bookmark, ControlEvent, Decoder, Message, SizeCheck, Wants } from '../../core/format.js';
import { crc32cOfInput } from '../../kernel/checksum.js';
import { checkedTime, Malformed, undecodable } from '../faults.js';
import { UnreadRow } from '../unread-row.js';
import { AvroReader } from './avro-reader.js';
import { skipCell } from './cells.js';
import { Head } from './head.js';
import { nameParts } from './names.js';
import { AvroRows, Branch } from './rows.js';
import { readFields } from './tables.js';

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

/** Reads `proto/alibaba.avsc`. One record is one whole message. */
export class AlibabaDecoder implements Decoder {
  private readonly rows: AvroRows;
  private begun: { readonly state: Begin } | undefined;

  constructor(
    private readonly partition: number,
    bookmark?: Bookmark,
    wants: Wants = () => true,
    checkSize?: SizeCheck,
  ) {
    this.rows = new AvroRows(wants, checkSize);
    const state = typeof bookmark?.state === 'string' ? STORED_WORDS[bookmark.state] : (bookmark?.state as Begin);
    this.begun = state && { state };
  }

  read(record: KafkaRecord): Message | undefined {
    const { offset, value } = record;
    if (value === null || value.length <= MAX_FILLER_BYTES) return undefined;
    try {
      return this.decode(value, record);
    } catch (error) {
      throw error instanceof RelayError ? error : undecodable('alibaba-avro', this.partition, offset, error);
    } finally {
      this.rows.release();
    }
  }

  replay(): void {}

  bookmark(): Bookmark | undefined {
    return this.begun;
  }

  // Whatever follows `afterImages` is ignored: the vendor appends fields.
  private decode(value: Buffer, { offset, timestamp }: KafkaRecord): Message | undefined {
    const head = new Head(value);
    const avro = new AvroReader(value, head.end);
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
      transaction: head.transaction ?? (op === undefined ? head.position : (begin?.transaction ?? null)),
      position: head.position,
      shard: '',
      snapshot: head.operation === Operation.INIT,
      engine: engine.name,
      serverId,
      skipsForeignKeys: skipsForeignKeys || begin?.skipsForeignKeys || undefined,
      checksForeignKeys: skipsForeignKeys === false || undefined,
    };
    const change = op === undefined ? readDdl(avro, head, origin) : this.rows.read(avro, head, op, origin);
    if (!(change instanceof UnreadRow)) origin.checksum = crc32cOfInput();
    return { shard: '', changes: [change], time: origin.time, heartbeat: undefined, serverId };
  }

  private readControl(avro: AvroReader, head: Head): Message | undefined {
    requireNoRow(avro, head);
    const kind = CONTROL_KINDS[head.operation];
    if (!kind) return undefined;
    const { serverId, skipsForeignKeys, position } = head;
    const time = head.time === 0 ? undefined : checkedTime(head.time);
    // A source without GTIDs has no other name for a transaction than the position of its BEGIN.
    const transaction = kind === 'begin' ? (head.transaction ?? position) : null;
    if (kind === 'begin') this.begun = { state: { transaction: transaction ?? undefined, skipsForeignKeys } };
    if (kind === 'end') this.begun = undefined;
    const controls = [{ kind, index: 0, time: time ?? 0, position, transaction, serverId }];
    return { shard: '', changes: [], controls, time, heartbeat: kind === 'heartbeat' ? time : undefined, serverId };
  }
}

function isDdl({ operation, engine }: Head): boolean {
  return operation === Operation.DDL || (operation === Operation.COMMAND && engine.name === 'mongodb');
}

function readDdl(avro: AvroReader, head: Head, origin: Origin): Change {
  skipToAfterImages(avro);
  if (avro.choice(3) !== Branch.STRING) throw new Malformed('a DDL record has no statement');
  const [database = '', ...rest] = nameParts(head);
  const settings = head.operation === Operation.DDL ? head.settings : undefined;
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
