// Reads one `Data` message. Its `dataType` says which field holds the value, and the column's type says what it means.
import { Kind, Type } from '../../layout';
import { moveTo, position } from '../reader';
import { show } from '../row';
import { requireUtf8 } from '../utf8';
import { byteAt } from '../values/ascii';
import { isUtf8Charset, writeBytes, writeNull, writeText } from '../values/typed';
import { BYTES, enter, nextTag, readInt32, skipBytes, skipField, VARINT, WIRE_BITS } from './reader';

const DATA_TYPE = (1 << WIRE_BITS) | VARINT;
const CHARSET = (2 << WIRE_BITS) | BYTES;
const DIGITS = (3 << WIRE_BITS) | BYTES;
const CONTENT = (4 << WIRE_BITS) | BYTES;

enum DataType {
  NIL,
  INT8,
  INT16,
  INT32,
  INT64,
  UINT8,
  UINT16,
  UINT32,
  UINT64,
  FLOAT32,
  FLOAT64,
  BYTES,
  DECIMAL,
  STRING,
  NA,
}

export function readProtoCell(declared: Type): Kind {
  const end = enter();
  // Writers send the fields once each and in their order. Those that are short are then read without a loop.
  let at = position;
  let dataType = DataType.NIL;
  let isUtf8 = true;
  if (isShortField(at, end, DATA_TYPE)) {
    dataType = byteAt(at + 1);
    at += 2;
  }
  if (isShortField(at, end, CHARSET) && byteAt(at + 1) <= u32(end - at - 2) && isUtf8Charset(at + 2, byteAt(at + 1)))
    at += 2 + usize(byteAt(at + 1));
  let digits = at;
  let digitsEnd = at;
  let content = at;
  let contentEnd = at;
  if (isLastField(at, end, DIGITS)) {
    digits = at + 2;
    digitsEnd = at = end;
  } else if (isLastField(at, end, CONTENT)) {
    content = at + 2;
    contentEnd = at = end;
  }

  moveTo(at);
  for (let tag = nextTag(end); tag !== 0; tag = nextTag(end)) {
    if (tag === DATA_TYPE) dataType = readInt32();
    else if (tag === CHARSET) isUtf8 = readCharset();
    else if (tag === DIGITS) {
      digits = skipBytes();
      digitsEnd = position;
    } else if (tag === CONTENT) {
      content = skipBytes();
      contentEnd = position;
    } else skipField(tag);
  }

  if (dataType === DataType.NIL) return writeNull();
  if (dataType === DataType.NA) return Kind.ABSENT;
  // Only the host knows the type of a column whose declaration is unknown.
  if (u32(dataType) > u32(DataType.NA) || declared === Type.UNKNOWN) return Kind.HOST;
  const type = show(declared, declared);
  // Text in the binary charset may turn out to be bytes, so the host reads that too.
  if (!isUtf8 && (type === Type.TEXT || type === Type.JSON)) return Kind.HOST;
  if (dataType !== DataType.STRING && dataType !== DataType.BYTES) return writeText(type, digits, digitsEnd - digits);
  const isBytes = type === Type.BINARY || type === Type.GEOMETRY || type === Type.BIT;
  return isBytes ? writeBytes(type, content, contentEnd - content) : writeText(type, content, contentEnd - content);
}

/** Tells whether the message has this tag at `at`, and after it a number of one byte. */
function isShortField(at: usize, end: usize, tag: i32): bool {
  return at + 2 <= end && i32(load<u16>(at) & 0x80ff) === tag;
}

function isLastField(at: usize, end: usize, tag: i32): bool {
  return isShortField(at, end, tag) && at + 2 + usize(byteAt(at + 1)) === end;
}

/** Answers whether text in the charset is UTF-8. */
function readCharset(): bool {
  const from = skipBytes();
  if (from === position || isUtf8Charset(from, position - from)) return true;
  requireUtf8(from, position);
  return false;
}
