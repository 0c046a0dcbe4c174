// Reads one value of an Alibaba row. The union's branch chooses the decoding, and the column's type refines it.
import { Kind, Type } from '../../layout';
import { isText } from '../bytes';
import { position, skip } from '../reader';
import { show } from '../row';
import { writeDigits, writeFloat } from '../values/numbers';
import { writeDate, writeDateTime, writeInstant, writeTime } from '../values/times';
import { isUtf8Charset, writeBytes, writeNull, writeText } from '../values/typed';
import { readChoice, readInt, readLong, skipBytes, skipLong } from './reader';

enum Branch {
  NULL,
  INTEGER,
  CHARACTER,
  DECIMAL,
  FLOAT,
  TIMESTAMP,
  DATE_TIME,
  TIMESTAMP_WITH_ZONE,
  BINARY_GEOMETRY,
  TEXT_GEOMETRY,
  BINARY_OBJECT,
  TEXT_OBJECT,
  EMPTY_OBJECT,
  COUNT,
}

/** Bytes, dates and times follow MySQL's rules only if `isMysql` is set. Otherwise the host reads them. */
export function readAvroCell(type: Type, isMysql: bool): Kind {
  const branch = readChoice(Branch.COUNT);
  if (branch === Branch.NULL) return writeNull();
  // An EmptyObject is NULL, or NONE for a column that the image leaves out.
  if (branch === Branch.EMPTY_OBJECT) return readChoice(2) === 0 ? writeNull() : Kind.ABSENT;
  if (!isMysql && type >= Type.BINARY) return Kind.HOST;
  switch (branch) {
    case Branch.INTEGER:
      skipLong(); // precision
      return readText(show(type, Type.BIGINT));
    case Branch.CHARACTER:
      return readCharacter(type, isMysql);
    case Branch.DECIMAL:
      return skipPrecision(readText(show(type, Type.DECIMAL)));
    case Branch.FLOAT:
      return skipPrecision(readFloat(show(type, Type.DOUBLE)));
    case Branch.TEXT_OBJECT:
      skipBytes(); // type
      return readText(show(type, Type.TEXT));
    default:
      return isMysql ? readMysqlCell(branch, type) : Kind.HOST;
  }
}

function readMysqlCell(branch: Branch, type: Type): Kind {
  switch (branch) {
    case Branch.TIMESTAMP:
      return show(type, Type.TIMESTAMP) === Type.TIMESTAMP ? writeInstant(readLong(), u32(readInt())) : Kind.HOST;
    case Branch.DATE_TIME:
      return readDateTime(show(type, Type.DATETIME));
    case Branch.BINARY_GEOMETRY:
      skipBytes(); // type
      return readBytes(show(type, Type.GEOMETRY));
    case Branch.BINARY_OBJECT:
      return readObject(type);
    default:
      return Kind.HOST;
  }
}

function readText(type: Type): Kind {
  const from = skipBytes();
  return writeText(type, from, position - from);
}

function readBytes(type: Type): Kind {
  const from = skipBytes();
  return writeBytes(type, from, position - from);
}

function readCharacter(type: Type, isMysql: bool): Kind {
  const charset = skipBytes();
  const size = position - charset;
  if (isUtf8Charset(charset, size) && type !== Type.BIT) return readText(show(type, Type.TEXT));
  return isMysql && (size === 0 || isText(charset, size, 'binary')) ? readBytes(show(type, Type.BINARY)) : Kind.HOST;
}

function readObject(type: Type): Kind {
  const name = skipBytes();
  const size = position - name;
  if (isText(name, size, 'BLOB') || isText(name, size, 'BINARY')) return readBytes(show(type, Type.BINARY));
  return isText(name, size, 'TEXT') || isText(name, size, 'JSON') ? readText(show(type, Type.TEXT)) : Kind.HOST;
}

function readFloat(type: Type): Kind {
  const value = load<f64>(skip(8));
  return type === Type.FLOAT || type === Type.DOUBLE ? writeFloat(value, type === Type.FLOAT) : Kind.HOST;
}

/** The precision and scale that follow describe the value, not the column. */
function skipPrecision(kind: Kind): Kind {
  skipLong();
  skipLong();
  return kind;
}

/** A part that the type lacks is null or 0. */
function readPart(): i32 {
  return readChoice(2) === 0 ? 0 : readInt();
}

function readDateTime(type: Type): Kind {
  const year = u32(readPart());
  const month = u32(readPart());
  const day = u32(readPart());
  const hour = readPart();
  const minute = readPart();
  const second = readPart();
  const micros = readPart();
  if (type === Type.DATETIME || type === Type.TIMESTAMP)
    return writeDateTime(year, month, day, u32(hour), u32(minute), u32(second), u32(micros), type === Type.TIMESTAMP);
  if (type === Type.DATE) return writeDate(year, month, day);
  if (type === Type.TIME) {
    const isNegative = (hour | minute | second | micros) < 0;
    return writeTime(isNegative, u32(abs(hour)), u32(abs(minute)), u32(abs(second)), u32(abs(micros)));
  }
  if (type !== Type.YEAR || year > 9999) return Kind.HOST;
  writeDigits(u64(year), 1);
  return Kind.INTEGER;
}
