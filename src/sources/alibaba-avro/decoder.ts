import type { RecordView } from '../../core/broker.js';
import type { Change, Origin, RowChange } from '../../core/change.js';
import type { Bookmark, SizeCheck, Wants } from '../../core/format.js';
import { EventFacts, EventFlag, EventKind, type Messages } from '../../core/messages.js';
import { crc32cOfInput } from '../../kernel/checksum.js';
import { kernel } from '../../kernel/kernel.js';
import { checkedTime, Malformed } from '../faults.js';
import { MessageDecoder } from '../message-decoder.js';
import type { AvroReader } from './avro-reader.js';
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
const CONTROL_KINDS: Readonly<Record<number, EventKind>> = {
  4: EventKind.BEGIN,
  5: EventKind.END,
  6: EventKind.END,
  7: EventKind.END,
  8: EventKind.HEARTBEAT,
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
export class AlibabaDecoder extends MessageDecoder {
  private readonly rows: AvroRows;
  /** These three are filled in again for each record. */
  private readonly head = new Head();
  private readonly facts = new EventFacts();
  private readonly place = { partition: this.partition, offset: 0 };
  private begun: { readonly state: Begin } | undefined;

  constructor(partition: number, bookmark?: Bookmark, wants: Wants = () => true, checkSize?: SizeCheck) {
    super('alibaba-avro', partition);
    this.rows = new AvroRows(wants, checkSize);
    const state = typeof bookmark?.state === 'string' ? STORED_WORDS[bookmark.state] : (bookmark?.state as Begin);
    this.begun = state && { state };
  }

  // Whatever follows `afterImages` is ignored: the vendor appends fields.
  append(record: RecordView, messages: Messages): undefined {
    if (record.to - record.from <= MAX_FILLER_BYTES) return;
    const { head } = this;
    try {
      head.read(record);
      this.place.offset = record.offset;
      const op = ROW_OPERATIONS[head.operation];
      if (op === undefined && !isDdl(head)) this.readControl(messages);
      else this.readChange(op, messages);
    } catch (error) {
      throw this.haltFor(error, record.offset);
    }
  }

  finish(): void {
    this.rows.release();
  }

  replay(): void {}

  bookmark(): Bookmark | undefined {
    return this.begun;
  }

  /** Without `op`, the change is a DDL statement. */
  private readChange(op: RowChange['op'] | undefined, messages: Messages): void {
    const { head, facts } = this;
    const { engine } = head;
    if (engine.isRefused) throw new Malformed(`its source is of the type ${engine.name}, which is not supported`);
    messages.beginMessage('');
    if (op !== undefined && engine.heartbeatTable && nameParts(head).at(-1) === engine.heartbeatTable) {
      const avro = head.rest();
      skipToAfterImages(avro);
      skipImage(avro);
      messages.endMessage(checkedTime(head.time), -1, head.serverId);
      return;
    }
    const begin = this.begun?.state;
    const skipsForeignKeys = head.skipsForeignKeys ?? begin?.skipsForeignKeys;
    this.noteEvent(
      EventKind.CHANGES,
      head.transaction ?? (op === undefined ? head.position : (begin?.transaction ?? null)),
    );
    facts.flags =
      (head.operation === Operation.INIT ? EventFlag.SNAPSHOT : 0) |
      (skipsForeignKeys || begin?.skipsForeignKeys ? EventFlag.SKIPS_FOREIGN_KEYS : 0) |
      (skipsForeignKeys === false ? EventFlag.CHECKS_FOREIGN_KEYS : 0);
    if (op === undefined) {
      facts.checksum = crc32cOfInput();
      messages.addChange(readDdl(head.rest(), head, messages.originOf(messages.addEvent(facts))));
    } else this.rows.read(head, op, facts, messages, this.place);
    messages.endMessage(facts.time, -1, facts.serverId);
  }

  private readControl(messages: Messages): void {
    const { head, facts } = this;
    requireNoRow(head);
    const kind = CONTROL_KINDS[head.operation];
    if (kind === undefined) return;
    // A source without GTIDs has no other name for a transaction than the position of its BEGIN.
    const transaction = kind === EventKind.BEGIN ? (head.transaction ?? head.position) : null;
    this.noteEvent(kind, transaction);
    if (kind === EventKind.BEGIN)
      this.begun = { state: { transaction: transaction ?? undefined, skipsForeignKeys: head.skipsForeignKeys } };
    if (kind === EventKind.END) this.begun = undefined;
    const time = facts.time || -1;
    messages.beginMessage('');
    messages.addEvent(facts);
    messages.endMessage(time, kind === EventKind.HEARTBEAT ? time : -1, facts.serverId);
  }

  private noteEvent(kind: EventKind, transaction: string | null): void {
    const { head, facts } = this;
    facts.kind = kind;
    facts.time = checkedTime(head.time);
    facts.serverId = head.serverId;
    facts.transaction = transaction;
    facts.file = head.file;
    facts.position = head.positionInFile;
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
function requireNoRow(head: Head): void {
  const { end } = head;
  // Most such records have null for their fields and both images.
  if (kernel.byteAt(end) === 0 && kernel.byteAt(end + 1) === 0 && kernel.byteAt(end + 2) === 0) return;
  const avro = head.rest();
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
