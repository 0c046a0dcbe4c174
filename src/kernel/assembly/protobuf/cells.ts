// Reads one `Data` message. Its `dataType` says which field holds the value, and the column's type says what it means.
import { Kind, Type } from '../../layout';
import { position } from '../reader';
import { show } from '../row';
import { requireUtf8 } from '../utf8';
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
  let dataType = DataType.NIL;
  let isUtf8 = true;
  let digits = position;
  let digitsEnd = position;
  let content = position;
  let contentEnd = position;
  const end = enter();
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

/** Answers whether text in the charset is UTF-8. */
function readCharset(): bool {
  const from = skipBytes();
  if (from === position || isUtf8Charset(from, position - from)) return true;
  requireUtf8(from, position);
  return false;
}
