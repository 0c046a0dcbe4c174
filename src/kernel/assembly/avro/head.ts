// Reads a record of proto/alibaba.avsc up to its `fields`.
import { Double, Refusal, Span, Word } from '../../layout';
import { isText } from '../bytes';
import { beginInput, offsetOf, position, stop } from '../reader';
import { clearSpans, setDouble, setSpan, setWord, sizeOf, startOf } from '../report';
import { requireUtf8 } from '../utf8';
import { byteAt, digitsEnd, numberAt, ZERO } from '../values/ascii';
import { nextItem, readBlock, readChoice, readLong, skipBytes, skipLong, skipString } from './reader';

/** The operations from BEGIN to HEARTBEAT are control events. */
const BEGIN: f64 = 4;
const HEARTBEAT: f64 = 8;
const AT_SIGN: u32 = 0x40;
const EXACT_DIGITS: usize = 15;
const MAX_UINT32: u64 = 4294967295;

/** Takes a record as the input. Reports its time, place, operation, names and tags, and where its `fields` begin. */
export function readAvroHead(from: usize, size: usize): void {
  beginInput(from, size);
  clearSpans();
  skipLong(); // version
  skipLong(); // id
  setDouble(Double.TIME, readLong());
  readPosition();
  skipBytes(); // safeSourcePosition
  setSpan(Span.TRANSACTION, skipBytes());
  const sourceFrom = position;
  const sourceType = readLong();
  setSpan(Span.SOURCE_TYPE, sourceFrom);
  setSpan(Span.SERVER_VERSION, skipBytes());
  const operation = readLong();
  if (sourceType < 0 || operation < 0) stop(Refusal.NEGATIVE_ENUM);
  setDouble(Double.SOURCE_TYPE, sourceType);
  setDouble(Double.OPERATION, operation);
  if (readChoice(2) === 1) setSpan(Span.TABLE, skipString());
  if (readChoice(2) === 1) for (let left = readBlock(); left > 0; left = nextItem(left)) skipLong(); // processTimestamps

  // No value depends on the text of a control event, so bytes that are not UTF-8 are no reason to halt there.
  if (operation < BEGIN || operation > HEARTBEAT) {
    requireUtf8(startOf(Span.POSITION), startOf(Span.POSITION) + sizeOf(Span.POSITION));
    requireUtf8(startOf(Span.TRANSACTION), startOf(Span.TRANSACTION) + sizeOf(Span.TRANSACTION));
  }
  readTags();
  setWord(Word.END, offsetOf(position));
}

function readPosition(): void {
  const from = skipBytes();
  setSpan(Span.POSITION, from);
  const sign = digitsEnd(from, position);
  const isUsual =
    sign < position && byteAt(sign) === AT_SIGN && isPlainNumber(from, sign) && isPlainNumber(sign + 1, position);
  setDouble(Double.POSITION, isUsual ? f64(i64(numberAt(from, sign))) : -1);
  if (isUsual) setDouble(Double.FILE, f64(i64(numberAt(sign + 1, position))));
}

/** Such digits make a double that is written in the same way again. */
function isPlainNumber(from: usize, to: usize): bool {
  return to > from && to - from <= EXACT_DIGITS && byteAt(from) !== ZERO && digitsEnd(from, to) === to;
}

function readTags(): void {
  setDouble(Double.SERVER_ID, -1);
  setDouble(Double.SESSION_FLAGS, -1);
  for (let left = readBlock(); left > 0; left = nextItem(left)) {
    const name = skipString();
    const size = position - name;
    if (isText(name, size, 'pk_uk_info')) setSpan(Span.KEYS, skipString());
    else if (isText(name, size, 'server_id')) setDouble(Double.SERVER_ID, readUint32Text());
    else if (isText(name, size, 'l_db_name')) setSpan(Span.DATABASE, skipString());
    else if (isText(name, size, 'l_tb_name')) setSpan(Span.LOGICAL_TABLE, skipString());
    else if (isText(name, size, 'Q_FLAGS2_CODE')) setDouble(Double.SESSION_FLAGS, readUint32Text());
    else if (isText(name, size, 'GTID')) setSpan(Span.GTID, skipBytes());
    else if (isText(name, size, 'Q_SQL_MODE_CODE')) setSpan(Span.SQL_MODE, skipBytes());
    else if (isText(name, size, 'lowerCaseTableNames')) setSpan(Span.LOWER_CASE_NAMES, skipBytes());
    else skipBytes();
  }
}

/** A tag about the source's session counts as absent if it cannot be read, so other text gives -1. */
function readUint32Text(): f64 {
  const from = skipBytes();
  let value: u64 = 0;
  for (let at = from; at < position; at++) {
    const digit = byteAt(at) - ZERO;
    value = 10 * value + u64(digit);
    if (digit > 9 || value > MAX_UINT32) return -1;
  }
  return from < position ? f64(i64(value)) : -1;
}
