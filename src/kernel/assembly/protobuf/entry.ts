// Finds the parts of each `Entry` in an `Entries` message of proto/tencent.proto.
import { Double, Refusal, Span, Word } from '../../layout';
import { addressOf, inputEnd, moveTo, offsetOf, position, readVarint, stop } from '../reader';
import { clearSpans, hasChanged, hasSpan, KEPT_SPAN_BYTES, setDouble, setSpan, setWord } from '../report';
import { BYTES, enter, nextTag, readInt32, skipBytes, skipField, VARINT, WIRE_BITS } from './reader';

const ITEM = (1 << WIRE_BITS) | BYTES;

const HEADER = (1 << WIRE_BITS) | BYTES;
const EVENT = (2 << WIRE_BITS) | BYTES;

const SOURCE_TYPE = (2 << WIRE_BITS) | VARINT;
const MESSAGE_TYPE = (3 << WIRE_BITS) | VARINT;
const TIMESTAMP = (4 << WIRE_BITS) | VARINT;
const SERVER_ID = (5 << WIRE_BITS) | VARINT;
const FILE_NAME = (6 << WIRE_BITS) | BYTES;
const POSITION = (7 << WIRE_BITS) | VARINT;
const GTID = (8 << WIRE_BITS) | BYTES;
const SCHEMA_NAME = (9 << WIRE_BITS) | BYTES;
const TABLE_NAME = (10 << WIRE_BITS) | BYTES;

const DML_EVENT = (2 << WIRE_BITS) | BYTES;
const DDL_EVENT = (4 << WIRE_BITS) | BYTES;
const HEARTBEAT_EVENT = (6 << WIRE_BITS) | BYTES;
const CHECKPOINT_EVENT = (7 << WIRE_BITS) | BYTES;

const LAST_FILE_NAME = memory.data(KEPT_SPAN_BYTES);
const LAST_GTID = memory.data(KEPT_SPAN_BYTES);

/** Reports the first entry from this offset on. Returns the offset after it, or -1 if there is none. */
export function readProtoEntry(from: i32): i32 {
  moveTo(addressOf(from));
  for (let tag = nextTag(inputEnd); tag !== 0; tag = nextTag(inputEnd)) {
    if (tag === ITEM) {
      readEntry();
      return offsetOf(position);
    }
    skipField(tag);
  }
  return -1;
}

function readEntry(): void {
  clearSpans();
  setWord(Word.SOURCE_TYPE, 0);
  setWord(Word.MESSAGE_TYPE, 0);
  setDouble(Double.TIME, 0);
  setDouble(Double.SERVER_ID, -1);
  setDouble(Double.POSITION, -1);
  let hasHeader = false;
  const end = enter();
  for (let tag = nextTag(end); tag !== 0; tag = nextTag(end)) {
    if (tag === HEADER) {
      readHeader();
      hasHeader = true;
    } else if (tag === EVENT) readEvent();
    else skipField(tag);
  }
  if (!hasHeader) stop(Refusal.NO_HEADER);
  setWord(Word.HAS_NEW_FILE_NAME, i32(hasChanged(Span.FILE_NAME, LAST_FILE_NAME)));
  setWord(Word.HAS_NEW_GTID, i32(hasChanged(Span.GTID, LAST_GTID)));
}

function readHeader(): void {
  const end = enter();
  for (let tag = nextTag(end); tag !== 0; tag = nextTag(end)) {
    if (tag === SOURCE_TYPE) setWord(Word.SOURCE_TYPE, readInt32());
    else if (tag === MESSAGE_TYPE) setWord(Word.MESSAGE_TYPE, readInt32());
    else if (tag === TIMESTAMP) setDouble(Double.TIME, f64(u32(readInt32())));
    else if (tag === SERVER_ID) setDouble(Double.SERVER_ID, f64(u32(readInt32())));
    else if (tag === FILE_NAME) setSpan(Span.FILE_NAME, skipBytes());
    else if (tag === POSITION) readPosition();
    else if (tag === GTID) setSpan(Span.GTID, skipBytes());
    else if (tag === SCHEMA_NAME) setSpan(Span.DATABASE, skipBytes());
    else if (tag === TABLE_NAME) setSpan(Span.TABLE, skipBytes());
    else skipField(tag);
  }
}

/** The host needs the number's own bytes if it is too large for a double. */
function readPosition(): void {
  const from = position;
  setDouble(Double.POSITION, readVarint());
  setSpan(Span.POSITION, from);
}

function readEvent(): void {
  const end = enter();
  for (let tag = nextTag(end); tag !== 0; tag = nextTag(end)) {
    if (tag === DML_EVENT) takeOnce(Span.DML);
    else if (tag === DDL_EVENT) takeOnce(Span.DDL);
    else if (tag === HEARTBEAT_EVENT) takeOnce(Span.HEARTBEAT);
    else if (tag === CHECKPOINT_EVENT) setSpan(Span.CHECKPOINT, skipBytes());
    else skipField(tag);
  }
}

/** Protobuf would merge the two, and no writer sends a message in halves. */
function takeOnce(span: Span): void {
  if (hasSpan(span)) stop(Refusal.PART_TWICE);
  setSpan(span, skipBytes());
}
