import { Refusal } from '../../layout';
import { outputEnd } from '../output';
import { inputEnd, limit, limitTo, moveTo, position, readByte, skip, stop } from '../reader';
import {
  appendLiteral,
  appendMatch,
  beginWindow,
  readLittleEndian,
  requireRoom,
  requireSize,
  windowSize,
} from './window';

/** These are the bytes of "\x82SNAPPY\0", in two words. Two version numbers follow them. */
const JAVA_MAGIC_START: u32 = 0x414e5382;
const JAVA_MAGIC_END: u32 = 0x00595050;
const JAVA_HEADER_BYTES: usize = 16;
const LITERAL: u32 = 0;
const NEAR_COPY: u32 = 1;
const COPY: u32 = 2;
const LONGEST_SHORT_LITERAL: u32 = 60;
const MOST_LENGTH_BYTES = 5;

/**
 * Decompresses the input into the output, and returns its size. Java clients write a header and blocks with lengths, and
 * librdkafka writes one bare block.
 */
export function unsnappy(mostBytes: usize): usize {
  beginWindow(mostBytes);
  const isFromJava =
    limit - position >= 8 && load<u32>(position) === JAVA_MAGIC_START && load<u32>(position, 4) === JAVA_MAGIC_END;
  if (isFromJava) readJavaBlocks();
  else readBlock();
  return windowSize();
}

function readJavaBlocks(): void {
  skip(JAVA_HEADER_BYTES);
  while (position < limit) {
    const size = bswap(load<i32>(skip(4)));
    if (size < 0) stop(Refusal.NEGATIVE_LENGTH);
    const from = skip(usize(size));
    limitTo(position);
    moveTo(from);
    readBlock();
    limitTo(inputEnd);
  }
}

function readBlock(): void {
  const start = outputEnd;
  const claimed = readLength();
  requireRoom(claimed);
  while (position < limit) {
    const tag = readByte();
    const kind = tag & 3;
    const size = (tag >> 2) + 1;
    if (kind === LITERAL) {
      appendLiteral(size > LONGEST_SHORT_LITERAL ? readLittleEndian(size - LONGEST_SHORT_LITERAL) + 1 : u64(size));
    } else if (kind === NEAR_COPY) appendMatch(((tag >> 5) << 8) | readByte(), u64(((tag >> 2) & 7) + 4), start);
    else appendMatch(kind === COPY ? u32(load<u16>(skip(2))) : load<u32>(skip(4)), u64(size), start);
  }
  requireSize(start, claimed);
}

function readLength(): u64 {
  let length: u64 = 0;
  for (let count = 0; count < MOST_LENGTH_BYTES; count++) {
    const byte = readByte();
    length |= u64(byte & 0x7f) << u64(7 * count);
    if (byte < 0x80) return length;
  }
  stop(Refusal.FALSE_SNAPPY_LENGTH);
  return 0;
}
