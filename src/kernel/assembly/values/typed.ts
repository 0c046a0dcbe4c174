// Both vendors' values are written here, so that a column's JSON depends only on its SQL type.
import { Kind, Type } from '../../layout';
import { endOutputAt, outputEnd } from '../output';
import { writeBigint, writeBitBytes, writeBitDigits, writeDecimal, writeFloatText, writeInteger } from './numbers';
import { writeBase64, writeString } from './strings';
import { writeDateText, writeDateTimeText, writeTimeText } from './time-texts';

/** These are the bytes of `utf8`, `mb3`, `mb4` and `null`. */
const UTF8_WORD: u32 = 0x38667475;
const MB3_WORD: u32 = 0x33626d;
const MB4_WORD: u32 = 0x34626d;
export const NULL_WORD: u32 = 0x6c6c756e;

export function writeNull(): Kind {
  store<u32>(outputEnd, NULL_WORD);
  endOutputAt(outputEnd + 4);
  return Kind.NULL;
}

/** The host knows the other charsets, and other spellings of these names. */
export function isUtf8Charset(from: usize, size: usize): bool {
  if (load<u32>(from) !== UTF8_WORD) return false;
  // The fourth byte of this word is not a part of the name.
  const rest = load<u32>(from, 4) & 0xffffff;
  return size === 4 || (size === 7 && (rest === MB4_WORD || rest === MB3_WORD));
}

/** Writes a value that came as UTF-8 text or as digits. */
export function writeText(type: Type, from: usize, size: usize): Kind {
  switch (type) {
    case Type.TEXT:
    case Type.JSON:
      return writeString(from, size);
    case Type.INTEGER:
    case Type.YEAR:
      return writeInteger(from, size);
    case Type.BIGINT:
      return writeBigint(from, size);
    case Type.BIT:
      return writeBitDigits(from, size);
    case Type.DECIMAL:
      return writeDecimal(from, size);
    case Type.FLOAT:
    case Type.DOUBLE:
      return writeFloatText(from, size, type === Type.FLOAT);
    case Type.DATE:
      return writeDateText(from, size);
    case Type.TIME:
      return writeTimeText(from, size);
    case Type.DATETIME:
    case Type.TIMESTAMP:
      return writeDateTimeText(from, size, type === Type.TIMESTAMP);
    default:
      return Kind.HOST;
  }
}

/** Writes a value that came as bytes. */
export function writeBytes(type: Type, from: usize, size: usize): Kind {
  if (type === Type.BINARY || type === Type.GEOMETRY) return writeBase64(from, size);
  return type === Type.BIT ? writeBitBytes(from, size) : Kind.HOST;
}
