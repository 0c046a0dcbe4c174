import { Refusal } from '../../layout';
import { outputEnd } from '../output';
import { inputEnd, limit, limitTo, moveTo, position, readByte, skip, stop } from '../reader';
import { appendLiteral, appendMatch, beginWindow, readLittleEndian, requireSize, windowSize } from './window';

const MAGIC: u32 = 0x184d2204;
/** The lowest four bits of this magic number are free. Such a frame holds no data. */
const SKIPPABLE_MAGIC: u32 = 0x184d2a50;
const INDEPENDENT_BLOCKS: u32 = 0x20;
const HAS_BLOCK_CHECKSUMS: u32 = 0x10;
const HAS_CONTENT_SIZE: u32 = 0x08;
const HAS_CONTENT_CHECKSUM: u32 = 0x04;
/** The mask covers the two version bits, a reserved bit and the dictionary bit. */
const FIXED_FLAGS_MASK: u32 = 0xc3;
const FIXED_FLAGS: u32 = 0x40;
const IS_STORED: u32 = 0x80000000;
const SHORTEST_MATCH: u64 = 4;

/** Decompresses the input's frames into the output, and returns its size. */
export function unlz4(mostBytes: usize): usize {
  beginWindow(mostBytes);
  do {
    const magic = readWord();
    if (magic === MAGIC) readFrame();
    else if ((magic & ~15) === SKIPPABLE_MAGIC) skip(readWord());
    else stop(Refusal.NOT_LZ4);
  } while (position < limit);
  return windowSize();
}

function readWord(): u32 {
  return load<u32>(skip(4));
}

function readFrame(): void {
  const start = outputEnd;
  const flags = readByte();
  if ((flags & FIXED_FLAGS_MASK) !== FIXED_FLAGS) stop(Refusal.UNKNOWN_LZ4_FRAME);
  const mostBlockBytes = usize(1) << usize(8 + 2 * ((readByte() >> 4) & 7));
  const claimed = flags & HAS_CONTENT_SIZE ? readLittleEndian(8) : 0;
  // The header's checksum is not checked, since old Kafka clients got it wrong.
  skip(1);

  for (let header = readWord(); header !== 0; header = readWord()) {
    const size = header & ~IS_STORED;
    const blockStart = outputEnd;
    if (header & IS_STORED) appendLiteral(size);
    else readBlock(size, flags & INDEPENDENT_BLOCKS ? blockStart : start);
    if (outputEnd - blockStart > mostBlockBytes) stop(Refusal.LARGE_LZ4_BLOCK);
    if (flags & HAS_BLOCK_CHECKSUMS) skip(4);
  }
  if (flags & HAS_CONTENT_CHECKSUM) skip(4);
  // A size of 0 means that the size is unknown.
  if (claimed > 0) requireSize(start, claimed);
}

function readBlock(size: usize, floor: usize): void {
  const from = skip(size);
  limitTo(position);
  moveTo(from);
  for (;;) {
    const token = readByte();
    appendLiteral(readCount(token >> 4));
    if (position === limit) break;
    const distance = usize(load<u16>(skip(2)));
    appendMatch(distance, readCount(token & 15) + SHORTEST_MATCH, floor);
  }
  limitTo(inputEnd);
}

function readCount(nibble: u32): u64 {
  let count = u64(nibble);
  for (let hasMore = nibble === 15; hasMore; ) {
    const byte = readByte();
    count += u64(byte);
    hasMore = byte === 255;
  }
  return count;
}
