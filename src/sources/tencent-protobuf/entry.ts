// Finds the parts of one `Entry` of proto/tencent.proto.
import { Malformed } from '../faults.js';
import { type ProtoReader, tag, Wire } from './proto-reader.js';

/** Where a field's content lies. Only an entry that holds a change needs its text. */
export class Span {
  from = 0;
  to = 0;
  isPresent = false;

  take(reader: ProtoReader): void {
    this.from = reader.skipBytes();
    this.to = reader.position;
    this.isPresent = true;
  }

  /** Protobuf would merge the two, and no writer sends a message in halves. */
  takeMessage(reader: ProtoReader): void {
    if (this.isPresent) throw new Malformed('an entry has one of its parts twice');
    this.take(reader);
  }

  clear(): void {
    this.from = this.to = 0;
    this.isPresent = false;
  }
}

const HEADER = tag(1, Wire.BYTES);
const EVENT = tag(2, Wire.BYTES);

const SOURCE_TYPE = tag(2, Wire.VARINT);
const MESSAGE_TYPE = tag(3, Wire.VARINT);
const TIMESTAMP = tag(4, Wire.VARINT);
const SERVER_ID = tag(5, Wire.VARINT);
const FILE_NAME = tag(6, Wire.BYTES);
const POSITION = tag(7, Wire.VARINT);
const GTID = tag(8, Wire.BYTES);
const SCHEMA_NAME = tag(9, Wire.BYTES);
const TABLE_NAME = tag(10, Wire.BYTES);

const DML_EVENT = tag(2, Wire.BYTES);
const DDL_EVENT = tag(4, Wire.BYTES);
const HEARTBEAT_EVENT = tag(6, Wire.BYTES);
const CHECKPOINT_EVENT = tag(7, Wire.BYTES);

/** One object serves for every entry in turn. */
export class Entry {
  sourceType = 0;
  messageType = 0;
  timestamp = 0;
  serverId = 0;
  /** Where the number stands, or -1. */
  positionAt = -1;
  readonly fileName = new Span();
  readonly gtid = new Span();
  readonly schemaName = new Span();
  readonly tableName = new Span();
  readonly dml = new Span();
  readonly ddl = new Span();
  readonly heartbeat = new Span();
  readonly checkpoint = new Span();
  private readonly spans = [
    this.fileName,
    this.gtid,
    this.schemaName,
    this.tableName,
    this.dml,
    this.ddl,
    this.heartbeat,
    this.checkpoint,
  ];

  read(reader: ProtoReader): void {
    this.sourceType = this.messageType = this.timestamp = this.serverId = 0;
    this.positionAt = -1;
    for (const span of this.spans) span.clear();
    let hasHeader = false;
    const end = reader.enter();
    for (let field = reader.next(end); field !== 0; field = reader.next(end)) {
      if (field === HEADER) this.readHeader(reader);
      else if (field === EVENT) this.readEvent(reader);
      else reader.skipField(field);
      hasHeader ||= field === HEADER;
    }
    if (!hasHeader) throw new Malformed('an entry has no header');
  }

  private readHeader(reader: ProtoReader): void {
    const end = reader.enter();
    for (let field = reader.next(end); field !== 0; field = reader.next(end)) {
      if (field === POSITION) this.positionAt = reader.position;
      if (field === SOURCE_TYPE) this.sourceType = reader.int32Value();
      else if (field === MESSAGE_TYPE) this.messageType = reader.int32Value();
      else if (field === TIMESTAMP) this.timestamp = reader.int32Value() >>> 0;
      else if (field === SERVER_ID) this.serverId = reader.int32Value() >>> 0;
      else if (field === FILE_NAME) this.fileName.take(reader);
      else if (field === GTID) this.gtid.take(reader);
      else if (field === SCHEMA_NAME) this.schemaName.take(reader);
      else if (field === TABLE_NAME) this.tableName.take(reader);
      else reader.skipField(field);
    }
  }

  private readEvent(reader: ProtoReader): void {
    const end = reader.enter();
    for (let field = reader.next(end); field !== 0; field = reader.next(end)) {
      if (field === DML_EVENT) this.dml.takeMessage(reader);
      else if (field === DDL_EVENT) this.ddl.takeMessage(reader);
      else if (field === HEARTBEAT_EVENT) this.heartbeat.takeMessage(reader);
      else if (field === CHECKPOINT_EVENT) this.checkpoint.take(reader);
      else reader.skipField(field);
    }
  }
}
